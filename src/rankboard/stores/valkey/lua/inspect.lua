-- Reads of a board as a whole, each bounded by its arguments.
--
-- KEYS, ARGV and the reply are as each operation says, after those of script.lua.

-- uses script: call, ROOT, operation, guarded
-- uses receipts: find_receipt

if not guarded(call('HGET', ROOT, 'guard')) then return false end

if operation == 'counters' then
  return call('HMGET', ROOT, 'version', 'members', 'attempts', 'stamp')

elseif operation == 'periods' then -- key periods; cursor, count -> the next cursor, periods
  return call('SSCAN', KEYS[2], ARGV[5], 'COUNT', ARGV[6])

elseif operation == 'bans' then -- key bans; after, limit
  return call('ZRANGE', KEYS[2], '(' .. ARGV[5], '+', 'BYLEX', 'LIMIT', 0, ARGV[6])

elseif operation == 'receipt' then -- keys receipts, expiries; ticket -> a list of it, or of nil
  return {find_receipt(KEYS[2], KEYS[3], ARGV[5]) or false}

-- Keys a hash, and perhaps another; cursor, count -> the next cursor, fields and values, and for
-- each field whether the other hash has it too.
elseif operation == 'scan' then
  local reply = call('HSCAN', KEYS[2], ARGV[5], 'COUNT', ARGV[6])
  local shared = {}
  for n = 2, KEYS[3] and #reply[2] or 0, 2 do
    shared[n / 2] = call('HEXISTS', KEYS[3], reply[2][n - 1])
  end
  reply[3] = shared
  return reply
end
