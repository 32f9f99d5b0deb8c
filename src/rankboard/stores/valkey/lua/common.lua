-- The start of every script on a board.
--
-- KEYS[1]  the board's head
-- ARGV[1]  the guard: what the head's `guard` must start with. If not, a script replies nil.
-- ARGV[2]  the shape: a byte each for the score's size, ties, approximate, descending, decimals
-- ARGV[3]  the operation
-- ARGV[4]  the instant, or '' for the server's; a read gives its ranking's scope instead

local call, sub = redis.call, string.sub
local size, ties, approximate, descending, decimals = string.byte(ARGV[2], 1, 5)
local ORDINAL, DENSE = 0, 2
local operation = ARGV[3]

local function guarded(stored)
  return stored and sub(stored, 1, #ARGV[1]) == ARGV[1]
end
