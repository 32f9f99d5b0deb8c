-- The catalog and the jobs. A board appears in it as its name, a space and its incarnation.
--
-- KEYS   boards, due, expiries, jobs or else deliveries, notes
-- ARGV   1 a board; 2 a job; 3 and 4 as in script.lua; 5... as each operation says
-- Cost   O(log boards)

-- uses writing: now, digits

local board, job = ARGV[1], ARGV[2]
local BOARDS, DUE, EXPIRIES, JOBS, NOTES = unpack(KEYS)

local function put(set, score)
  if score == '' then call('ZREM', set, board) else call('ZADD', set, score, board) end
end

local function first_due(set)
  return call('ZRANGE', set, '-inf', digits(now), 'BYSCORE', 'LIMIT', 0, 1)[1] or false
end

if operation == 'lease' then -- for how long, a note
  -- Listed before it exists, so that no crash leaves a board that `erase` cannot find.
  put(BOARDS, '0')
  call('ZADD', JOBS, digits(now + ARGV[5]), job)
  if ARGV[6] ~= '' then call('HSETNX', NOTES, job, ARGV[6]) end
elseif operation == 'finish' then
  call('ZREM', JOBS, job)
  call('HDEL', NOTES, job)
elseif operation == 'record' then -- the board's score in each of three sets, or '' for none
  put(BOARDS, ARGV[5])
  put(DUE, ARGV[6])
  put(EXPIRIES, ARGV[7])
elseif operation == 'overdue' then -- -> a job, a board with expired receipts
  return {first_due(JOBS), first_due(EXPIRIES)}
end
if operation == 'lease' or operation == 'find' then -- -> the job's note, if there is such a job
  return call('ZSCORE', JOBS, job) and (call('HGET', NOTES, job) or '')
end
