-- Finding records in the set that records.lua lays out, and deleting them.

-- uses records: KEY_SIZE, pending_in, members_of

-- The first members of a range whose keys come after this one, which may be empty.
local function following(log, prefix, after, limit)
  local from = #after < KEY_SIZE and after or sub(after, 1, KEY_SIZE) .. END
  return call('ZRANGE', log, '[' .. prefix .. from, '(' .. prefix .. END, 'BYLEX', 'LIMIT', 0, limit)
end

local function log_after(log, player, after, limit)
  return following(log, player .. '\0', after, limit)
end

-- Newest first.
local function log_before(log, player, before, limit)
  local from, to = '(' .. player .. '\0' .. (before == '' and END or before), '[' .. player .. '\0'
  return call('ZRANGE', log, from, to, 'BYLEX', 'REV', 'LIMIT', 0, limit)
end

local function find_record(log, player, key)
  return following(log, player .. '\0' .. key, '', 1)[1]
end

local function awaits_review(log, period)
  return following(log, pending_in(period), '', 1)[1] ~= nil
end

local function has_pending(log)
  return call('ZRANGE', log, '[\255', '+', 'BYLEX', 'LIMIT', 0, 1)[1] ~= nil
end

local function drop_record(log, record)
  call('ZREM', log, unpack(members_of(record)))
end
