-- Reading members and the index of their names, and checking or mending that index.
--
-- KEYS   root, players, names, bans, all-time entries
-- ARGV   3 the operation, after 'mend ' to mend; then as each says
-- Cost   O(log N) for each player

-- uses members: bans_on, unpack_member, pack_member, refile

local guard, unfiled = unpack(call('HMGET', ROOT, 'guard', 'unfiled'))
if not guarded(guard) then return false end
local PLAYERS, NAMES, BANS, ALL_TIME = unpack(KEYS, 2, 5)
local mend, faults = operation:find('^mend '), 0

if operation == 'find' then -- after, before, limit -> where filing has got to if unfinished, names
  return {unfiled, call('ZRANGE', NAMES, '(' .. ARGV[5], '(' .. ARGV[6], 'BYLEX', 'LIMIT', 0, ARGV[7])}

elseif operation == 'members' then -- players -> for each: joined, bans, record
  local found = {}
  for n = 5, #ARGV do
    local player = ARGV[n]
    local record = call('HGET', PLAYERS, player)
    local joined = record and 1 or call('HEXISTS', ALL_TIME, player)
    found[n - 4] = {joined, bans_on(BANS, player) or 0, record}
  end
  return found

elseif operation == 'fence' then -- where filing had got to, and where it has now
  if unfiled ~= ARGV[5] then return 0 end
  if ARGV[6] == '0' then return call('HDEL', ROOT, 'unfiled') end
  return call('HSET', ROOT, 'unfiled', ARGV[6])

elseif operation:find('missing$') then -- player, name, its key, ... -> how many were not filed
  for n = 5, #ARGV, 3 do
    local player, member = ARGV[n], unpack_member(call('HGET', PLAYERS, ARGV[n]))
    -- Any other name has been set since, and so was filed.
    if member.name == ARGV[n + 1] and call('ZSCORE', NAMES, member.key .. '\0' .. player) ~= '0' then
      faults, member.key = faults + 1, ARGV[n + 2]
      if mend then
        call('HSET', PLAYERS, player, pack_member(member))
        refile(NAMES, player, '', member.key)
      end
    end
  end
  return faults
end

-- 'stray': a scan's cursor and count -> the next cursor, how many belong to nobody
local cursor, found = unpack(call('ZSCAN', NAMES, unpack(ARGV, 5)))
for n = 1, #found, 2 do
  local key, player = found[n]:match('^(%Z+)%z(.*)')
  if not key or unpack_member(call('HGET', PLAYERS, player)).key ~= key then
    faults = faults + 1
    if mend then call('ZREM', NAMES, found[n]) end
  end
end
return {cursor, faults}
