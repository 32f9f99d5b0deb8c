-- A board as a whole, after its birth. Each operation is bounded by its keys and arguments.
--
-- KEYS, ARGV and the reply are as each operation says, after those of script.lua.

-- uses writing: now, digits, touch, erasure_field
-- uses receipts: find_receipt, sweep_receipts
-- uses log: has_pending

local guard, version = unpack(call('HMGET', ROOT, 'guard', 'version'))

local function set_due(due)
  if due == '' then call('HDEL', ROOT, 'due') else call('HSET', ROOT, 'due', due) end
end

-- Keys 2 and 3 are the set of periods and their counts of seats, and the rest are to go.
-- Arguments 6... are the periods among them.
local function unlink()
  if KEYS[4] then call('UNLINK', unpack(KEYS, 4)) end
  if ARGV[6] then
    call('SREM', KEYS[2], unpack(ARGV, 6))
    call('HDEL', KEYS[3], unpack(ARGV, 6))
  end
end

-- The one operation for a board that is *not* there: deleted, replaced or never finished.
if operation == 'purge' then
  if guarded(guard) then return 0 end
  unlink()
  return 1
end
if not guarded(guard) then return false end

if operation == 'update' then
  -- The log's key, if history is being switched off; due, until, the root's fields.
  -- Replies 0 if an attempt is pending, or a list of the time if it is too late.
  if now >= tonumber(ARGV[6]) then return {now} end
  if KEYS[2] and has_pending(KEYS[2]) then return 0 end
  set_due(ARGV[5])
  touch(version, unpack(ARGV, 7))
elseif operation == 'upgrade' then -- keys players, all-time entries; guard, then players and tokens
  call('HSET', ROOT, 'guard', ARGV[5], 'unfiled', '0')
  for n = 6, #ARGV, 2 do
    -- Whoever is a member was not erased yet, or has scored again since.
    if call('HEXISTS', KEYS[2], ARGV[n]) + call('HEXISTS', KEYS[3], ARGV[n]) == 0 then
      call('HSET', ROOT, erasure_field(ARGV[n]), ARGV[n + 1])
    end
  end
elseif operation == 'renew' then
  local opening, revision = guard:match('^(.*:)(%d+) $')
  call('HSET', ROOT, 'guard', opening .. digits(revision + 1) .. ' ')
elseif operation == 'touch' then
  touch(version)
elseif operation == 'delete' then
  touch(version)
  call('UNLINK', ROOT)
elseif operation == 'discard' then -- due, periods
  set_due(ARGV[5])
  unlink()
elseif operation == 'recount' then -- the version at which members were counted, members
  if version ~= ARGV[5] then return 0 end
  touch(version, 'members', ARGV[6])
elseif operation == 'expire' then -- keys receipts, expiries; how many to delete
  if sweep_receipts(KEYS[2], KEYS[3], ARGV[5]) < tonumber(ARGV[5]) then
    -- Until the last expires too, the board's own writes clear them away.
    local last = call('ZRANGE', KEYS[3], -1, -1, 'WITHSCORES')[2]
    if last then
      call('HSET', ROOT, 'expiry', digits(last))
    else
      call('HDEL', ROOT, 'expiry')
    end
  end
elseif operation == 'receipt' then -- keys receipts, expiries; ticket -> a list of it, or of nil
  return {find_receipt(KEYS[2], KEYS[3], ARGV[5]) or false}
elseif operation == 'scan' then -- HSCAN of key 2, and for each field whether any key 3 has it too
  local cursor, found = unpack(call('HSCAN', KEYS[2], unpack(ARGV, 5)))
  local shared = {}
  for n = 2, KEYS[3] and #found or 0, 2 do shared[n / 2] = call('HEXISTS', KEYS[3], found[n - 1]) end
  return {cursor, found, shared}
else -- a command that reads key 2
  return call(operation, KEYS[2], unpack(ARGV, 5))
end
return 1
