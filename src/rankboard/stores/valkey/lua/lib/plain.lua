-- A plain sorted set as read.lua needs it, with sort keys made up as they are read.
--
-- KEYS  root, set. Where a Cluster keeps the two apart, the set twice; the caller then checks
--       the guard, and gives the board's version in its place.
--
-- A double stands for the nearest whole number of units, halves going up, and doubles that
-- stand for the same number tie. The order is always the set's own.

-- uses bytes: precedes

local guard, version
if ROOT ~= KEYS[2] then
  guard, version = unpack(call('HMGET', ROOT, 'guard', 'version'))
  if not guarded(guard) then return false end
end
local set = KEYS[2]
local total = call('ZCARD', set)
local scale, HALF, NO_TIME = 10 ^ decimals, 4294967296, string.rep('\0', 8)
-- From WHOLE up every double is a whole number, and from MOST up none fits in 64 bits.
local WHOLE, MOST = 2 ^ 52, 2 ^ 63

-- For after a write.
local function recount()
  total = call('ZCARD', set)
end

local function exact(number)
  return string.format('%.17g', number)
end

local function units_of(score)
  local units = score * scale
  if math.abs(units) >= WHOLE then return units end
  units = math.floor(units + 0.5)
  -- The product was rounded, so hold the result to the very edges that `below` counts by.
  if score < (units - 0.5) / scale then return units - 1 end
  return score < (units + 0.5) / scale and units or units + 1
end

local function pack_units(units)
  local high, low = math.floor(units / HALF) + HALF / 2, units % HALF
  if units >= MOST then high, low = HALF - 1, HALF - 1 end
  if units < -MOST then high, low = 0, 0 end
  if descending == 1 then high, low = HALF - 1 - high, HALF - 1 - low end
  return struct.pack('>I4I4', high, low)
end

local function unpack_units(key)
  local high, low = struct.unpack('>I4I4', key)
  if descending == 1 then high, low = HALF - 1 - high, HALF - 1 - low end
  return (high - HALF / 2) * HALF + low
end

local function key_of(member, score)
  return pack_units(units_of(tonumber(score))) .. NO_TIME .. member
end

-- How many members hold fewer units; or, with `inclusive`, no more.
local function below(units, inclusive)
  if inclusive and units >= MOST then return total end
  if not inclusive and units <= -MOST then return 0 end
  if math.abs(units) >= WHOLE then
    return call('ZCOUNT', set, '-inf', (inclusive and '' or '(') .. exact(units / scale))
  end
  return call('ZCOUNT', set, '-inf', '(' .. exact((units + (inclusive and 0.5 or -0.5)) / scale))
end

-- Counts the members that sort before a bound. A bound of 8 bytes is a packed score. A longer one
-- sorts after that score, so the members who hold the score are counted too.
local function before(bound)
  if bound == '' then return 0 end
  local units, past = unpack_units(bound), #bound > 8
  return descending == 1 and total - below(units, not past) or below(units, past)
end

local function rank(key, position)
  return (ties == ORDINAL and position or before(sub(key, 1, 8))) + 1
end

local function slice(start, stop)
  local command = descending == 1 and 'ZREVRANGE' or 'ZRANGE'
  local found, keys = call(command, set, start, stop - 1, 'WITHSCORES'), {}
  for n = 2, #found, 2 do keys[n / 2] = key_of(found[n - 1], found[n]) end
  return keys
end

local function find(player)
  local score = call('ZSCORE', set, player)
  if not score then return nil end
  return key_of(player, score), call(descending == 1 and 'ZREVRANK' or 'ZRANK', set, player)
end

-- How many keys come no later than this one. If it has gone, its tie is searched: O(log² N).
local function through(key)
  local held, position = find(sub(key, 17))
  if held == key then return position + 1 end
  local low, high = before(sub(key, 1, 8)), before(key)
  while low < high do
    local middle = math.floor((low + high) / 2)
    local earlier = precedes(slice(middle, middle + 1)[1], key) == (descending == 0)
    if earlier then low = middle + 1 else high = middle end
  end
  return low
end

local function details() return false end

-- Other programs write too, so only the version means anything.
local function counters()
  return tonumber(version or GUARD)
end
