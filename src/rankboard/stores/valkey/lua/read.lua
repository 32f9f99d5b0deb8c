-- Answers questions about one ranking. This mirrors stores/questions.py. For a plain sorted set,
-- plain.lua replaces players.lua and ranking.lua. For teams, standings.lua replaces players.lua.
--
-- ARGV   5... for each question: its name, its number of arguments, and the arguments
-- Reply  the answer to a lone question, or else a list of answers. An answer is flat, since each
--        list in a reply costs as much as a command: {total, keys, details, n, n places...,
--        counts...}. If there are places, the keys are rows of the ranking. The places are a
--        position and a rank for each key or, if the keys are consecutive, for the first key only.
-- Cost   O(log N) for each bound or player, plus the rows returned

-- uses players: find, details
-- uses ranking: total, before, through, rank, slice, counters

local function rows(keys, start, ...)
  if not keys[1] then return {total, false, false, 0, ...} end
  return {total, keys, details(keys), 2, start, rank(keys[1], start), ...}
end

local function answer(question, from, to)
  if question == 'Lookup' and from == to then -- the commonest read, so avoid building lists
    local key, position = find(ARGV[from])
    return rows({key}, position)

  elseif question == 'Lookup' then
    local keys, places = {}, {}
    for n = from, to do
      local key, position = find(ARGV[n])
      if key then
        keys[#keys + 1], places[#places + 1], places[#places + 2] = key, position, rank(key, position)
      end
    end
    return {total, keys, keys[1] ~= nil and details(keys), #places, unpack(places)}

  elseif question == 'Around' then
    local player, reach, fill = unpack(ARGV, from, to)
    local key, position = find(player)
    if not key then return rows({}) end
    local width, start = 2 * reach + 1, position - reach
    if fill == '1' then start = math.max(0, math.min(start, total - width)) end
    local first = math.max(0, start)
    local keys = width == 1 and {key} or slice(first, math.min(start + width, total))
    local score, next_key = sub(key, 1, size), keys[position - first + 2]
    local untied = next_key and sub(next_key, 1, size) ~= score -- with no tie, skip a count
    return rows(keys, first, total - (untied and position + 1 or before(score .. END)))

  elseif question == 'Window' then
    local limit, offset, after, first, stop = unpack(ARGV, from, to)
    local skipped, ends = first == '' and 0 or before(first), stop == END and total or before(stop)
    local start = math.max(skipped + offset, after == '' and 0 or through(after))
    local last = math.min(start + limit, ends)
    return rows(start < last and slice(start, last) or {}, start, skipped, ends)

  elseif question == 'Count' then
    local counts = {}
    for n = from, to do counts[#counts + 1] = before(ARGV[n]) end
    local ends = total > 0 and {slice(0, 1)[1], slice(total - 1, total)[1]}
    return {total, ends, false, 0, unpack(counts)}

  elseif question == 'RankOf' then
    local position = before(ARGV[from] .. END)
    return {total, false, false, 0, rank(ARGV[from], position), total - position}

  elseif question == 'Cutoff' then
    local fitting = math.floor(total * ARGV[from] / 1000000)
    if fitting < total then
      fitting = math.max(1, before(sub(slice(fitting, fitting + 1)[1], 1, size)))
    end
    return {total, fitting > 0 and slice(fitting - 1, fitting), false, 0}

  elseif question == 'Counters' then
    return {total, false, false, 0, counters()}
  end
end

local answers, at = {}, 5
while ARGV[at] do
  local last = at + 1 + ARGV[at + 1]
  answers[#answers + 1], at = answer(ARGV[at], at + 2, last), last + 1
end
return #answers == 1 and answers[1] or answers
