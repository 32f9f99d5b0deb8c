-- Sets a store's format stamp, unless the store has already reached the format. The check stops a
-- slow upgrade from lowering the stamp after another has finished.
--
-- KEYS   the stamp, then any keys to delete when the stamp is set
-- ARGV   1 the format; 2 the stamp
-- Cost   O(1)

if (tonumber(call('GET', KEYS[1])) or 0) < tonumber(ARGV[1]) then
  call('SET', KEYS[1], ARGV[2])
  if KEYS[2] then call('UNLINK', unpack(KEYS, 2)) end
end
return 1
