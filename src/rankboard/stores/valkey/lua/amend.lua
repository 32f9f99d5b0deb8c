-- The compare-and-set behind every rare write. 'read' gives all that is stored of one player in
-- the periods that are named, and a digest of it. 'swap' replaces that, if its digest still holds.
--
-- KEYS   root, players, bans, periods, all-time entries, log, names; then entries, order and parts
--        for each period
-- ARGV   3 read or swap; 5 the player; 6 the place of the period to rank them in, or 0.
--        A read may add 7 a key and 8 how many of the log's records it wants after that.
--        A swap adds 7 the digest; 8 since; 9 until; 10 the last stamp; 11 the player's record; for
--        each period its id and the entry, or ''; the keys to delete from the log, joined; and
--        each record to add to it
-- Reply  {'read', position and rank if any, digest, now, stamp, those records, the keys at the
--        log's ends, banned, joined, record, entries...},
--        {'swapped', position and rank if any}, {'changed'}, {'erasing'} or {'late', now}
-- Cost   O(log N) for each of the player's rankings in those periods, and for each record

-- uses writing: now, digits, touch, erasure_field
-- uses entries: period_at, position_of, rank_of, unpack_entry, reindex
-- uses members: bans_on, unpack_member, refile
-- uses records: KEY_SIZE, add_record
-- uses log: log_after, log_before, find_record, drop_record
-- uses teams: follow_team, store_teams

local guard, version, stamp = unpack(call('HMGET', ROOT, 'guard', 'version', 'stamp'))
if not guarded(guard) then return false end
local PLAYERS, BANS, PERIODS, ALL_TIME, LOG, NAMES = unpack(KEYS, 2, 7)
local player = ARGV[5]
if call('HEXISTS', ROOT, erasure_field(player)) == 1 then return {'erasing'} end

local banned, record = bans_on(BANS, player), call('HGET', PLAYERS, player)
local joined = record or call('HEXISTS', ALL_TIME, player) == 1
local periods, entries = {}, {}
for n = 1, (#KEYS - 7) / 3 do
  periods[n] = period_at(5 + 3 * n)
  entries[n] = call('HGET', periods[n].entries, player) or ''
end
-- They stand for the whole log, which cannot change without moving one (see model/log.py).
local ends = log_after(LOG, player, '', 1)
ends[2] = ends[1] and log_before(LOG, player, '', 1)[1]
for n, each in ipairs(ends) do ends[n] = sub(each, #player + 2, #player + 1 + KEY_SIZE) end
local stored = {ends, banned or 0, joined and 1 or 0, record or '', unpack(entries)}
local digest = redis.sha1hex(cmsgpack.pack(stored))

local function standing()
  local period = not banned and periods[tonumber(ARGV[6])]
  local entry = period and call('HGET', period.entries, player)
  if not entry then return {} end
  local key = sub(entry, 1, size + 8) .. player
  local position = position_of(period, key)
  return {position, rank_of(period, '', key, position)}
end

if operation == 'read' then
  local page = ARGV[7] and log_after(LOG, player, ARGV[7], ARGV[8]) or {}
  return {'read', standing(), digest, now, stamp, page, unpack(stored)}
end

if digest ~= ARGV[7] then return {'changed'} end
if now < tonumber(ARGV[8]) or now >= tonumber(ARGV[9]) then return {'late', now} end
local new_record = ARGV[11]
local extras = new_record ~= ''
for n, period in ipairs(periods) do
  local id, entry = ARGV[10 + 2 * n], ARGV[11 + 2 * n]
  if entry ~= entries[n] then
    if entry == '' then
      call('HDEL', period.entries, player)
    else
      call('HSET', period.entries, player, entry)
      call('SADD', PERIODS, id)
    end
    local old, new = unpack_entry(entries[n] ~= '' and entries[n]), unpack_entry(entry ~= '' and entry)
    -- A ban that is still under way may have left the old keys there.
    reindex(period, player, old, not banned and new, follow_team)
    extras = extras or new and #new.segments + #new.metadata > 0
  end
end
store_teams()

local gone, added = ARGV[12 + 2 * #periods], {unpack(ARGV, 13 + 2 * #periods)}
for at = 1, #gone, KEY_SIZE do
  local old = find_record(LOG, player, sub(gone, at, at + KEY_SIZE - 1))
  if old then drop_record(LOG, old) end
end
for _, each in ipairs(added) do add_record(LOG, each) end
-- Unlike a score's, these need not go at the log's end, so a dump must learn of them.
if added[1] then call('HINCRBY', ROOT, 'amendments', 1) end

-- An all-time entry may have been all that showed them to be a member.
local implied = approximate == 1 or call('HEXISTS', ALL_TIME, player) == 1
if new_record ~= '' or record or (joined and not implied) then
  call('HSET', PLAYERS, player, new_record)
  refile(NAMES, player, unpack_member(record).key, unpack_member(new_record).key)
end
if extras then call('HSET', ROOT, 'extras', '1') end
touch(version, 'stamp', digits(math.max(stamp, ARGV[10])))
return {'swapped', standing()}
