-- Lets read.lua read a plain sorted set, by building a sort key for each member as it is read.
--
-- KEYS   root, set. If a Cluster keeps the two in different slots, both keys are the set; the
--        caller then checks the guard itself, and passes the board's version in place of the guard.
--
-- A score in the set is a double, which is rounded to the nearest whole number of units, with
-- halves going up. Doubles that round to the same number tie. The order is always the set's own.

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

-- Updates `total` after a write to the set.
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
  -- `score * scale` may have a rounding error, so check against the exact bounds that `below` uses.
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

-- Counts the members whose score is less than `units`; or, with `inclusive`, at most `units`.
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

-- Counts the sort keys up to and including `key`. If `key` is no longer in the set, this does a
-- binary search of the members with the same score, in O(log² N).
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

-- Returns only the version, since other programs' writes would make any other counter wrong.
local function counters()
  return tonumber(version or GUARD)
end
