-- A board's ledger: a sorted set whose members are each a key, a zero byte and a value.

-- '' if there is no such row.
local function value_of(ledger, key)
  local row = call('ZRANGE', ledger, '[' .. key .. '\0', '(' .. key .. '\1', 'BYLEX')[1]
  return row and sub(row, #key + 2) or ''
end

local function drop_row(ledger, key)
  call('ZREMRANGEBYLEX', ledger, '[' .. key .. '\0', '(' .. key .. '\1')
end
