-- How a period's team totals are stored in its sorted set `parts`. The *fence* marks how far the
-- members have been counted. model/rules/teams.py explains the fence and the sums.
--
--     252 | the fence
--     253 | a team's scope | its members | how often its sums have changed | the sums     a tally
--     254 | the sums | 8 zeros | the team's name           its standing, if it has enough members

-- uses index: count

local FENCE, TALLY, TEAMS, ALL_COUNTED = '\252', '\253', '\254', '\255'
-- Read the team settings from the root, since the caller's audit may have begun before the board
-- had teams.
local team_place, team_top, team_fewest, team_zero =
  struct.unpack('>BBBBc0', call('HGET', ROOT, 'teams') or '\0\0\0\0')

local function members_from(parts, from, stop, most, skipped)
  return call('ZRANGE', parts, '[' .. from, '(' .. stop, 'BYLEX', 'LIMIT', skipped or 0, most)
end

-- Returns a period's fence, and the member of `parts` that stores it, if any. With no stored fence,
-- a period is fully counted if nobody is in a team, apart from the number of `newcomers` that this
-- script has just added.
local function fence_of(parts, newcomers)
  local stored = members_from(parts, FENCE, TALLY, 1)[1]
  if stored then return sub(stored, 2), stored end
  return count(parts, string.char(team_place), END) == (newcomers or 0) and ALL_COUNTED or ''
end

local function empty_tally(scope)
  local sums = string.rep('\128\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0', #team_zero / 8)
  return {scope = scope, members = 0, changes = 0, sums = sums}
end

local function unpack_tally(scope, stored)
  if not stored or #stored ~= 9 + #scope + 2 * #team_zero then return empty_tally(scope) end
  local members, changes, rest = struct.unpack('>I4I4', stored, 2 + #scope)
  return {scope = scope, members = members, changes = changes, sums = sub(stored, rest)}
end

local function find_tally(parts, scope)
  return unpack_tally(scope, members_from(parts, TALLY .. scope, TALLY .. scope .. END, 1)[1])
end

local function team_scope(name)
  return struct.pack('>BBc0', team_place, #name, name)
end

-- Packs a team's tally and standing. An empty team has neither, and one with too few members has no
-- standing.
local function pack_tally(tally)
  if tally.members <= 0 then return nil end
  local scope, sums = tally.scope, tally.sums
  return TALLY .. scope .. struct.pack('>I4I4', tally.members, tally.changes % 2 ^ 32) .. sums,
    tally.members >= team_fewest and TEAMS .. sums .. '\0\0\0\0\0\0\0\0' .. sub(scope, 3) or nil
end
