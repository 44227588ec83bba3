-- Remove items from near the head of a list. LREM alone would read all of a long list for each item that another
-- worker has removed already.

for _, item in ipairs(ARGV) do
  if redis.call('LPOS', KEYS[1], item, 'MAXLEN', 2 * #ARGV + 1000) then redis.call('LREM', KEYS[1], 1, item) end
end
