-- Reading and changing a ledger's rows.
--
-- KEYS   root, ledger
-- ARGV   3 values or drop, with 5... the keys; or swap, with 5... each row's key, old and new value
-- Reply  the values; or 1, unless a swap found another value
-- Cost   O(log N) for each row

-- uses ledger: value_of, drop_row

if not guarded(call('HGET', ROOT, 'guard')) then return false end
local LEDGER = KEYS[2]

if operation == 'values' then
  local values = {}
  for n = 5, #ARGV do values[n - 4] = value_of(LEDGER, ARGV[n]) end
  return values
elseif operation == 'drop' then
  for n = 5, #ARGV do drop_row(LEDGER, ARGV[n]) end
  return 1
end

for n = 5, #ARGV, 3 do
  if value_of(LEDGER, ARGV[n]) ~= ARGV[n + 1] then return 0 end
end
for n = 5, #ARGV, 3 do
  drop_row(LEDGER, ARGV[n])
  if ARGV[n + 2] ~= '' then call('ZADD', LEDGER, '0', ARGV[n] .. '\0' .. ARGV[n + 2]) end
end
return 1
