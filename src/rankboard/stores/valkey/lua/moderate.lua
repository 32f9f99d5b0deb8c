-- Banning and erasing a player, in the periods that are named.
--
-- KEYS   root, players, bans, all-time entries, log, ledger; then entries, order and parts for each
--        period
-- ARGV   3 ban or unban, whose later steps are align; or erase, whose later steps are delete and
--        then erased. 5 how many of their log's records an erasure may take; 6 the player;
--        7 an erasure's token, and 8... the key of their claim in each period
-- Reply  1 if that changed anything, else 0
-- Cost   O(log N) for each of the player's rankings in those periods, and for each record

-- uses writing: digits, touch, erasure_field
-- uses entries: period_at, unpack_entry, enter, leave
-- uses log: log_after, drop_record
-- uses ledger: drop_row
-- uses teams: follow_team, store_teams

local guard, version, members = unpack(call('HMGET', ROOT, 'guard', 'version', 'members'))
if not guarded(guard) then return false end
local PLAYERS, BANS, ALL_TIME, LOG, LEDGER = unpack(KEYS, 2, 6)
local most, player, token = tonumber(ARGV[5]), ARGV[6], ARGV[7]
local banned = call('ZSCORE', BANS, player) and true
local member = call('HEXISTS', ALL_TIME, player) == 1 or call('HEXISTS', PLAYERS, player) == 1
local was_counted, changed = member and not banned, false

if operation == 'ban' then
  changed, banned = call('ZADD', BANS, '0', player) == 1, true
elseif operation == 'unban' then
  changed, banned = call('ZREM', BANS, player) == 1, false
elseif operation == 'erase' then
  call('HSETNX', ROOT, erasure_field(player), token)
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

for n = 7, #KEYS, 3 do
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

if not changed then return 0 end
if approximate == 0 then
  members = members - (was_counted and 1 or 0) + (member and not banned and 1 or 0)
end
touch(version, 'members', digits(members))
return 1
