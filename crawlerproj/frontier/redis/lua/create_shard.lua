-- Give a shard its counters, unless it has them. ARGV: the barrier.

local now = clock()
return call('SET', KEYS[1], pack({
  barrier = ARGV[1],
  queued = 0, in_flight = 0, done = 0, cut = 0, hosts = 0, tallies = {},
  -- Unlike `in_flight`, this counts prerequisites.
  leases = 0,
  -- Entries that are queued or leased: all of them, and those that an open load lets through.
  pending = 0, early = 0,
  -- The lowest pending level under the barrier "crawl", and the highest level that may be leased.
  low = CUT, ceiling = LAST,
  -- When the shard last went back on its progress: see shard_readings.py.
  revived = '',
  -- When it was last found to have lost writes, and with them the times of requests.
  turned_back = 0,
  open_loads = 0, loaded = false, paused = false,
  -- The sizes of the keys with these names.
  fresh = 0, held = 0, thawing = 0,
  -- Two pairs of a time and the count of done entries, for the rate.
  samples = {now, 0, now, 0},
  claim = false, last_served = false, served_at = 0, next_purge = 0, dice = 1,
}), 'NX')
