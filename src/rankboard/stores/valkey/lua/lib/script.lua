-- What every script is given. Other files use it without saying so.
-- One that works on no board, such as catalog.lua, says what its own keys and arguments are.
--
-- KEYS[1]  the board's root
-- ARGV[1]  the guard: what the root's `guard` must start with. If not, a script replies nil.
-- ARGV[2]  the shape: a byte each for the score's size, ties, approximate, descending, decimals
-- ARGV[3]  the operation; a read gives its ranking's scope instead
-- ARGV[4]  the instant, or '' for the server's

local call, sub = redis.call, string.sub
local ROOT, GUARD, operation = KEYS[1], ARGV[1], ARGV[3]
local size, ties, approximate, descending, decimals = string.byte(ARGV[2], 1, 5)
local ORDINAL, DENSE = 0, 2
-- After a prefix or a score, a bound past every key that starts with it: a time never starts 0xff.
local END = string.rep('\255', 41)

local function guarded(stored)
  return stored and sub(stored, 1, #GUARD) == GUARD
end
