-- The job queues. A queue is a sorted set, in which a member is a job's board and task, and the
-- score is when the job is due. An index lists each job as board, queue name and task, so that all
-- of a board's jobs can be found.
--
-- KEYS   the index, then each queue, whose key ends in a colon and its name
-- ARGV   1 a board's name and incarnation; 2 a queue's name; 3 and 4 as in script.lua; 5... as each
--        operation says
-- Cost   O(log jobs) for each job

-- uses writing: now, digits

local INDEX, board, queues = KEYS[1], ARGV[1] .. ' ', {}
for n = 2, #KEYS do queues[KEYS[n]:match('%a+$')] = KEYS[n] end

local function remove(queue, task)
  call('ZREM', queues[queue], board .. task)
  call('ZREM', INDEX, board .. queue .. ' ' .. task)
end

if operation == 'put' then -- arguments: the task, when it is due, and an optional minimum delay
  local due = ARGV[7] and digits(math.max(ARGV[6], now + ARGV[7])) or ARGV[6]
  call('ZADD', queues[ARGV[2]], due, board .. ARGV[5])
  call('ZADD', INDEX, '0', board .. ARGV[2] .. ' ' .. ARGV[5])
elseif operation == 'remove' then -- argument: the task
  remove(ARGV[2], ARGV[5])
elseif operation == 'drop' then
  -- Argument: the most jobs of the board to remove. Replies with how many were removed.
  local found = call('ZRANGE', INDEX, '[' .. board, '(' .. board .. END, 'BYLEX', 'LIMIT', 0, ARGV[5])
  for _, job in ipairs(found) do remove(job:match('^(%a+) (.*)', #board + 1)) end
  return #found
end
return 1
