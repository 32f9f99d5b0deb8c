-- The catalog and the jobs. A board appears in it as its name, a space and its incarnation.
--
-- KEYS   boards, due, expiries, jobs or else deliveries, notes
-- ARGV   1 a board; 2 a job; 3 and 4 as in script.lua; 5... as each operation says
-- Cost   O(log boards); but to pass over some kinds of job, it reads all that are overdue

-- uses writing: now, digits

local board, job = ARGV[1], ARGV[2]
local BOARDS, DUE, EXPIRIES, JOBS, NOTES = unpack(KEYS)

local function put(set, score)
  if score == '' then call('ZREM', set, board) else call('ZADD', set, score, board) end
end

local function due_in(set, most)
  return call('ZRANGE', set, '-inf', digits(now), 'BYSCORE', 'LIMIT', 0, most)
end

local function first_overdue()
  local unwanted = {}
  for n = 5, #ARGV do unwanted[ARGV[n]] = true end
  for _, each in ipairs(due_in(JOBS, ARGV[5] and -1 or 1)) do
    -- A job is its board's name and incarnation, a token, its kind and its subject.
    if not unwanted[each:match('^%S* %S* %S* (%S*)')] then return each end
  end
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
elseif operation == 'overdue' then -- kinds to pass over -> a job, a board with expired receipts
  return {first_overdue() or false, due_in(EXPIRIES, 1)[1] or false}
end
if operation == 'lease' or operation == 'find' then -- -> the job's note, if there is such a job
  return call('ZSCORE', JOBS, job) and (call('HGET', NOTES, job) or '')
end
