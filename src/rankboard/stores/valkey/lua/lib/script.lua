-- The keys, arguments and helpers of every script. Other files use them without a `uses` line. A
-- script that works on no board, such as catalog.lua, describes its own keys and arguments.
--
-- KEYS[1]  the board's root
-- ARGV[1]  the guard: a script replies nil unless the root's `guard` field starts with this
-- ARGV[2]  the shape: a byte each for the score's size, ties, approximate, descending, decimals
-- ARGV[3]  the operation; a read gives its ranking's scope instead
-- ARGV[4]  the current time, or '' to use the server's clock

local call, sub = redis.call, string.sub
local ROOT, GUARD, operation = KEYS[1], ARGV[1], ARGV[3]
local size, ties, approximate, descending, decimals = string.byte(ARGV[2], 1, 5)
local ORDINAL, DENSE = 0, 2
-- A prefix or a score followed by END sorts after every key that starts with that prefix or score,
-- since a packed time never starts with 0xff.
local END = string.rep('\255', 41)

local function guarded(stored)
  return stored and sub(stored, 1, #GUARD) == GUARD
end
