-- Compares two strings in byte order, since Lua's own `<` follows the server's locale.

local function precedes(left, right)
  for at = 1, math.max(#left, #right) do
    local a, b = string.byte(left, at) or -1, string.byte(right, at) or -1
    if a ~= b then return a < b end
  end
  return false
end
