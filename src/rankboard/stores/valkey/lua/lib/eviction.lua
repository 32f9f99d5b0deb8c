-- Refuses a write if the server may evict the data. scripts.py puts this check before each write.
--
-- The eviction policy can change at any time, and so can the server behind an address. So each
-- write checks the policy, unless another has within a second and no connection has failed since
-- (router.py). eviction.py has the same rule, for a server that does not let a script call INFO.
--
-- Cost   one INFO, about 10 microseconds

-- Returns an error reply if the write must be refused. `foreign_key` is a key that belongs to
-- another program, and so may have a TTL.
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
