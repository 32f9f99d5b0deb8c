-- One of rankboard's own rankings, as read.lua needs it.
--
-- KEYS  head, players, then the period's entries, order and parts

local head = call('HMGET', KEYS[1], 'guard', 'extras')
if not guarded(head[1]) then return false end
local scope = ARGV[4]
local set = scope == '' and KEYS[4] or KEYS[5]
local base = scope == '' and 0 or count(set, '', scope)
local total = scope == '' and call('ZCARD', set) or count(set, scope, PAST)

local function before(bound)
  return count(set, scope, bound)
end

-- How many keys come no later than this one, which may have gone.
local function through(key)
  return before(key .. '\0')
end

local function rank(key, position)
  return ties == ORDINAL and position + 1 or tied_rank(KEYS[4], KEYS[5], scope, key)
end

local function slice(start, stop)
  local keys = call('ZRANGE', set, base + start, base + stop - 1)
  if scope ~= '' then
    for n = 1, #keys do keys[n] = sub(keys[n], #scope + 1) end
  end
  return keys
end

local function find(player)
  local stored = call('HGET', KEYS[3], player)
  if not stored then return nil end
  local key = sub(stored, 1, size + 8) .. player
  -- A banned player, or one in another segment, has an entry but no key here.
  local place = call('ZRANK', set, scope .. key)
  if place then return key, place - base end
end

-- The players' records and entries, unless the board has never held more than scores.
local function extras(keys)
  if not head[2] or not keys[1] then return nil end
  local players = {}
  for n = 1, #keys do players[n] = sub(keys[n], size + 9) end
  return call('HMGET', KEYS[2], unpack(players)), call('HMGET', KEYS[3], unpack(players))
end
