-- Counting in a period's two sorted sets: `order`, and `parts` with its prefixed ranges.

-- Counts the members of a sorted set that start with `prefix` and sort before `prefix .. bound`.
local function count(set, prefix, bound)
  return call('ZLEXCOUNT', set, '[' .. prefix, '(' .. prefix .. bound)
end

-- The prefix, in `parts`, of a ranking's distinct scores.
local function distinct(scope)
  return scope == '' and '\255\0' or '\255' .. scope
end

-- Returns the rank of a sort key's score, on a board where tied players share a rank.
local function tied_rank(order, parts, scope, key)
  local score = sub(key, 1, size)
  if ties == DENSE then return count(parts, distinct(scope), score) + 1 end
  return count(scope == '' and order or parts, scope, score) + 1
end
