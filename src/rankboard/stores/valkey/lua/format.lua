-- Raises the store's format, in KEYS[1], to ARGV[1]. A slow migration must never lower it again.
if tonumber(redis.call('GET', KEYS[1])) < tonumber(ARGV[1]) then redis.call('SET', KEYS[1], ARGV[1]) end
return 1
