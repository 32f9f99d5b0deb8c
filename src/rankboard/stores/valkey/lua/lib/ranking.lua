-- Gives read.lua the functions that count and slice one of rankboard's own rankings.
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

-- Counts the sort keys up to and including `key`, which need not still be in the ranking.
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

local function counters()
  local version, members, attempts = unpack(call('HMGET', ROOT, 'version', 'members', 'submissions'))
  return tonumber(version), tonumber(members), tonumber(attempts)
end
