-- Removing, banning and erasing a player, in the periods that are named.
--
-- KEYS   head, players, bans, all-time entries; then entries, order and parts for each period
-- ARGV   3 remove, ban, unban or erase; or, for the later steps of the last three, align or delete
--        5 the player
-- Reply  1 if that changed anything, else 0
-- Cost   O(log N) for each of the player's rankings in those periods

local head = call('HMGET', KEYS[1], 'guard', 'version', 'members')
if not guarded(head[1]) then return false end
local PLAYERS, BANS, ALL_TIME = unpack(KEYS, 2, 4)
local player = ARGV[5]
local banned = call('ZSCORE', BANS, player) and true
local ranked = call('HEXISTS', ALL_TIME, player) == 1
local member = ranked or call('HEXISTS', PLAYERS, player) == 1
local was_counted, changed = member and not banned, false

if operation == 'ban' then
  changed, banned = call('ZADD', BANS, '0', player) == 1, true
elseif operation == 'unban' then
  changed, banned = call('ZREM', BANS, player) == 1, false
elseif operation == 'erase' then
  call('HDEL', PLAYERS, player)
  changed, member = member, false
end

local deleting = operation == 'remove' or operation == 'erase' or operation == 'delete'
for n = 5, #KEYS, 3 do
  local period = period_at(n)
  local held = unpack_entry(call('HGET', period.entries, player))
  if held and deleting then
    call('HDEL', period.entries, player)
    leave(period, player, held)
    -- The entry was all that showed them to be a member.
    if period.entries == ALL_TIME and member and approximate == 0 then
      call('HSETNX', PLAYERS, player, '')
    end
    changed = true
  elseif held then
    (banned and leave or enter)(period, player, held)
    changed = changed or operation == 'align'
  end
end

if not changed then return 0 end
local members = tonumber(head[3])
if approximate == 0 then
  members = members - (was_counted and 1 or 0) + (member and not banned and 1 or 0)
end
touch(head[2], 'members', digits(members))
return 1
