-- Decides who may send a score, and how many. This mirrors model/rules/admission.py, which also
-- says how a player's count of attempts is packed.

-- uses bytes: precedes
-- uses rows: find_row
-- uses members: ROWS

-- `counted` has, by key, each row of attempts as it was found and as this script will store it.
local newcomers, counted = 0, {}

-- Counts one more attempt, and returns how many the player then has left, which may be below zero.
local function count_attempt(rules, key, period)
  local COUNT, row = '>I4I4Bc0', counted[key]
  if not row then
    local found = find_row(ROWS, key)
    row = {found = found, value = found and sub(found, #key + 2) or ''}
    counted[key] = row
  end
  local value, spent, at = '', nil, 1
  while at <= #row.value do
    local used, granted, id
    used, granted, id, at = struct.unpack(COUNT, row.value, at)
    if id == period then
      used = used + 1
      spent = used - granted
    end
    if id == period or not precedes(id, rules.attempts_since) then
      value = value .. struct.pack(COUNT, used, granted, #id, id)
    end
  end
  row.value = spent and value or value .. struct.pack(COUNT, 1, 0, #period, period)
  return rules.max_attempts - (spent or 1)
end

-- Returns the reason to refuse a change, if any. `counts_in` is the period whose attempts it uses.
local function admit(rules, member, members, change, counts_in)
  if member.is_new and not member.is_admitted then
    if rules.members_only then return 'not a member' end
    if rules.max_members > 0 and members + newcomers >= rules.max_members then return 'full' end
    member.is_admitted, newcomers = true, newcomers + 1
  end
  if counts_in ~= '' then
    local key = 'u' .. change.player .. '\1' .. change.stage
    change.attempts_left = count_attempt(rules, key, counts_in)
    if change.attempts_left < 0 then return 'no attempts' end
  end
end

local function store_attempts()
  for key, row in pairs(counted) do
    if row.found then call('ZREM', ROWS, row.found) end
    call('ZADD', ROWS, '0', key .. '\0' .. row.value)
  end
end
