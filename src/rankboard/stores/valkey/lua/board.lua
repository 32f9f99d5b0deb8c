-- A board's life, other than its birth. Each operation takes constant time for each key named.
--
-- KEYS, ARGV and the reply are as each operation says, after those of script.lua.

-- uses script: call, ROOT, operation, guarded
-- uses clock: digits
-- uses touch: touch
-- uses receipts: sweep_receipts
-- uses erasure: erasure_field

local guard, version = unpack(call('HMGET', ROOT, 'guard', 'version'))

local function set_due(due)
  if due == '' then call('HDEL', ROOT, 'due') else call('HSET', ROOT, 'due', due) end
end

-- Key 2 is the set of periods, and the rest are to go. Arguments 6... are the periods among them.
local function unlink()
  if KEYS[3] then call('UNLINK', unpack(KEYS, 3)) end
  if ARGV[6] then call('SREM', KEYS[2], unpack(ARGV, 6)) end
end

-- The one operation for a board that is *not* there: deleted, replaced or never finished.
if operation == 'purge' then
  if guarded(guard) then return 0 end
  unlink()
  return 1
end
if not guarded(guard) then return false end

if operation == 'update' then -- due, guard, settings
  set_due(ARGV[5])
  touch(version, 'guard', ARGV[6], 'settings', ARGV[7])
elseif operation == 'upgrade' then -- keys players, all-time entries; guard, then players and tokens
  call('HSET', ROOT, 'guard', ARGV[5])
  for n = 6, #ARGV, 2 do
    -- Whoever is a member was not erased yet, or has scored again since.
    if call('HEXISTS', KEYS[2], ARGV[n]) + call('HEXISTS', KEYS[3], ARGV[n]) == 0 then
      call('HSET', ROOT, erasure_field(ARGV[n]), ARGV[n + 1])
    end
  end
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
end
return 1
