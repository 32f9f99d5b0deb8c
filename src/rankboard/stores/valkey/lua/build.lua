-- Making a board. One that is being loaded has a draft in the place of its head, so a load that
-- was given up for dead and purged finds its guard gone. Every operation can be sent twice.
--
-- KEYS, ARGV and the reply are as each operation says, after those of common.lua.

if operation == 'draft' then return call('HSET', KEYS[1], 'guard', ARGV[1]) end

local head = call('HMGET', KEYS[1], 'guard', 'version', 'settings')

-- Key 2 the draft, if any. Arguments 5 and 6 the guard and version of a board to replace, or '';
-- 7... the new head's fields. Replies with the guard and settings of whichever has the name.
if operation == 'install' then
  if (head[1] or '') == ARGV[5] and (head[2] or '') == ARGV[6] then
    if KEYS[2] and call('UNLINK', KEYS[2]) == 0 then return false end
    call('UNLINK', KEYS[1])
    touch(head[2] or -math.huge, unpack(ARGV, 7))
  elseif guarded(head[1]) then
    -- WAIT covers only this connection's writes, and the first try came by another.
    touch(head[2])
  end
  return call('HMGET', KEYS[1], 'guard', 'settings')
end

if not guarded(head[1]) then return false end

if operation == 'members' then -- keys players, all-time entries, counter; player, record, ...
  for n = 5, #ARGV, 2 do
    local player, record = ARGV[n], ARGV[n + 1]
    if approximate == 1 then call('PFADD', KEYS[4], player) end
    if record ~= '' or (approximate == 0 and call('HEXISTS', KEYS[3], player) == 0) then
      call('HSET', KEYS[2], player, record)
    end
  end
  return approximate == 1 and call('PFCOUNT', KEYS[4]) or 0
end

-- Otherwise the operation is HSET, SADD or ZADD, on key 2.
return call(operation, KEYS[2], unpack(ARGV, 5))
