-- A shard's counters, for a status or a second look at its progress.

local workers, samples = 0, state.samples
for _, id in ipairs(call('ZRANGEBYSCORE', ALIVE, now, '+inf')) do
  if not find(id, '^loader') then workers = workers + (call('HGET', WORKERS, id .. ':count') or 1) end
end
-- Only calls take samples, so old ones mean that nobody is working.
local is_still = workers == 0 or now - samples[3] > 2 * RATE_SECONDS
return cjson.encode({
  progress = progress(), queued = state.queued, in_flight = state.in_flight, done = state.done, cut = state.cut,
  hosts = state.hosts, tallies = state.tallies, workers = workers, paused = state.paused or false,
  kept = call('HLEN', FAILURES),
  rate = is_still and 0 or (state.done - samples[2]) / math.max(now - samples[1], 0.001),
})
