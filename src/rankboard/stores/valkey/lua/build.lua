-- Creates or loads a board. During a load, a draft key stands in for the root, so a load that was
-- presumed dead and purged fails its next guard check. Every operation is safe to send twice.
--
-- KEYS, ARGV and the reply are as each operation says, after those of script.lua.

-- uses writing: touch
-- uses pruning: list_period

if operation == 'draft' then return call('HSET', ROOT, 'guard', GUARD) end

local guard, version = unpack(call('HMGET', ROOT, 'guard', 'version'))

-- 'install' creates the root. Key 2 is the draft, if any. Arguments 5 and 6 are the guard and
-- version of a board to replace, or ''; 7... are the new root's fields. Replies with the guard and
-- settings of the board that now has the name.
if operation == 'install' then
  if (guard or '') == ARGV[5] and (version or '') == ARGV[6] then
    if KEYS[2] and call('UNLINK', KEYS[2]) == 0 then return false end
    call('UNLINK', ROOT)
    touch(version or -math.huge, unpack(ARGV, 7))
  elseif guarded(guard) then
    -- This is a retry. Write again, since WAIT covers only this connection's writes and the first
    -- try used another connection.
    touch(version)
  end
  return call('HMGET', ROOT, 'guard', 'settings')
end

if not guarded(guard) then return false end

if operation == 'members' then
  -- Keys: players, all-time entries, counter. Arguments: pairs of a player and their record.
  for n = 5, #ARGV, 2 do
    local player, record = ARGV[n], ARGV[n + 1]
    if approximate == 1 then call('PFADD', KEYS[4], player) end
    if record ~= '' or (approximate == 0 and call('HEXISTS', KEYS[3], player) == 0) then
      call('HSET', KEYS[2], player, record)
    end
  end
  return approximate == 1 and call('PFCOUNT', KEYS[4]) or 0
elseif operation == 'entries' then
  -- Keys: entries, played. Arguments: the period's id, then pairs of a player and their entry.
  local players = {}
  for n = 6, #ARGV, 2 do players[#players + 1] = ARGV[n] end
  list_period(KEYS[3], ARGV[5], players)
  return call('HSET', KEYS[2], unpack(ARGV, 6))
end

-- Otherwise the operation is HSET, SADD or ZADD, on key 2.
return call(operation, KEYS[2], unpack(ARGV, 5))
