-- Stamps a store that has yet to reach a format. A slow upgrade must never lower the stamp again.
--
-- KEYS   the stamp, then any keys to delete with that
-- ARGV   1 the format; 2 the stamp
-- Cost   O(1)

if (tonumber(call('GET', KEYS[1])) or 0) < tonumber(ARGV[1]) then
  call('SET', KEYS[1], ARGV[2])
  if KEYS[2] then call('UNLINK', unpack(KEYS, 2)) end
end
return 1
