-- The clock and the helpers that all writing scripts share.

local time = ARGV[4] == '' and call('TIME')
local now = time and time[1] * 1000000 + time[2] or tonumber(ARGV[4])

-- Moves `now` forward to at least `earliest`, for the rest of the script and all of its files.
local function raise_clock_to(earliest)
  now = math.max(now, earliest)
end

-- Formats a whole number in full. Lua's own conversion would round it to 14 digits.
local function digits(number)
  return string.format('%d', number)
end

-- Raises the board's version, sets any other given fields of its root, and notifies its listeners.
local function touch(version, ...)
  call('HSET', ROOT, 'version', digits(math.max(now, version + 1)), ...)
  -- A user who may not publish must still finish the write. Listeners also poll.
  redis.pcall('SPUBLISH', ROOT, '')
end
