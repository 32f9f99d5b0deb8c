-- Stores receipts, the rows that record idempotency keys. This mirrors `receipt` and
-- `_receipt_rows` in stores/staging.py. A `ticket` is the key of a receipt's row.

-- uses writing: now
-- uses keep: HALF, pack_time
-- uses rows: drop_row, in_hex, as_bin

-- Returns when a receipt expires, which is the first field of its row's value.
local function expiry_of(ticket, row)
  return select(2, cmsgpack.unpack_one(row, #ticket + 2))
end

local function expiry_row(ticket, expires)
  return 'X' .. in_hex(pack_time(expires)) .. sub(ticket, 2) .. '\0'
end

-- Stores the receipt for write.lua's `changes`, and deletes up to two expired receipts. `lapsed` is
-- the ticket's own expired row, if any. Returns whether the board had no receipts before.
local function add_receipt(rows, ticket, lapsed, expires, memo, changes, ranks)
  local oldest = call('ZRANGE', rows, '(X', '(Y', 'BYLEX', 'LIMIT', '0', '2')
  for _, row in ipairs(oldest) do
    if (tonumber(sub(row, 2, 9), 16) - HALF / 2) * HALF + tonumber(sub(row, 10, 17), 16) > now then
      break
    end
    call('ZREM', rows, row)
    drop_row(rows, 'r' .. sub(row, 18, -2))
  end
  if lapsed then call('ZREM', rows, lapsed, expiry_row(ticket, expiry_of(ticket, lapsed))) end

  local letters, attempts, previous = {}, {}, {}
  for n, change in ipairs(changes) do
    letters[n] = change.pending and string.rep('p', change.reported) or change.outcomes
    attempts[n] = change.key or nil
    if ranks then -- MessagePack: an array of two items, or nil
      previous[n] = change.old_score and '\146' .. as_bin(change.old_score)
        .. cmsgpack.pack(change.old_rank) or '\192'
    end
  end
  local receipt = '\149' -- MessagePack: an array of five items
    .. cmsgpack.pack(expires) .. as_bin(memo)
    .. cmsgpack.pack(table.concat(letters)) .. as_bin(table.concat(attempts))
    .. (#previous < 16 and string.char(0x90 + #previous) or struct.pack('>BH', 0xdc, #previous))
    .. table.concat(previous)
  call('ZADD', rows, '0', ticket .. '\0' .. receipt, '0', expiry_row(ticket, expires))
  return not oldest[1]
end
