-- The catalog. A board appears in it as its name, a space and its incarnation.
--
-- KEYS   boards, due, expiries, jobs
-- ARGV   1 the operation; 2 a board; 3 and 5 as each operation says; 4 the instant, or ''
-- Cost   O(log boards)

local call, operation, board = redis.call, ARGV[1], ARGV[2]
local BOARDS, DUE, EXPIRIES, JOBS = unpack(KEYS)

local function put(set, score)
  if score == '' then call('ZREM', set, board) else call('ZADD', set, score, board) end
end

if operation == 'begin' then -- a job, and for how long it is to be left alone
  -- Listed before it exists, so that no crash leaves a board that `erase` cannot find.
  put(BOARDS, '0')
  call('ZADD', JOBS, digits(now + ARGV[5]), ARGV[3])
elseif operation == 'record' then -- the head's `due` and `expiry`
  put(BOARDS, '0')
  put(DUE, ARGV[3])
  put(EXPIRIES, ARGV[5])
elseif operation == 'forget' then
  put(BOARDS, '')
  put(DUE, '')
  put(EXPIRIES, '')
elseif operation == 'leftovers' then -- how many -> abandoned jobs, boards with expired receipts
  return {
    call('ZRANGE', JOBS, '-inf', digits(now), 'BYSCORE', 'LIMIT', 0, ARGV[3]),
    call('ZRANGE', EXPIRIES, '-inf', digits(now), 'BYSCORE', 'LIMIT', 0, ARGV[3]),
  }
end
return 1
