-- Changes players' lists of periods (see played.lua) for operations other than a submission.

-- uses played: with_period

-- A cache, by period id, of whether the board still has each period that this script has looked up.
local is_kept = {}

-- Returns a player's list of periods without the discarded ones, and without any in `left`.
local function pruned(periods, list, left)
  return (string.gsub(list or '', ' (%S+)', function(id)
    if is_kept[id] == nil then is_kept[id] = call('SISMEMBER', periods, id) == 1 end
    if not is_kept[id] or left and left[id] then return '' end
  end))
end

local function store_list(played, player, list)
  if list == '' then call('HDEL', played, player) else call('HSET', played, player, list) end
end

-- Adds a period to the lists of 1 to 1,000 players.
local function list_period(played, id, players)
  local fields = {}
  for n, list in ipairs(call('HMGET', played, unpack(players))) do
    fields[2 * n - 1], fields[2 * n] = players[n], with_period(list, id)
  end
  call('HSET', played, unpack(fields))
end
