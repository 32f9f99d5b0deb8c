-- The list of boards, and the leases on changing it (see catalog/listing.py).
--
-- KEYS   boards, leases
-- ARGV   1 a board's name and incarnation; 2 a lease's token; 3 and 4 as in script.lua; 5 as each
--        operation says
-- Cost   O(log boards)

-- uses writing: now, digits

local BOARDS, LEASES = unpack(KEYS)
local board, lease = ARGV[1], ARGV[1] .. ' ' .. ARGV[2]

if operation == 'lease' then -- argument 5 is how long the lease lasts
  -- List the board before it exists, so that no crash leaves a board that `erase` cannot find.
  call('ZADD', BOARDS, '0', board)
  call('ZADD', LEASES, digits(now + ARGV[5]), lease)
elseif operation == 'list' then
  call('ZADD', BOARDS, '0', board)
elseif operation == 'unlist' then
  call('ZREM', BOARDS, board)
elseif operation == 'release' then
  call('ZREM', LEASES, lease)
elseif operation == 'lapsed' then -- replies with a list of the earliest expired lease, if any
  return call('ZRANGE', LEASES, '-inf', digits(now), 'BYSCORE', 'LIMIT', 0, 1)
end
return 1
