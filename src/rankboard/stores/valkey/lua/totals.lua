-- One step of adding up a period's team totals from their members, or of checking those totals.
--
-- KEYS   root, the period's parts
-- ARGV   3 count, forget or check; 5 how many members make a step; then as each operation says
-- Cost   O(log N) for each team, plus reading up to twice ARGV[5] members

-- uses index: count
-- uses tallies: FENCE, TALLY, ALL_COUNTED, team_place, team_top, members_from, fence_of
-- uses tallies: empty_tally, unpack_tally, find_tally, pack_tally
-- uses teams: add_to_tally, open_tally, store_teams

if not guarded(call('HGET', ROOT, 'guard')) then return false end
-- TEAM_COST is the overhead of visiting a team, as the number of members that take as long.
local PARTS, STEP, TEAM_COST = KEYS[2], tonumber(ARGV[5]), 10
local fence, stored_fence = fence_of(PARTS)

local function move_fence(to)
  if stored_fence then call('ZREM', PARTS, stored_fence) end
  call('ZADD', PARTS, '0', FENCE .. to)
end

-- Adds a batch of a team's members to a tally, starting at `from`. Returns the first member still
-- to be added, if any, and how many were added.
local function add_members(tally, from)
  local scope, most = tally.scope, team_top > 0 and team_top or STEP
  local members = members_from(PARTS, from, scope .. END, most + 1)
  local left = members[most + 1]
  members[most + 1] = nil
  for _, member in ipairs(members) do add_to_tally(tally, member, 1) end
  tally.members = team_top > 0 and count(PARTS, scope, END) or tally.members + #members
  return team_top == 0 and left or nil, #members
end

-- Calls `visit` for as many teams as fit in one step, and returns where the next step starts.
-- `visit` must return the same two values as `add_members`.
local function walk(from, visit)
  local budget = STEP
  if from == '' then from = string.char(team_place) end
  while budget > 0 do
    local first = members_from(PARTS, from, string.char(team_place + 1), 1)[1]
    if not first then return ALL_COUNTED end
    local scope = sub(first, 1, 2 + string.byte(first, 2))
    local left, taken = visit(scope, first)
    from, budget = left or scope .. END, budget - taken - TEAM_COST
  end
  return from
end

if operation == 'forget' then
  -- Write no fence for a discarded period, since that would create its key again.
  if call('EXISTS', PARTS) == 1 then move_fence('') end
  return 1
elseif operation == 'count' then -- replies 1 once every member is counted, or else 0
  if fence == ALL_COUNTED then return 1 end
  local forgotten = fence == '' and members_from(PARTS, TALLY, ALL_COUNTED, STEP) or {}
  if forgotten[1] then
    call('ZREM', PARTS, unpack(forgotten))
    return 0
  end
  fence = walk(fence, function(scope, first) return add_members(open_tally(PARTS, scope), first) end)
  store_teams()
  move_fence(fence)
  return fence == ALL_COUNTED and 1 or 0
end

-- The operation is 'check'. Arguments: where to start and, for a team that is partly added up, its
-- stored tally and the sums so far. Replies with whether any tally is wrong, and then the same
-- three arguments for the next step.
if fence ~= ALL_COUNTED then return {0, ALL_COUNTED} end
local is_wrong, seen, so_far = false, ARGV[7], ARGV[8]

local from = walk(ARGV[6], function(scope, first)
  local tally, sum = find_tally(PARTS, scope), empty_tally(scope)
  local stored, standing = pack_tally(tally)
  if tally.members ~= count(PARTS, scope, END) then is_wrong = true end
  if standing and not call('ZSCORE', PARTS, standing) then is_wrong = true end
  if sub(seen, 2, #scope + 1) == scope then
    -- The team changed between steps, so the sum of its members would prove nothing.
    if stored ~= seen then return nil, 0 end
    sum = unpack_tally(scope, so_far)
  end
  local left, taken = add_members(sum, first)
  if left then
    seen, so_far = stored or '', pack_tally(sum)
  elseif sum.sums ~= tally.sums then
    is_wrong = true
  end
  return left, taken
end)
return {is_wrong and 1 or 0, from, seen, so_far}
