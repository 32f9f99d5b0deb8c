-- Applies a write whole, or refuses it before storing anything: stores/staging.py again.
--
-- KEYS   head, players, bans, periods, all-time entries, counter, receipts, expiries;
--        then entries, order and parts for each period that is named
-- ARGV   3 the rule; 5 the write and 6 its changes, as writes.py packs them; 7... the periods
-- Reply  {'applied', whether it left the board's only receipt, then a list for each scored change},
--        {'receipt', receipt}, {'late', now}, or {a refusal's reason, the change's index}
-- Cost   O(log N) for each ranking that each change reaches

local head = call('HMGET', KEYS[1], 'guard', 'version', 'stamp', 'members', 'attempts', 'expiry')
if not guarded(head[1]) then return false end
local PLAYERS, BANS, PERIODS, ALL_TIME, COUNTER, RECEIPTS, EXPIRIES = unpack(KEYS, 2, 8)
local since, till, receipt_life, edit, vouched, zero, movable, ticket, memo =
  struct.unpack('>dddBBHc0Hc0Hc0Hc0', ARGV[5])
edit = edit == 1

if ticket ~= '' then
  local receipt = find_receipt(RECEIPTS, EXPIRIES, ticket)
  if receipt then
    -- WAIT covers only this connection's writes, and the first try came by another.
    call('HSET', RECEIPTS, ticket, receipt)
    return {'receipt', receipt}
  end
end
if now < since or now >= till then return {'late', now} end

-- Staging. A `slot` is a player's place in one period: its entry before, and as it stands.
-- Tables are made with all of their fields, since growing one costs as much as a command.

local periods, members, slots, changes = {}, {}, {}, {}
for n = 1, #ARGV - 6 do
  local entries, order, parts = unpack(KEYS, 6 + 3 * n, 8 + 3 * n)
  periods[n] = {entries = entries, order = order, parts = parts, name = ARGV[6 + n], slots = {}}
end
local stamp = tonumber(head[3])

-- The slot in the period whose number is at `at` in a packed list.
local function slot_of(player, list, at)
  local period = periods[struct.unpack('>H', list, at)]
  local slot = period.slots[player]
  if not slot then
    local stored = call('HGET', period.entries, player)
    local held = unpack_entry(stored)
    slot = {period = period, player = player, stored = stored, old = held, held = held}
    period.slots[player], slots[#slots + 1] = slot, slot
  end
  return slot
end

local function member_of(player)
  local member = members[player]
  if not member then
    local stored = call('HGET', PLAYERS, player)
    local ranked = not stored and call('HEXISTS', ALL_TIME, player) == 1
    member = {stored = stored, ranked = ranked, implied = ranked, name = '', segments = ''}
    if stored and stored ~= '' then
      local rest
      member.segments, rest = struct.unpack('>Hc0', stored)
      member.name = sub(stored, rest)
    end
    members[player] = member
  end
  return member
end

-- Returns the reason for a refusal, if there is one.
local function stage_score(change, member, score, at, reached, metadata, expected)
  if expected ~= '' then
    local held = slot_of(change.player, reached, 1).held
    if (held and sub(held.head, 1, size) or '') ~= sub(expected, 2) then return 'unexpected' end
  end
  local dated = at ~= ''
  if not dated then
    stamp = math.max(now, stamp + 1)
    at = pack_time(stamp)
  end
  for n = 1, #reached, 2 do
    local slot = slot_of(change.player, reached, n)
    if slot.held or not edit then
      local outcome, kept = apply(operation, slot.held, score, at, dated, metadata, zero)
      if not outcome then return 'overflow' end
      if not slot.held then kept.segments = member.segments end
      if slot.period.entries == ALL_TIME then member.implied = true end
      slot.held, change[#change + 1], change.outcomes = kept, slot, change.outcomes .. outcome
    end
  end
  if #change == 0 then return 'absent' end
end

local function move(player, list, patch)
  for n = 1, #list, 2 do
    local slot = slot_of(player, list, n)
    local held = slot.held
    if held then
      local moved = merge(held.segments, patch)
      slot.held = {head = held.head, seen = held.seen, segments = moved, metadata = held.metadata}
    end
  end
end

local cursor, index = 1, 0
while cursor <= #ARGV[6] do
  local player, score, at, reached, name, metadata, patch, expected
  player, score, at, reached, name, metadata, patch, expected, cursor =
    struct.unpack('>Hc0Hc0Hc0Hc0Hc0Hc0Hc0Hc0', ARGV[6], cursor)
  if call('ZSCORE', BANS, player) then return {'banned', index} end
  local member = member_of(player)
  if edit and not (member.stored or member.ranked or vouched == 1) then return {'absent', index} end
  if name ~= '' then member.name = sub(name, 2) end
  member.segments = merge(member.segments, patch)
  if score ~= '' then
    local change = {player = player, outcomes = ''}
    local refusal = stage_score(change, member, score, at, reached, metadata, expected)
    if refusal then return {refusal, index} end
    if not edit then changes[#changes + 1] = change end
  end
  if patch ~= '' then move(player, reached .. movable, patch) end
  index = index + 1
end

-- Storing.

local function position_of(period, key)
  -- The key is missing only while a ban is being lifted in steps.
  return call('ZRANK', period.order, key) or count(period.order, '', key)
end

local function rank_of(period, scope, key, position)
  if ties ~= ORDINAL then return tied_rank(period.order, period.parts, scope, key) end
  if scope ~= '' then return count(period.parts, scope, key) + 1 end
  return (position or position_of(period, key)) + 1
end

local reply = {'applied', 0}
for n, change in ipairs(changes) do
  local first = change[1]
  reply[n + 2] = {change.outcomes, members[change.player].name, first.old and first.old.head or '',
    first.old and rank_of(first.period, '', first.old.head .. change.player) or 0, 0}
end

local joined, extras = tonumber(head[4]), false
for player, member in pairs(members) do
  if approximate == 1 then
    -- PFCOUNT counts as a write, so reads could not call it.
    if call('PFADD', COUNTER, player) == 1 then joined = call('PFCOUNT', COUNTER) end
  elseif not (member.stored or member.ranked) then
    joined = joined + 1
  end
  local record = ''
  if #member.name + #member.segments > 0 then
    record, extras = struct.pack('>Hc0', #member.segments, member.segments) .. member.name, true
  end
  local needed = record ~= '' or member.stored or not (member.implied or approximate == 1)
  if needed and record ~= member.stored then call('HSET', PLAYERS, player, record) end
end

for _, slot in ipairs(slots) do
  local period, old, held = slot.period, slot.old, slot.held
  slot.packed = held and pack_entry(held)
  if held and slot.packed ~= slot.stored then
    call('HSET', period.entries, slot.player, slot.packed)
    extras = extras or #held.segments + #held.metadata > 0
    if not old then call('SADD', PERIODS, period.name) end
    if not old or old.head ~= held.head or old.segments ~= held.segments then
      if old then leave(period, slot.player, old) end
      enter(period, slot.player, held)
    end
  end
end

if extras then call('HSET', KEYS[1], 'extras', '1') end
touch(head[2], 'stamp', digits(stamp), 'members', digits(joined),
  'attempts', digits(head[5] + #changes))

if ticket ~= '' then
  local outcomes, expires = {}, digits(now + receipt_life)
  for n, change in ipairs(changes) do outcomes[n] = change.outcomes end
  call('HSET', RECEIPTS, ticket, struct.pack('>Hc0', #memo, memo) .. table.concat(outcomes))
  call('ZADD', EXPIRIES, expires, ticket)
  -- Two out for each one in, so that they never pile up on a busy board.
  sweep_receipts(RECEIPTS, EXPIRIES, 2)
  if not head[6] then reply[2] = call('HSET', KEYS[1], 'expiry', expires) end
end

-- After a change's outcomes, name, and previous head and rank comes a list for each period:
-- the entry, its position, and its rank in each of its scopes.
for n, change in ipairs(changes) do
  for m, slot in ipairs(change) do
    local key = slot.held.head .. slot.player
    local placed = {slot.packed, position_of(slot.period, key), 0}
    for s, scope in ipairs(scopes(slot.held.segments)) do
      placed[s + 2] = rank_of(slot.period, scope, key, placed[2])
    end
    reply[n + 2][m + 4] = placed
  end
end
return reply
