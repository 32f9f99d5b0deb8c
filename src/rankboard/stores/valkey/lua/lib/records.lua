-- Making a log's records, and storing them. All of a board's are in one sorted set, at score 0:
--
--     player | 0 | key | the rest        a record, as records.py describes it
--     254 | key | player                 a pointer to each record
--     255 | list | 0 | key | player      one to each that is pending, in each list of model/review.py
--
-- An id is UTF-8 without a zero, so the ranges never mix.

local KEY_SIZE, EVERY = 12, '\254'

local function pending_in(list)
  return '\255' .. list .. '\0'
end

-- These three are model/log.py again, with times already packed.
local FROM_NOTHING = '\0'

local function key_of(received, player)
  return received .. sub(redis.sha1hex(player), 1, 4)
end

local function start_of(held, since)
  return since .. held.head .. (held.seen == '' and '\0\0\0\0\0\0\0\0' or held.seen) .. held.metadata
end

local function pack_attempt(player, key, kind, periods, score, at, metadata, waits_in)
  return struct.pack('>sc12c1Hc0Hc0Hc0Hc0',
    player, key, kind, #periods, periods, #score, score, #at, at, #metadata, metadata)
    .. (waits_in and struct.pack('>HHc0', 0, #waits_in, waits_in) or '')
end

-- A record and the pointers to it.
local function members_of(packed)
  local player, key, kind, periods, rest = struct.unpack('>sc12c1Hc0', packed)
  local members = {packed, EVERY .. key .. player}
  if kind == 'p' then
    rest = select(4, struct.unpack('>Hc0Hc0Hc0', packed, rest))
    local waits_in = rest < #packed and select(2, struct.unpack('>Hc0Hc0', packed, rest))
    for list in (waits_in or ' ' .. periods .. ' '):gmatch('([^ ]*) ') do
      members[#members + 1] = pending_in(list) .. key .. player
    end
  end
  return members
end

local function add_record(log, packed)
  local members = members_of(packed)
  call('ZADD', log, '0', members[1], '0', members[2])
  for n = 3, #members do call('ZADD', log, '0', members[n]) end
end
