-- The contract's reads, over the functions of ranking.lua or of plain.lua.
--
-- ARGV   5... the operation's arguments
-- Reply  as each operation says. `rows` is {position, rank, keys, records?, entries?}, where the
--        position and the rank are those of the first key.
-- Cost   O(log N) for each bound or player, plus the rows returned

local function rows(start, stop)
  stop = math.min(stop, total)
  if start >= stop then return {0, 0, {}} end
  local keys = slice(start, stop)
  return {start, rank(keys[1], start), keys, extras(keys)}
end

local function not_worse(key)
  return before(sub(key, 1, size) .. PAST)
end

if operation == 'lookup' then -- players -> total, then for each their rows or 0
  local reply = {total}
  for n = 5, #ARGV do
    local key, position = find(ARGV[n])
    reply[n - 3] = key and {position, rank(key, position), {key}, extras({key})} or 0
  end
  return reply

elseif operation == 'window' then -- limit, offset, after, first, stop? -> total, rows, end, skipped
  local skipped = ARGV[8] == '' and 0 or before(ARGV[8])
  local stop = ARGV[9] and before(ARGV[9]) or total
  local start = math.max(skipped + ARGV[6], ARGV[7] == '' and 0 or through(ARGV[7]))
  return {total, rows(start, math.min(start + ARGV[5], stop)), stop, skipped}

elseif operation == 'around' then -- player, reach, fill -> total, rows, index, worse; or nothing
  local key, position = find(ARGV[5])
  if not key then return {} end
  local width = 2 * ARGV[6] + 1
  local start = position - ARGV[6]
  if ARGV[7] == '1' then start = math.max(0, math.min(start, total - width)) end
  local first = math.max(0, start)
  return {total, rows(first, start + width), position - first, total - not_worse(key)}

elseif operation == 'count' then -- bounds -> total, counts, the first and last key if any
  local counts = {}
  for n = 5, #ARGV do counts[n - 4] = before(ARGV[n]) end
  return {total, counts, total > 0 and {slice(0, 1)[1], slice(total - 1, total)[1]} or {}}

elseif operation == 'rank_of' then -- score -> total, rank, worse
  local position = not_worse(ARGV[5])
  return {total, rank(ARGV[5], position), total - position}

elseif operation == 'cutoff' then -- millionths -> total, key
  if total == 0 then return {0, false} end
  local fitting = math.floor(total * ARGV[5] / 1000000)
  if fitting < total then
    fitting = math.max(1, before(sub(slice(fitting, fitting + 1)[1], 1, size)))
  end
  return {total, slice(fitting - 1, fitting)[1]}

elseif operation == 'overview' then -- top, reach, player? -> counters, total, rows, rows
  local key, position
  if ARGV[7] then key, position = find(ARGV[7]) end
  local near = key and rows(math.max(0, position - ARGV[6]), position + ARGV[6] + 1) or rows(0, 0)
  local counters = head and call('HMGET', KEYS[1], 'version', 'members', 'attempts') or {}
  return {counters, total, rows(0, tonumber(ARGV[5])), near}
end
