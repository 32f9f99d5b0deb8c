-- Refusing to write to a server that may evict what is written. scripts.py puts this before a write.
--
-- The policy can change at any time, and so can the server behind an address, so a write asks, unless
-- another has within a second and no connection has failed since (router.py).
-- eviction.py has the same rule, for a server that does not let a script ask.
--
-- Cost   one INFO, about 10 microseconds

-- The error to reply with, if any. `foreign_key` is another program's, and so may have a TTL.
local function eviction_refusal(foreign_key)
  local info = redis.pcall('INFO', 'memory')
  if type(info) ~= 'string' or info:find('\nmaxmemory:0\r', 1, true) then return end
  local _, label_end = info:find('\nmaxmemory_policy:', 1, true)
  local policy = label_end and info:match('^%S+', label_end + 1)
  if not policy or policy == 'noeviction' then return end
  if not policy:find('^volatile%-') then return redis.error_reply('EVICTS ' .. policy) end
  if foreign_key and redis.call('PTTL', foreign_key) >= 0 then
    return redis.error_reply('EVICTSEXPIRING ' .. policy)
  end
end
