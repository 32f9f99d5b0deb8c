-- Applies a write to a plain sorted set, whole or not at all. KEYS are as in plain.lua.
--
-- ARGV   3 the board's `keep`, or 'commit', for which an empty score removes its player; 5 since;
--        6 until; 7 the most units that stay exact; then player, score, expected for each change
-- Reply  as write.lua's, with 'inexact' as one more refusal. A commit's has no ranks.
-- Cost   O(log N) for each change

-- uses writing: now, touch
-- uses plain: version, set, recount, scale, exact, units_of, pack_units, unpack_units, rank, find

if now < tonumber(ARGV[5]) or now >= tonumber(ARGV[6]) then return {'late', now} end
local most = tonumber(ARGV[7])
local scores, changes = {}, {}

for at = 8, #ARGV, 3 do
  local player, units, expected = ARGV[at], ARGV[at + 1], ARGV[at + 2]
  units = units ~= '' and unpack_units(units)
  local old = scores[player] or tonumber(call('ZSCORE', set, player))
  local held, new = old and units_of(old), units and units / scale
  if expected ~= '' and (old and pack_units(held) or '') ~= sub(expected, 2) then
    return {'unexpected', #changes}
  end
  if old and operation == 'sum' then
    local sum = held + units
    if math.abs(sum) > most or sum - held ~= units then return {'inexact', #changes} end
    -- As ZINCRBY would, keep any fraction that another program stored, but add in whole units so
    -- that rounding errors never build up.
    units, new = sum, sum / scale + (old - held / scale)
  elseif old and operation == 'best' and (units > held) ~= (descending == 1) then
    units = held
  end
  local outcome = not old and 'a' or units == held and 'u' or 'c'
  if outcome ~= 'u' then scores[player] = new end
  local key, position = find(player)
  changes[#changes + 1] =
    key and {outcome, '', sub(key, 1, 8), rank(key, position)} or {outcome, '', '', 0}
end

for player, score in pairs(scores) do
  if score then call('ZADD', set, exact(score), player) else call('ZREM', set, player) end
end
if version then touch(version) end
if operation == 'commit' then return {'applied', 0} end

recount()
for n, change in ipairs(changes) do
  local key, position = find(ARGV[5 + 3 * n])
  change[5] = {sub(key, 1, 16), position, rank(key, position)}
end
return {'applied', 0, unpack(changes)}
