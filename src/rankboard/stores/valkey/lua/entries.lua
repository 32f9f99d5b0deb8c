-- Entries as they are stored (see records.py), and keeping the sorted sets in step with them.
-- A `period` is a table of its three keys. A `held` is a table like `keep.Held`, all in strings.

local OVERALL = {''}

local function period_at(n)
  return {entries = KEYS[n], order = KEYS[n + 1], parts = KEYS[n + 2]}
end

local function unpack_entry(stored)
  if not stored then return nil end
  local held = {head = sub(stored, 1, size + 8), seen = '', segments = '', metadata = ''}
  if #stored > size + 8 then
    local rest
    held.seen, held.segments, rest = struct.unpack('>Bc0Hc0', stored, size + 9)
    held.metadata = sub(stored, rest)
  end
  return held
end

local function pack_entry(held)
  local seen, segments, metadata = held.seen, held.segments, held.metadata
  if #seen + #segments + #metadata == 0 then return held.head end
  return held.head .. struct.pack('>Bc0Hc0', #seen, seen, #segments, segments) .. metadata
end

-- The overall scope, and then each of those that are packed in `segments`.
local function scopes(segments)
  if segments == '' then return OVERALL end
  local found, at = {''}, 1
  while at <= #segments do
    local last = at + 1 + string.byte(segments, at + 1)
    found[#found + 1] = sub(segments, at, last)
    at = last + 1
  end
  return found
end

-- `enter` and `leave` do nothing the second time, so that a step of a ban can be run again.
local function enter(period, player, held)
  for _, scope in ipairs(scopes(held.segments)) do
    call('ZADD', scope == '' and period.order or period.parts, '0', scope .. held.head .. player)
    if ties == DENSE then
      call('ZADD', period.parts, '0', distinct(scope) .. sub(held.head, 1, size))
    end
  end
end

local function leave(period, player, held)
  for _, scope in ipairs(scopes(held.segments)) do
    local set = scope == '' and period.order or period.parts
    call('ZREM', set, scope .. held.head .. player)
    if ties == DENSE then
      local score = sub(held.head, 1, size)
      if count(set, scope .. score, PAST) == 0 then
        call('ZREM', period.parts, distinct(scope) .. score)
      end
    end
  end
end
