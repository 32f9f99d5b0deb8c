-- Counting in a period's two sorted sets: `order`, and `parts` with its prefixed ranges.

-- How many members of the range lie before a bound.
local function count(set, prefix, bound)
  return call('ZLEXCOUNT', set, '[' .. prefix, '(' .. prefix .. bound)
end

-- The prefix, in `parts`, of a ranking's distinct scores.
local function distinct(scope)
  return scope == '' and '\255\0' or '\255' .. scope
end

-- The rank that goes with a key's score, on a board where tied players share one.
local function tied_rank(order, parts, scope, key)
  local score = sub(key, 1, size)
  if ties == DENSE then return count(parts, distinct(scope), score) + 1 end
  return count(scope == '' and order or parts, scope, score) + 1
end
