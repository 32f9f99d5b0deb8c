-- The time, for scripts that write. It is in ARGV[4] if the caller keeps a clock of its own.

local now = tonumber(ARGV[4])
if not now then
  local time = redis.call('TIME')
  now = time[1] * 1000000 + time[2]
end

-- Left to itself, Lua would round a number to 14 digits.
local function digits(number)
  return string.format('%d', number)
end
