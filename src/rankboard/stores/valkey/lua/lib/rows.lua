-- Finds and deletes a board's rows (model/stored/rows.py). The rows are one sorted set, all at
-- score 0, in which a member is a key, a zero byte and a value.

local function find_row(rows, key)
  return call('ZRANGE', rows, '[' .. key .. '\0', '(' .. key .. '\1', 'BYLEX')[1]
end

local function drop_row(rows, key)
  call('ZREMRANGEBYLEX', rows, '[' .. key .. '\0', '(' .. key .. '\1')
end

-- `in_hex` and `as_bin` must give the same bytes as Python's `in_hex` and MessagePack do.

-- Writes in hex a packed time, which has 8 bytes, or the key of an attempt, which has 12.
local function in_hex(bytes)
  if #bytes == 8 then return string.format('%08x%08x', struct.unpack('>I4I4', bytes)) end
  return string.format('%08x%08x%08x', struct.unpack('>I4I4I4', bytes))
end

-- Packs bytes as MessagePack binary. The server's `cmsgpack` would pack them as text.
local function as_bin(bytes)
  if #bytes < 256 then return struct.pack('>BBc0', 0xc4, #bytes, bytes) end
  return struct.pack('>BHc0', 0xc5, #bytes, bytes)
end
