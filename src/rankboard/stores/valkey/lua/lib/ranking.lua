-- One of rankboard's own rankings, as read.lua needs it.
--
-- KEYS  root, players, then the period's entries, order and parts

-- uses index: count, tied_rank

local guard, has_details = unpack(call('HMGET', ROOT, 'guard', 'extras'))
if not guarded(guard) then return false end
local PLAYERS, ENTRIES, ORDER, PARTS = unpack(KEYS, 2, 5)
local scope = operation
local set = scope == '' and ORDER or PARTS
local base = scope == '' and 0 or count(set, '', scope)
local total = scope == '' and call('ZCARD', set) or count(set, scope, END)

local function before(bound)
  return count(set, scope, bound)
end

-- How many keys come no later than this one, which may have gone.
local function through(key)
  return before(key .. '\0')
end

local function rank(key, position)
  return ties == ORDINAL and position + 1 or tied_rank(ORDER, PARTS, scope, key)
end

local function slice(start, stop)
  local keys = call('ZRANGE', set, base + start, base + stop - 1)
  if scope ~= '' then
    for n = 1, #keys do keys[n] = sub(keys[n], #scope + 1) end
  end
  return keys
end

local function find(player)
  local stored = call('HGET', ENTRIES, player)
  if not stored then return nil end
  local key = sub(stored, 1, size + 8) .. player
  -- A banned player, or one in another segment, has an entry but no key here.
  local place = call('ZRANK', set, scope .. key)
  if place then return key, place - base end
end

-- The players' records and entries, unless the board has never held more than scores.
local function details(keys)
  if not has_details then return false end
  local players = {}
  for n = 1, #keys do players[n] = sub(keys[n], size + 9) end
  return {call('HMGET', PLAYERS, unpack(players)), call('HMGET', ENTRIES, unpack(players))}
end

local function counters()
  local version, members, attempts = unpack(call('HMGET', ROOT, 'version', 'members', 'attempts'))
  return tonumber(version), tonumber(members), tonumber(attempts)
end
