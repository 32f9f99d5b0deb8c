-- Records a change to the board, with any more fields for its root, and tells its listeners.

-- uses script: call, ROOT
-- uses clock: now, digits

local function touch(version, ...)
  call('HSET', ROOT, 'version', digits(math.max(now, version + 1)), ...)
  -- A user who may not publish must still finish the write. Listeners also poll.
  redis.pcall('SPUBLISH', ROOT, '')
end
