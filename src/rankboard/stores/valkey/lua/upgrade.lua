-- One step of upgrading a board to format 3 (see migration/boards.py). Each is safe to send twice.
--
-- KEYS, ARGV and the reply are as each operation says, after those of script.lua. The guard passed
-- in is the one that the board has between 'begin' and 'finish', without the revision.
-- Cost   O(log N) for each item of a batch

-- uses pruning: list_period

local guard = call('HGET', ROOT, 'guard') or ''
local revision = guard:match('(%d+) $')

-- 'begin'. Keys: the new name of the set of bans, its old name, players, all-time entries.
-- Arguments: the incarnation, then each player who has an erasure job. Replies with the names of
-- the root's fields.
if operation == 'begin' then
  if guard:match('^(%S+) %S+ $') == ARGV[5] then
    call('HSET', ROOT, 'guard', GUARD .. revision .. ' ', 'submissions', call('HGET', ROOT, 'attempts'))
    call('HDEL', ROOT, 'attempts')
    if call('EXISTS', KEYS[3]) == 1 then call('RENAME', KEYS[3], KEYS[2]) end
    call('SET', KEYS[3], 'upgraded')
    for n = 6, #ARGV do
      -- Skip a player who is still a member: their erasure had not begun, or they scored since.
      if call('HEXISTS', KEYS[4], ARGV[n]) + call('HEXISTS', KEYS[5], ARGV[n]) == 0 then
        call('HSETNX', ROOT, 'erasing ' .. ARGV[n], '')
      end
    end
  elseif not guarded(guard) then
    return false
  end
  return call('HKEYS', ROOT)
end
if not guarded(guard) then return false end

-- Runs the commands packed in ARGV from `first` on. Each word of a command follows 4 bytes of
-- length. The extra command 'list' adds a period to the given players' lists of periods.
local function run_commands(first)
  for n = first, #ARGV do
    local words, at = {}, 1
    while at <= #ARGV[n] do words[#words + 1], at = struct.unpack('>I4c0', ARGV[n], at) end
    if words[1] == 'list' then
      list_period(words[2], words[3], {unpack(words, 4)})
    else
      call(unpack(words))
    end
  end
end

if operation == 'write' then -- keys: those that the commands use; arguments: the commands
  run_commands(5)
elseif operation == 'drain' then
  -- Keys: the set of renamed keys, the key to drain, its name while it is drained, then any other
  -- keys that the commands use. Arguments: a cursor, a count, then commands. Replies 0 once nothing
  -- is left; or else with the command that removes an item, the next cursor, and the next batch.
  local renamed, key, old = unpack(KEYS, 2, 4)
  if call('SADD', renamed, key) == 1 and call('EXISTS', key) == 1 then call('RENAME', key, old) end
  run_commands(7)
  local kind = call('TYPE', old).ok
  if kind == 'hash' then return {'HDEL', unpack(call('HSCAN', old, ARGV[5], 'COUNT', ARGV[6]))} end
  if kind == 'zset' then return {'ZREM', '0', call('ZRANGE', old, 0, ARGV[6] - 1, 'WITHSCORES')} end
  return 0
elseif operation == 'finish' then -- keys: those to delete; arguments: root fields to delete
  call('UNLINK', unpack(KEYS, 2))
  for n = 5, #ARGV do call('HDEL', ROOT, ARGV[n]) end
  call('HSET', ROOT, 'guard', (guard:gsub(' upgrading ', ' format3 ')))
end
return 1
