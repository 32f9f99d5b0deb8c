-- Receipts: a hash of them by ticket, and a sorted set of the tickets by when they expire.

-- uses writing: now, digits

local function find_receipt(receipts, expiries, ticket)
  local expires = call('ZSCORE', expiries, ticket)
  return expires and tonumber(expires) > now and call('HGET', receipts, ticket)
end

-- Deletes some that have expired, and says how many.
local function sweep_receipts(receipts, expiries, most)
  local expired = call('ZRANGE', expiries, '-inf', digits(now), 'BYSCORE', 'LIMIT', 0, most)
  if expired[1] then
    call('ZREM', expiries, unpack(expired))
    call('HDEL', receipts, unpack(expired))
  end
  return #expired
end
