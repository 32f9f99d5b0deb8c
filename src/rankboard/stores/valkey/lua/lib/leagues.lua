-- Seats players in league cohorts. This mirrors `seat` and `enter` in model/rules/leagues.py, which
-- also says how seats are packed.

-- uses bytes: precedes
-- uses index: count
-- uses entries: scopes
-- uses timeline: FOREVER
-- uses rows: find_row, drop_row
-- uses members: ROWS

local COHORT, SEAT, UNSETTLED, SEATS_REMEMBERED = 127, '>BBI4Bc0', 255, 4
-- `seated` has each period's seat counts by tier, as this script will store them. `unnamed` lists
-- the periods whose keys the script needs but was not given.
local league, seated, unnamed = nil, {}, {}

-- Reads the league's rules from the root. Only a player's first score in a period needs the rules,
-- so they are not sent with every write.
local function league_rules()
  if not league then
    local size_of, promote, relegate, names = struct.unpack('>BBBs', call('HGET', ROOT, 'leagues'))
    league = {size = size_of, promote = promote, relegate = relegate, tiers = {}}
    for name in names:gmatch('[^\n]+') do table.insert(league.tiers, name) end
  end
  return league
end

local function unpack_seats(packed)
  local seats, at = {}, 1
  while at <= #packed do
    local tier, next_tier, cohort, period, rest = struct.unpack(SEAT, packed, at)
    seats[#seats + 1] =
      {tier = tier, next_tier = next_tier, cohort = cohort, period = period, ends = rest - 1}
    at = rest
  end
  return seats
end

local function cohort_scope(own)
  local name = string.format('%s-%d', league_rules().tiers[own.tier + 1], own.cohort)
  return struct.pack('>BBc0', COHORT, #name, name)
end

local function step_from(tier, position, ranked)
  local rules = league_rules()
  if position < math.ceil(rules.promote * ranked / rules.size) then
    return tier < #rules.tiers - 1 and 1 or 0
  end
  return tier > 0 and position >= ranked - math.floor(rules.relegate * ranked / rules.size) and -1 or 0
end

local function tier_after(player, last, periods)
  if last.next_tier ~= UNSETTLED then return last.next_tier end
  for _, period in ipairs(periods) do
    if period.name == last.period then
      local scope, entry = cohort_scope(last), call('HGET', period.entries, player)
      local key = entry and sub(entry, 1, size + 8) .. player
      if not (key and call('ZSCORE', period.parts, scope .. key)) then return last.tier end
      local position, ranked = count(period.parts, scope, key), count(period.parts, scope, END)
      return last.tier + step_from(last.tier, position, ranked)
    end
  end
  table.insert(unnamed, last.period)
  return last.tier
end

local function next_cohort(period, tier)
  local rules = league_rules()
  local row = not seated[period] and find_row(ROWS, 't' .. period)
  local counts = seated[period] or row and sub(row, #period + 3) or string.rep('\0', 4 * #rules.tiers)
  local given, rest = struct.unpack('>I4', counts, 4 * tier + 1)
  seated[period] = sub(counts, 1, 4 * tier) .. struct.pack('>I4', given + 1) .. sub(counts, rest)
  return math.floor(given / rules.size) + 1
end

local function enter_cohort(held, seats, period)
  for _, own in ipairs(seats) do
    if own.period == period then
      local scope = cohort_scope(own)
      held.segments = held.segments .. scope
      if held.timeline ~= '' then
        held.timeline = held.timeline .. struct.pack('>d', -FOREVER) .. scope
      end
    end
  end
end

-- Stages a member's seat in a slot's period, and puts their entry in the seat's cohort. `periods`
-- lists all of the periods whose keys the script was given.
local function seat(member, slot, periods)
  local period, held = slot.period.name, slot.held
  local newest = member.seats ~= '' and select(4, struct.unpack(SEAT, member.seats))
  if not newest or (newest ~= period and precedes(newest, period)) then
    local seats = unpack_seats(member.seats)
    local tier = newest and tier_after(slot.player, seats[1], periods) or 0
    local kept = newest and seats[math.min(#seats, SEATS_REMEMBERED - 1)].ends or 0
    member.seats = struct.pack(SEAT, tier, UNSETTLED, next_cohort(period, tier), #period, period)
      .. sub(member.seats, 1, kept)
  end
  local own = scopes(held.segments)
  if string.byte(own[#own]) ~= COHORT then
    enter_cohort(held, unpack_seats(member.seats), period)
  end
end

local function store_seated()
  for period, counts in pairs(seated) do
    drop_row(ROWS, 't' .. period)
    call('ZADD', ROWS, '0', 't' .. period .. '\0' .. counts)
  end
end
