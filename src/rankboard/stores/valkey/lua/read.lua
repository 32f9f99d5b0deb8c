-- Answers questions about one ranking: stores/questions.py again. For a plain sorted set,
-- plain.lua stands in for ranking.lua.
--
-- ARGV   5... for each question its name, how many arguments it has, and those
-- Reply  the total, then for each question {counts, keys, places?, records?, entries?}. Keys with
--        places are rows. A place is a position and a rank; consecutive keys have only the first.
-- Cost   O(log N) for each bound or player, plus the rows returned

-- uses ranking: total, before, through, rank, slice, find, details, counters

local function rows(counts, start, stop)
  stop = math.min(stop, total)
  if start >= stop then return {counts, false} end
  local keys = slice(start, stop)
  return {counts, keys, {start, rank(keys[1], start)}, details(keys)}
end

local function answer(question, from, to)
  if question == 'Lookup' then
    local keys, places = {}, {}
    for n = from, to do
      local key, position = find(ARGV[n])
      if key then
        keys[#keys + 1], places[#places + 1], places[#places + 2] = key, position, rank(key, position)
      end
    end
    return keys[1] and {false, keys, places, details(keys)} or {false, false}

  elseif question == 'Around' then
    local player, reach, fill = unpack(ARGV, from, to)
    local key, position = find(player)
    if not key then return {false, false} end
    local worse = {total - before(sub(key, 1, size) .. END)}
    if reach == '0' then return {worse, {key}, {position, rank(key, position)}, details({key})} end
    local width, start = 2 * reach + 1, position - reach
    if fill == '1' then start = math.max(0, math.min(start, total - width)) end
    return rows(worse, math.max(0, start), start + width)

  elseif question == 'Window' then
    local limit, offset, after, first, stop = unpack(ARGV, from, to)
    local skipped, ends = first == '' and 0 or before(first), stop == END and total or before(stop)
    local start = math.max(skipped + offset, after == '' and 0 or through(after))
    return rows({skipped, ends}, start, math.min(start + limit, ends))

  elseif question == 'Count' then
    local counts = {}
    for n = from, to do counts[#counts + 1] = before(ARGV[n]) end
    return {counts, total > 0 and {slice(0, 1)[1], slice(total - 1, total)[1]}}

  elseif question == 'RankOf' then
    local position = before(ARGV[from] .. END)
    return {{rank(ARGV[from], position), total - position}, false}

  elseif question == 'Cutoff' then
    local fitting = math.floor(total * ARGV[from] / 1000000)
    if fitting < total then
      fitting = math.max(1, before(sub(slice(fitting, fitting + 1)[1], 1, size)))
    end
    return {false, fitting > 0 and slice(fitting - 1, fitting)}

  elseif question == 'Counters' then
    return {counters(), false}
  end
end

local reply, at = {total}, 5
while ARGV[at] do
  local last = at + 1 + ARGV[at + 1]
  reply[#reply + 1], at = answer(ARGV[at], at + 2, last), last + 1
end
return reply
