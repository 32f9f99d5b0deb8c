-- Reading a board's log, and checking or mending its pointers. Replies are records, unless it says.
--
-- KEYS   root, log
-- ARGV   as each operation says, after those of script.lua
-- Cost   O(log N) for each record

-- uses records: KEY_SIZE, EVERY, pending_in, members_of, add_record
-- uses log: following, log_after, log_before, find_record, awaits_review

if not guarded(call('HGET', ROOT, 'guard')) then return false end
local LOG = KEYS[2]

local function target(pointer)
  local rest = pointer:match('^\254(.*)') or pointer:match('^\255%Z*%z(.*)') or ''
  return find_record(LOG, sub(rest, KEY_SIZE + 1), sub(rest, 1, KEY_SIZE))
end

local function listed(prefix, after, limit)
  local found = {}
  -- More than once only if a pointer is stray, which must not make the list look finished.
  while after and #found < limit do
    local pointers = following(LOG, prefix, after, limit - #found)
    for _, pointer in ipairs(pointers) do found[#found + 1] = target(pointer) end
    after = pointers[1] and sub(pointers[#pointers], #prefix + 1) .. END
  end
  return found
end

-- A record must have all of its pointers, and a pointer must be one of its record's.
local function is_sound(member, mend)
  local is_pointer = (string.byte(member) or 0) >= string.byte(EVERY)
  local belongs, is_whole = false, true
  local is_record, members = pcall(members_of, is_pointer and (target(member) or '') or member)
  for _, each in ipairs(is_record and members or {}) do
    belongs = belongs or each == member
    is_whole = is_whole and (is_pointer or call('ZSCORE', LOG, each) == '0')
  end
  if mend and not belongs then call('ZREM', LOG, member) end
  if mend and not is_whole then add_record(LOG, member) end
  return belongs and is_whole
end

if operation == 'after' then -- player, key, limit
  return log_after(LOG, unpack(ARGV, 5))
elseif operation == 'before' then -- the same
  return log_before(LOG, unpack(ARGV, 5))
elseif operation == 'every' or operation == 'queue' then -- after which key, limit, any queue
  return listed(operation == 'every' and EVERY or pending_in(ARGV[7]), ARGV[5], tonumber(ARGV[6]))
elseif operation == 'awaits' then -- period -> 1 or 0
  return awaits_review(LOG, ARGV[5]) and 1 or 0
end

-- 'check' or 'mend': a scan's cursor and count -> the next cursor, how many faults it saw
local cursor, found = unpack(call('ZSCAN', LOG, unpack(ARGV, 5)))
local faults = 0
for n = 1, #found, 2 do
  if not is_sound(found[n], operation == 'mend') then faults = faults + 1 end
end
return {cursor, faults}
