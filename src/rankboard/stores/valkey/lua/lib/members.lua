-- A player's record (see records.py), their bans, and their place in the index of names.
--
-- The set of bans holds a player's id for the board's own, and 255 | the id for the store's.
-- The set of names holds, for each, its key | 0 | the player's id.

local function ban_everywhere(player)
  return '\255' .. player
end

-- The kinds of ban, as bits like those in model/players.py; or false for none.
local function bans_on(bans, player)
  local own, wide = unpack(call('ZMSCORE', bans, player, ban_everywhere(player)))
  return (own or wide) and (own and 1 or 0) + (wide and 2 or 0)
end

local function unpack_member(stored)
  local segments, name, named_at, timeline, seats, key = '', '', '', '', '', ''
  if stored and string.byte(stored) == 2 then
    local more
    segments, name, named_at, timeline, more = struct.unpack('>Hc0Hc0Hc0Hc0', stored, 2)
    if more <= #stored then seats, key = struct.unpack('>Hc0Hc0', stored, more) end
  elseif stored and stored ~= '' then -- format 1
    segments = struct.unpack('>Hc0', stored)
    name = sub(stored, #segments + 3)
  end
  -- The last four are for write.lua, since growing a table costs as much as a command.
  return {segments = segments, name = name, named_at = named_at, timeline = timeline, seats = seats,
    key = key, old_key = key, stored = stored, ranked = false, implied = false}
end

local function pack_member(member)
  local a, b, c, d = member.segments, member.name, member.named_at, member.timeline
  local e, f = member.seats, member.key
  if #e + #f > 0 then
    return struct.pack('>BHc0Hc0Hc0Hc0Hc0Hc0', 2, #a, a, #b, b, #c, c, #d, d, #e, e, #f, f)
  end
  return #a + #b + #c + #d == 0 and '' or struct.pack('>BHc0Hc0Hc0Hc0', 2, #a, a, #b, b, #c, c, #d, d)
end

local function refile(names, player, old_key, key)
  if old_key == key then return end
  if old_key ~= '' then call('ZREM', names, old_key .. '\0' .. player) end
  if key ~= '' then call('ZADD', names, '0', key .. '\0' .. player) end
end
