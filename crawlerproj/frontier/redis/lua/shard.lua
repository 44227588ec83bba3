-- What every script on a shard starts from: its keys, its counters and the request. docs/frontier.md has the layout.
-- scripts.py declares the names of the keys, and the constants that Python shares.

local now = clock()
local request = cjson.decode(ARGV[1])
local state = unpack_all(call('GET', STATE) or lost())
local has_barrier = state.barrier ~= 'none'

-- Return the names of the open loads if no loader of any of them is alive.
local function abandoned_loads()
  local names, loads = {}, call('HGETALL', LOADS)
  for i = 1, #loads, 2 do
    for loader in pairs(unpack_all(loads[i + 1])) do
      if tonumber(call('ZSCORE', ALIVE, loader) or 0) > now then return nil end
    end
    names[#names + 1] = loads[i]
  end
  return names
end

-- Note that the shard has gone back on its progress. A count could repeat after Redis lost writes; the time cannot.
local function revive()
  state.revived = string.format('%.6f', now)
end

-- What a worker needs of each shard to judge the whole crawl: see shard_readings.py.
local function progress()
  return {
    state.revived, state.pending, state.early + state.leases, state.low, state.open_loads > 0, state.loaded,
    state.open_loads > 0 and abandoned_loads() or false,
  }
end
