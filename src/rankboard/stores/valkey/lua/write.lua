-- Applies a write whole, or refuses it before storing anything: `submit` in model/players.py again.
--
-- KEYS   root, players, bans, periods, all-time entries, counter, receipts, expiries, names;
--        then entries, order and parts for each period that is named; then, with history, the log;
--        then, with leagues, their counts of seats
-- ARGV   3 the board's `keep`; 5 the write and 6 its changes, as writes.py packs them; 7... each
--        period's end, as a double, and its id
-- Reply  {'applied', whether it left the board's only receipt, then a list for each scored change},
--        {'receipt', receipt}, {'late', now}, {'needs', the periods that a seating must also be given},
--        or {a refusal's reason, the change's index}
-- Cost   O(log N) for each ranking that each change reaches

-- uses writing: now, digits, touch, erasure_field
-- uses index: count
-- uses entries: position_of, rank_of, unpack_entry, pack_entry, scopes, reindex
-- uses members: bans_on, unpack_member, pack_member, refile
-- uses keep: pack_time, less, apply
-- uses timeline: REMEMBERED, FOREVER, unpack_lines, pack_lines, record
-- uses receipts: find_receipt, sweep_receipts
-- uses records: FROM_NOTHING, key_of, start_of, pending_in, pack_attempt, add_record
-- uses leagues: seat, unnamed, store_seated
-- uses teams: follow_team, store_teams

local guard, version, stamp, joined, attempts, expiry =
  unpack(call('HMGET', ROOT, 'guard', 'version', 'stamp', 'members', 'attempts', 'expiry'))
local PLAYERS, BANS, PERIODS, ALL_TIME, COUNTER, RECEIPTS, EXPIRIES, NAMES = unpack(KEYS, 2, 9)
local since, till, receipt_life, ranks, zero, movable, ticket, memo, rest =
  struct.unpack('>dddBHc0Hc0Hc0Hc0', ARGV[5])
-- `holds` has a letter for each change: y to hold it, n not to, and ? to leave that to `review_top`,
-- or ! to refuse it if that would hold it. The caller's quotas follow, to the end.
local LOG, review_top, holds, overflows = rest <= #ARGV[5] and KEYS[10 + 3 * (#ARGV - 6)], 0, '', 0
if LOG then review_top, holds, overflows, rest = struct.unpack('>HHc0B', ARGV[5], rest) end

-- Before the guard, since a resent write must learn that it landed whatever has changed since.
if ticket ~= '' then
  local receipt = find_receipt(RECEIPTS, EXPIRIES, ticket)
  if receipt then
    -- WAIT covers only this connection's writes, and the first try came by another.
    call('HSET', RECEIPTS, ticket, receipt)
    return {'receipt', receipt}
  end
end
if not guarded(guard) then return false end
if now < since or now >= till then return {'late', now} end

-- Staging. A `slot` is a player's place in one period: its entry before, as it stands, and as
-- the score in hand would leave it.
-- Tables are made with all of their fields, since growing one costs as much as a command.

local periods, members, slots, changes = {}, {}, {}, {}
for n = 1, #ARGV - 6 do
  local entries, order, parts = unpack(KEYS, 7 + 3 * n, 9 + 3 * n)
  local ends, name = struct.unpack('>d', ARGV[6 + n]), sub(ARGV[6 + n], 9)
  periods[n] = {entries = entries, order = order, parts = parts, ends = ends, name = name, slots = {}}
end

-- The period whose number is at `at` in a packed list.
local function period_in(list, at)
  return periods[struct.unpack('>H', list, at)]
end

local function slot_of(player, period)
  local slot = period.slots[player]
  if not slot then
    local stored = call('HGET', period.entries, player)
    local old, held = unpack_entry(stored), unpack_entry(stored)
    slot = {period = period, player = player, stored = stored, old = old, held = held, kept = held}
    period.slots[player], slots[#slots + 1] = slot, slot
  end
  return slot
end

local function member_of(player)
  local member = members[player]
  if not member then
    member = unpack_member(call('HGET', PLAYERS, player))
    member.ranked = not member.stored and call('HEXISTS', ALL_TIME, player) == 1
    member.implied = member.ranked
    members[player] = member
  end
  return member
end

-- `bar` in model/players.py again, but by counting the others who would be ahead. Nothing has
-- been stored yet, so the ranking is as it was before the whole write.
local function clears_bar(slot)
  local width = ties == ORDINAL and size + 8 or size
  local head = sub(slot.kept.head, 1, width)
  local ahead = count(slot.period.order, '', ties == ORDINAL and head .. slot.player or head)
  if slot.old and less(sub(slot.old.head, 1, width), head) then ahead = ahead - 1 end
  return ahead < review_top
end

-- Lists the slots reached in `change`, and returns the reason for a refusal, if there is one.
local function try_score(change, score, reached, metadata, expected, hold)
  if expected ~= '' then
    local held = slot_of(change.player, period_in(reached, 1)).held
    if (held and sub(held.head, 1, size) or '') ~= sub(expected, 2) then return 'unexpected' end
  end
  if LOG or not change.dated then stamp = math.max(now, stamp + 1) end
  local at = pack_time(change.dated and change.when or stamp)
  for n = 1, #reached, 2 do
    local slot = slot_of(change.player, period_in(reached, n))
    local outcome, kept = apply(operation, slot.held, score, at, change.dated, metadata, zero)
    if not outcome then return 'overflow' end
    slot.kept, change[#change + 1], change.outcomes = kept, slot, change.outcomes .. outcome
    local is_reviewed = hold == '?' or hold == '!'
    if is_reviewed and (outcome == 'a' or outcome == 'c') and clears_bar(slot) then
      if hold == '!' then return 'pending' end
      hold = 'y'
    end
  end
  change.pending = hold == 'y'
end

-- The lists for a score that is held under quotas, as in model/review.py; or nil to refuse it.
local queued = 0
local function lists_for(ids)
  local lists, at = ' ' .. ids .. ' ', rest
  while at <= #ARGV[5] do
    local most, name
    most, name, at = struct.unpack('>HHc0', ARGV[5], at)
    if count(LOG, pending_in(name), END) + queued >= most then
      return overflows == 1 and 'overflow ' .. ids .. ' ' or nil
    end
    lists = lists .. name .. ' '
  end
  queued = queued + 1
  return lists
end

-- Returns the reason for a refusal, if there is one.
local function stage_attempt(change, score, metadata)
  local ids, waits_in = {}, nil
  for n, slot in ipairs(change) do ids[n] = slot.period.name end
  ids = table.concat(ids, ' ')
  if change.pending and rest <= #ARGV[5] then
    waits_in = lists_for(ids)
    if not waits_in then return 'over quota' end
  end
  change.key = key_of(pack_time(stamp), change.player)
  change.record = pack_attempt(change.player, change.key, change.pending and 'p' or 'a',
    ids, score, change.dated and pack_time(change.when) or '', metadata, waits_in)
end

-- A pending score leaves an entry as it is, but for giving it a start.
local function stage_entry(slot, member, pending)
  local old, held = slot.held, slot.kept
  if pending then held = old end
  if not held then return end
  if not old and #member.segments + #member.timeline > 0 then
    pack_lines(held, unpack_lines(member, slot.period.ends), 1)
  end
  if not LOG then -- the log no longer has all that went into it
    held.start = ''
  elseif not old then
    held.start = FROM_NOTHING
  else
    held.start = old.start == '' and start_of(old, pack_time(stamp)) or old.start
  end
  if slot.period.entries == ALL_TIME then member.implied = true end
  slot.held = held
end

local function stage_profile(change, member, name, patch)
  local when, dated, stale = change.when, change.dated, sub(change.outcomes, 1, 1) == 's'
  if name ~= '' and not stale and member.named_at ~= pack_time(FOREVER) then -- unless it is locked
    local at = pack_time(when)
    if not (dated and member.named_at ~= '' and less(at, member.named_at)) then
      member.named_at, member.name, member.key = at, struct.unpack('>Hc0Hc0', name)
    end
  end
  if patch == '' then return end
  local moving = {}
  for n, slot in ipairs(change) do
    if not (stale and sub(change.outcomes, n, n) == 's') then moving[slot] = true end
  end
  if not stale then
    record(member, patch, when, dated, REMEMBERED)
    for n = 1, #movable, 2 do
      local period = period_in(movable, n)
      if when < period.ends then moving[slot_of(change.player, period)] = true end
    end
  end
  for slot in pairs(moving) do
    if slot.held then record(slot.held, patch, when, dated, 1) end
  end
end

local cursor, index = 1, 0
while cursor <= #ARGV[6] do
  -- Of the periods reached, the first few are `reported`, and the rest are rolling windows.
  local reported, in_league, player, score, at, reached, name, metadata, patch, expected
  reported, in_league, player, score, at, reached, name, metadata, patch, expected, cursor =
    struct.unpack('>BBHc0Hc0Hc0Hc0Hc0Hc0Hc0Hc0', ARGV[6], cursor)
  local banned, only_seats = bans_on(BANS, player), score == '' and reported > 0
  if banned and not only_seats then return {'banned', index} end
  if call('HEXISTS', ROOT, erasure_field(player)) == 1 then return {'erasing', index} end
  if not only_seats then
    local member, when = member_of(player), at == '' and now or struct.unpack('>d', at)
    local change = {player = player, outcomes = '', when = when, dated = at ~= '',
      reported = reported, pending = false, key = false, record = false}
    if score ~= '' then
      local hold = sub(holds, index + 1, index + 1)
      local refusal = try_score(change, score, reached, metadata, expected, hold)
        or LOG and stage_attempt(change, score, metadata)
      if refusal then return {refusal, index} end
      for _, slot in ipairs(change) do stage_entry(slot, member, change.pending) end
      changes[#changes + 1] = change
    end
    stage_profile(change, member, name, patch)
    if in_league == 1 and not change.pending then seat(member, change[1], periods) end
  elseif in_league == 1 then
    -- Where members are counted approximately, their attempts may be all that shows them.
    local known = call('HEXISTS', PLAYERS, player) + call('HEXISTS', ALL_TIME, player)
    if known > 0 or LOG and count(LOG, player .. '\0', END) > 0 then
      local slot = slot_of(player, period_in(reached, 1))
      slot.banned = banned
      seat(member_of(player), slot, periods)
    end
  end
  index = index + 1
end
if unnamed and unnamed[1] then return {'needs', unpack(unnamed)} end

-- Storing.

local reply = {'applied', 0}
for n, change in ipairs(changes) do
  local first = change[1]
  change.outcomes = sub(change.outcomes, 1, change.reported)
  reply[n + 2] = change.pending and {} or ranks == 0 and {change.outcomes} or {
    change.outcomes, members[change.player].name, first.old and first.old.head or '',
    first.old and rank_of(first.period, '', first.old.head .. change.player) or 0, 0}
  if LOG then add_record(LOG, change.record) end
end

local extras = false
for player, member in pairs(members) do
  if approximate == 1 then
    -- PFCOUNT counts as a write, so reads could not call it.
    if call('PFADD', COUNTER, player) == 1 then joined = call('PFCOUNT', COUNTER) end
  elseif not (member.stored or member.ranked) then
    joined = joined + 1
  end
  local packed = pack_member(member)
  local needed = packed ~= '' or member.stored or not (member.implied or approximate == 1)
  if needed and packed ~= member.stored then call('HSET', PLAYERS, player, packed) end
  refile(NAMES, player, member.old_key, member.key)
  extras = extras or packed ~= ''
end

for _, slot in ipairs(slots) do
  local period, old, held = slot.period, slot.old, slot.held
  slot.packed = held and pack_entry(held)
  if held and slot.packed ~= slot.stored then
    call('HSET', period.entries, slot.player, slot.packed)
    extras = extras or #held.segments + #held.metadata > 0
    if not old then call('SADD', PERIODS, period.name) end
    reindex(period, slot.player, old, not slot.banned and held, follow_team)
  end
end
if store_teams then store_teams() end
if store_seated then store_seated(PERIODS) end

if extras then call('HSET', ROOT, 'extras', '1') end
touch(version, 'stamp', digits(stamp), 'members', digits(joined),
  'attempts', digits(attempts + #changes))

if ticket ~= '' then
  local outcomes, keys, expires = {}, {}, digits(now + receipt_life)
  for n, change in ipairs(changes) do
    outcomes[n] = change.pending and string.rep('p', change.reported) or change.outcomes
    keys[n] = change.key or nil
  end
  local results = table.concat(outcomes) .. (LOG and '\0' .. table.concat(keys) or '')
  call('HSET', RECEIPTS, ticket, struct.pack('>Hc0', #memo, memo) .. results)
  call('ZADD', EXPIRIES, expires, ticket)
  -- Two out for each one in, so that they never pile up on a busy board.
  sweep_receipts(RECEIPTS, EXPIRIES, 2)
  if not expiry then reply[2] = call('HSET', ROOT, 'expiry', expires) end
end

-- After a change's outcomes, name, and previous head and rank comes a list for each period:
-- the entry, its position, and its rank in each of its scopes. With history the attempt's key
-- comes last, and is all that a pending change has. Without `ranks`, only the outcomes come before it.
for n, change in ipairs(changes) do
  for m = 1, change.pending and 0 or ranks * change.reported do
    local slot = change[m]
    local key = slot.held.head .. slot.player
    local placed = {slot.packed, position_of(slot.period, key), 0}
    for s, scope in ipairs(scopes(slot.held.segments)) do
      placed[s + 2] = rank_of(slot.period, scope, key, placed[2])
    end
    reply[n + 2][m + 4] = placed
  end
  if LOG then table.insert(reply[n + 2], change.key) end
end
return reply
