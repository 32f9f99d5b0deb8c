-- For wrk: makes one kind of request, and checks every reply.
-- Arguments: the kind, the board, its size, its stride (see population.py), a seed and the key.

local kind, path, size, stride, headers
local ENTRY = '"player":"(%d+)","rank":(%d+)'
local SPACING = 1000000
wrong, example = 0, ''

local function anyone()
  return string.format('%08d', math.random(0, size - 1))
end

-- Whether the entries from `from` on are the right ones for their ranks, and how many there are.
local function are_right(body, from)
  local count = 0
  for player, rank in body:sub(from):gmatch(ENTRY) do
    if (rank - 1) * stride % size ~= tonumber(player) then return false end
    count = count + 1
  end
  return true, count
end

local kinds = {
  rank = {
    request = function() return 'GET', '/players/' .. anyone() .. '?around=0' end,
    check = function(body)
      local right, count = are_right(body, 1)
      return right and count > 0
    end,
  },
  around = {
    request = function() return 'GET', '/players/' .. anyone() .. '?around=5' end,
    check = function(body)
      local rank = tonumber((select(2, body:match(ENTRY))))
      local right, count = are_right(body, body:find('"around"', 1, true))
      return right and count == math.min(size, rank + 5) - math.max(1, rank - 5) + 1
    end,
  },
  page = {
    request = function() return 'GET', '?size=50&page=' .. math.random(1, size / 50) end,
    check = function(body)
      local right, count = are_right(body, 1)
      return right and count == 50
    end,
  },
  -- The writer's own process checks that the top is never behind it.
  top = {
    request = function() return 'GET', '?size=50' end,
    check = function(body)
      local count, above = 0, math.huge
      for score in body:gmatch('"score":(%d+)') do
        if tonumber(score) > above then return false end
        count, above = count + 1, tonumber(score)
      end
      return count == 50
    end,
  },
  -- Other writes race each one, but scores stay evenly spread, so its rank is known roughly.
  submit = {
    request = function()
      local score = math.random(size * SPACING)
      return 'POST', '/scores', string.format('{"player":"%s","score":%d}', anyone(), score)
    end,
    check = function(body)
      local rank, score = body:match('^{"outcome":"changed".-"rank":(%d+).-"score":(%d+)')
      return rank and math.abs(size - score / SPACING - rank) < 4 * math.sqrt(size)
    end,
  },
}

function init(arguments)
  kind, path = kinds[arguments[1]], '/leaderboards/' .. arguments[2]
  size, stride = tonumber(arguments[3]), tonumber(arguments[4])
  math.randomseed(tonumber(arguments[5]))
  headers = {Authorization = 'Bearer ' .. arguments[6], ['Content-Type'] = 'application/json'}
end

function request()
  local method, rest, body = kind.request()
  return wrk.format(method, path .. rest, headers, body)
end

function response(status, _, body)
  if status ~= 200 or not kind.check(body) then wrong, example = wrong + 1, body end
end

local worker
function setup(thread) worker = thread end

function done(summary, latency)
  local errors = summary.errors
  print(string.format('figures %f %f %f %d %s',
    summary.requests / summary.duration * 1e6,
    latency:percentile(50) / 1000,
    latency:percentile(99) / 1000,
    worker:get('wrong') + errors.connect + errors.read + errors.write + errors.timeout,
    worker:get('example')))
end
