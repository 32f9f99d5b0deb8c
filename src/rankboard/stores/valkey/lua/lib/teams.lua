-- Keeps teams' totals up to date, in O(log N) for each member's move. This mirrors `Totals.head` in
-- model/rules/teams.py.
-- A script passes `follow_team` to whatever changes a ranking, and then calls `store_teams`.

-- uses bytes: precedes
-- uses keep: HALF, less
-- uses tallies: FENCE, ALL_COUNTED, team_place, team_top, team_zero
-- uses tallies: members_from, fence_of, find_tally, pack_tally

-- Adds a team member's scores to a tally, or subtracts them if `sign` is -1, 32 bits at a time.
local function add_to_tally(tally, member, sign)
  local sums = ''
  for at = 1, #team_zero, 8 do
    local a, b, c, d = struct.unpack('>I4I4I4I4', tally.sums, 2 * at - 1)
    local high, low = struct.unpack('>I4I4', member, #tally.scope + at)
    local zero_high, zero_low = struct.unpack('>I4I4', team_zero, at)
    d = d + sign * (low - zero_low)
    c = c + sign * (high - zero_high) + math.floor(d / HALF)
    b = b + math.floor(c / HALF)
    sums = sums .. struct.pack('>I4I4I4I4', a + math.floor(b / HALF), b % HALF, c % HALF, d % HALF)
  end
  tally.sums, tally.changes = sums, tally.changes + 1
end

-- Caches of what this script has read: fences by `parts` key, and tallies by that key and scope.
local fences, open_tallies = {}, {}

local function open_tally(parts, scope)
  local open = open_tallies[parts .. scope]
  if not open then
    local tally = find_tally(parts, scope)
    open = {parts, tally, pack_tally(tally)}
    open_tallies[parts .. scope] = open
  end
  return open[2]
end

local function is_counted(parts, member, sign)
  if not fences[parts] then
    local fence, stored = fence_of(parts, sign)
    if fence == ALL_COUNTED and not stored then call('ZADD', parts, '0', FENCE .. fence) end
    fences[parts] = fence
  end
  return fences[parts] == ALL_COUNTED or precedes(member, fences[parts])
end

-- Updates a team's tally after a member has entered `parts` (`sign` is 1) or left it (-1).
local function follow_team(parts, scope, member, sign)
  if string.byte(scope) ~= team_place or not is_counted(parts, member, sign) then return end
  local tally = open_tally(parts, scope)
  tally.members = tally.members + sign
  -- If only a team's top scores count, the reserve is the teammate who counts when this member is
  -- absent.
  local reserve = team_top > 0 and tally.members + (1 - sign) / 2 > team_top
    and members_from(parts, scope, scope .. END, 1, sign == 1 and team_top or team_top - 1)[1]
  if reserve then
    local from, to = #scope + 1, #scope + #team_zero
    if not less(sub(member, from, to), sub(reserve, from, to)) then return end
    add_to_tally(tally, reserve, -sign)
  end
  add_to_tally(tally, member, sign)
end

local function store_teams()
  for _, open in pairs(open_tallies) do
    local parts, old, old_standing = open[1], open[3], open[4]
    local new, standing = pack_tally(open[2])
    if old and old ~= new then call('ZREM', parts, old, old_standing or old) end
    if new and old ~= new then call('ZADD', parts, '0', new, '0', standing or new) end
  end
end
