-- Changes to a crawl's manifest, the key that says what the crawl is and where its shards are.
-- KEYS: the manifest, and the first shard's live workers. ARGV: an action, the epoch it is meant for, and its values.

local MANIFEST, ALIVE = KEYS[1], KEYS[2]
local action, epoch = ARGV[1], ARGV[2]

if action == 'create' then
  if call('EXISTS', MANIFEST) == 0 then call('HSET', MANIFEST, 'epoch', epoch, unpack(ARGV, 3)) end
  return 1
end
if call('HGET', MANIFEST, 'epoch') ~= epoch then return 0 end

if action == 'set' then
  call('HSET', MANIFEST, ARGV[3], ARGV[4])
elseif action == 'enter' then
  -- The shortest lease of any worker, so that 'retire' never takes one that has just called for silent.
  local shortest = math.min(ARGV[4], call('HGET', MANIFEST, 'lease_seconds') or math.huge)
  call('HSET', MANIFEST, 'ready', 1, 'lease_seconds', shortest, 'format', ARGV[5])
  call('ZADD', ALIVE, clock() + ARGV[4], ARGV[3])
elseif action == 'retire' then
  -- Refused if a worker has called in the last ARGV[3] seconds, and its lease has not run out.
  local lease_seconds = call('HGET', MANIFEST, 'lease_seconds') or 0
  if call('ZCOUNT', ALIVE, clock() + math.max(0, lease_seconds - ARGV[3]), '+inf') > 0 then return -1 end
  call('DEL', MANIFEST)
end
return 1
