-- Answers questions about one ranking: stores/questions.py again. For a plain sorted set,
-- plain.lua stands in for ranking.lua.
--
-- ARGV   5... for each question its name, how many arguments it has, and those
-- Reply  the total, then for each question {counts, keys, runs of rows...}. A run is
--        {position, rank, keys, records?, entries?}, with the position and rank of its first key.
-- Cost   O(log N) for each bound or player, plus the rows returned

-- uses script: sub, size, END
-- uses ranking: total, before, through, rank, slice, find, details, counters

local NONE = {}

local function run(keys, start)
  return keys[1] and {start, rank(keys[1], start), keys, details(keys)}
end

local function rows(start, stop)
  stop = math.min(stop, total)
  return start < stop and run(slice(start, stop), start) or nil
end

local function answer(question, from, to)
  if question == 'Around' then
    local player, reach, fill = unpack(ARGV, from, to)
    local key, position = find(player)
    if not key then return {NONE, NONE} end
    local width, start = 2 * reach + 1, position - reach
    if fill == '1' then start = math.max(0, math.min(start, total - width)) end
    local near = width == 1 and run({key}, position) or rows(math.max(0, start), start + width)
    return {{total - before(sub(key, 1, size) .. END)}, NONE, near}

  elseif question == 'Window' then
    local limit, offset, after, first, stop = unpack(ARGV, from, to)
    local skipped, ends = first == '' and 0 or before(first), stop == END and total or before(stop)
    local start = math.max(skipped + offset, after == '' and 0 or through(after))
    return {{skipped, ends}, NONE, rows(start, math.min(start + limit, ends))}

  elseif question == 'Lookup' then
    local found = {NONE, NONE}
    for n = from, to do
      local key, position = find(ARGV[n])
      if key then found[#found + 1] = run({key}, position) end
    end
    return found

  elseif question == 'Count' then
    local counts = {}
    for n = from, to do counts[#counts + 1] = before(ARGV[n]) end
    return {counts, total > 0 and {slice(0, 1)[1], slice(total - 1, total)[1]} or NONE}

  elseif question == 'RankOf' then
    local position = before(ARGV[from] .. END)
    return {{rank(ARGV[from], position), total - position}, NONE}

  elseif question == 'Cutoff' then
    local fitting = math.floor(total * ARGV[from] / 1000000)
    if fitting < total then
      fitting = math.max(1, before(sub(slice(fitting, fitting + 1)[1], 1, size)))
    end
    return {NONE, fitting > 0 and slice(fitting - 1, fitting) or NONE}

  elseif question == 'Counters' then
    return {counters(), NONE}
  end
end

local reply, at = {total}, 5
while ARGV[at] do
  local last = at + 1 + ARGV[at + 1]
  reply[#reply + 1], at = answer(ARGV[at], at + 2, last), last + 1
end
return reply
