-- Records a change to the board, with any more fields for its head, and tells its listeners.
local function touch(version, ...)
  call('HSET', KEYS[1], 'version', digits(math.max(now, version + 1)), ...)
  -- A user who may not publish must still finish the write. Listeners also poll.
  redis.pcall('SPUBLISH', KEYS[1], '')
end
