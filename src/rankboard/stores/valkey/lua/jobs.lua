-- The queues of jobs. In its queue, a job is its board and its task, and its score is when it is
-- due. The index has it as its board, its queue's name and its task, to find a board's jobs by.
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

if operation == 'put' then -- task, due, and any time that must pass first
  local due = ARGV[7] and digits(math.max(ARGV[6], now + ARGV[7])) or ARGV[6]
  call('ZADD', queues[ARGV[2]], due, board .. ARGV[5])
  call('ZADD', INDEX, '0', board .. ARGV[2] .. ' ' .. ARGV[5])
elseif operation == 'remove' then -- task
  remove(ARGV[2], ARGV[5])
elseif operation == 'drop' then -- how many of the board's jobs to remove -> how many it did
  local found = call('ZRANGE', INDEX, '[' .. board, '(' .. board .. END, 'BYLEX', 'LIMIT', 0, ARGV[5])
  for _, job in ipairs(found) do remove(job:match('^(%a+) (.*)', #board + 1)) end
  return #found
end
return 1
