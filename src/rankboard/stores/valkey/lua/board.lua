-- Operations on a whole board after it has been created. The keys and arguments of each operation
-- limit how much work it does.
--
-- KEYS, ARGV and the reply are as each operation says, after those of script.lua.

-- uses writing: digits, touch
-- uses pruning: pruned, store_list

local guard, version = unpack(call('HMGET', ROOT, 'guard', 'version'))

-- 'purge' is the only operation for a board that does *not* exist: one that was deleted, replaced
-- or never fully loaded.
if operation == 'purge' then
  -- Keys: the set of periods, then the keys to delete. Arguments: the ids of the deleted periods.
  if guarded(guard) then return 0 end
  call('UNLINK', unpack(KEYS, 3))
  if ARGV[5] then call('SREM', KEYS[2], unpack(ARGV, 5)) end
  return 1
end
if not guarded(guard) then return false end

-- Removes discarded periods from one batch of players' lists. A full pass reads every list, so a
-- pass starts only when the periods discarded since the last pass number at least an eighth of
-- those that remain.
local function sweep(periods, played, count)
  local cursor, discarded = unpack(call('HMGET', ROOT, 'sweep', 'discarded'))
  if not cursor then
    if not discarded or 8 * discarded < call('SCARD', periods) then return 0 end
    call('HDEL', ROOT, 'discarded')
  end
  local next_cursor, found = unpack(call('HSCAN', played, cursor or 0, 'COUNT', count))
  for n = 1, #found, 2 do
    local list = pruned(periods, found[n + 1])
    if list ~= found[n + 1] then store_list(played, found[n], list) end
  end
  call('HSET', ROOT, 'sweep', next_cursor)
  if next_cursor == '0' then call('HDEL', ROOT, 'sweep') end
  return 1
end

if operation == 'renew' then
  local opening, revision = guard:match('^(.* )(%d+) $')
  call('HSET', ROOT, 'guard', opening .. digits(revision + 1) .. ' ')
elseif operation == 'touch' then
  touch(version)
elseif operation == 'delete' then
  touch(version)
  call('UNLINK', ROOT)
elseif operation == 'sweep' then
  -- Keys: periods, played. Argument: how many lists to read. Replies 0 if no sweep is needed.
  return sweep(KEYS[2], KEYS[3], ARGV[5])
elseif operation == 'recount' then
  -- Arguments: the board's version when its members were counted, and the count.
  if version ~= ARGV[5] then return 0 end
  touch(version, 'members', ARGV[6])
elseif operation == 'rows' or operation == 'mend rows' then
  -- Key: rows. Arguments: a scan's cursor and count. Replies with the next cursor, and how many of
  -- the scanned members are out of order or are not rows.
  local cursor, found = unpack(call('ZSCAN', KEYS[2], unpack(ARGV, 5)))
  local faults = 0
  for n = 1, #found, 2 do
    local is_row = found[n]:find('\0', 2, true)
    if not is_row or found[n + 1] ~= '0' then
      faults = faults + 1
      if operation ~= 'rows' then call('ZREM', KEYS[2], found[n]) end
      if operation ~= 'rows' and is_row then call('ZADD', KEYS[2], '0', found[n]) end
    end
  end
  return {cursor, faults}
elseif operation == 'scan' then
  -- Runs HSCAN on key 2. If key 3 is given, also says whether that hash has each field found.
  local cursor, found = unpack(call('HSCAN', KEYS[2], unpack(ARGV, 5)))
  local shared = {}
  for n = 2, KEYS[3] and #found or 0, 2 do shared[n / 2] = call('HEXISTS', KEYS[3], found[n - 1]) end
  return {cursor, found, shared}
else -- any other operation is a command that reads key 2
  return call(operation, KEYS[2], unpack(ARGV, 5))
end
return 1
