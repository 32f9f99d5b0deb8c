-- What scripts that write have in common.

local time = ARGV[4] == '' and call('TIME')
local now = time and time[1] * 1000000 + time[2] or tonumber(ARGV[4])

-- For the rest of the script, in every file.
local function raise_clock_to(earliest)
  now = math.max(now, earliest)
end

-- Left to itself, Lua would round a number to 14 digits.
local function digits(number)
  return string.format('%d', number)
end

-- Records a change to the board, with any more fields for its root, and tells its listeners.
local function touch(version, ...)
  call('HSET', ROOT, 'version', digits(math.max(now, version + 1)), ...)
  -- A user who may not publish must still finish the write. Listeners also poll.
  redis.pcall('SPUBLISH', ROOT, '')
end
