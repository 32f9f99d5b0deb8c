-- Raises the store's format, in KEYS[1], to ARGV[2]. A slow migration must never lower it again.
if tonumber(call('GET', KEYS[1])) < tonumber(ARGV[2]) then call('SET', KEYS[1], ARGV[2]) end
return 1
