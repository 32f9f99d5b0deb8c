-- Gives read.lua the functions that look up players in a ranking of players.

-- uses ranking: PLAYERS, ENTRIES, has_details, scope, set, base

local function find(player)
  local stored = call('HGET', ENTRIES, player)
  if not stored then return nil end
  local key = sub(stored, 1, size + 8) .. player
  -- A banned player, or one in another segment, has an entry but no key here.
  local place = call('ZRANK', set, scope .. key)
  if place then return key, place - base end
end

-- Returns the records and entries of the players in `keys`, or false if the board has never held
-- more than scores.
local function details(keys)
  if not has_details then return false end
  local players = {}
  for n = 1, #keys do players[n] = sub(keys[n], size + 9) end
  return {call('HMGET', PLAYERS, unpack(players)), call('HMGET', ENTRIES, unpack(players))}
end
