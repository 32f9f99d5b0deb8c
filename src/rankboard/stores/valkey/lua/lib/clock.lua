-- The time, for scripts that write. It is in ARGV[4] if the caller keeps a clock of its own.

local time = ARGV[4] == '' and redis.call('TIME')
local now = time and time[1] * 1000000 + time[2] or tonumber(ARGV[4])

-- Left to itself, Lua would round a number to 14 digits.
local function digits(number)
  return string.format('%d', number)
end
