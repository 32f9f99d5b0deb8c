-- Banning and erasing a player, in the periods that are named.
--
-- KEYS   root, players, bans, all-time entries, log, ledger, names; then entries, order and parts
--        for each period
-- ARGV   3 ban or unban, with ' everywhere' for the store's, whose later steps are align; or erase,
--        whose later steps are delete and then erased. 5 how many of their log's records an erasure
--        may take; 6 the player; 7 an erasure's token, and 8... the key of their claim in each period
-- Reply  for ban and unban, the kinds of ban that there were; else 1 if it changed anything, or 0
-- Cost   O(log N) for each of the player's rankings in those periods, and for each record

-- uses writing: digits, touch, erasure_field
-- uses entries: period_at, unpack_entry, enter, leave
-- uses members: ban_everywhere, bans_on, unpack_member, refile
-- uses log: log_after, drop_record
-- uses ledger: drop_row
-- uses teams: follow_team, store_teams

local guard, version, members = unpack(call('HMGET', ROOT, 'guard', 'version', 'members'))
if not guarded(guard) then return false end
local PLAYERS, BANS, ALL_TIME, LOG, LEDGER, NAMES = unpack(KEYS, 2, 7)
local most, player, token = tonumber(ARGV[5]), ARGV[6], ARGV[7]
local banned = bans_on(BANS, player)
local member = call('HEXISTS', ALL_TIME, player) == 1 or call('HEXISTS', PLAYERS, player) == 1
local was_counted, changed, kinds = member and not banned, false, nil

if operation:find('ban') then
  local ban = operation:find('everywhere') and ban_everywhere(player) or player
  changed = (operation:find('^un') and call('ZREM', BANS, ban) or call('ZADD', BANS, '0', ban)) == 1
  kinds, banned = banned or 0, bans_on(BANS, player)
elseif operation == 'erase' then
  call('HSETNX', ROOT, erasure_field(player), token)
  refile(NAMES, player, unpack_member(call('HGET', PLAYERS, player)).key, '')
  call('HDEL', PLAYERS, player)
  changed, member = member, false
elseif operation ~= 'align' and call('HGET', ROOT, erasure_field(player)) ~= token then
  return 0
end

if token then
  local oldest = log_after(LOG, player, '', most)
  for _, record in ipairs(oldest) do drop_record(LOG, record) end
  changed = changed or #oldest > 0
  for n = 8, #ARGV do drop_row(LEDGER, ARGV[n]) end
  if operation == 'erased' and #oldest < most then
    call('HDEL', ROOT, erasure_field(player))
  end
end

for n = 8, #KEYS, 3 do
  local period = period_at(n)
  local held = unpack_entry(call('HGET', period.entries, player))
  if held and token then
    call('HDEL', period.entries, player)
    leave(period, player, held, follow_team)
    changed = true
  elseif held then
    (banned and leave or enter)(period, player, held, follow_team)
    changed = changed or operation == 'align'
  end
end
store_teams()

if not changed then return kinds or 0 end
if approximate == 0 then
  members = members - (was_counted and 1 or 0) + (member and not banned and 1 or 0)
end
touch(version, 'members', digits(members))
return kinds or 1
