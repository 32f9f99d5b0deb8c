-- The hash `played` lists, for each player, the periods other than all-time in which they have an
-- entry. A list is their ids, each after a space. It may still name some that have been discarded.

-- `list` is false for a player who has none.
local function with_period(list, id)
  if not list then return ' ' .. id end
  return (list .. ' '):find(' ' .. id .. ' ', 1, true) and list or list .. ' ' .. id
end
