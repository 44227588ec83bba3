-- Who is alive, whose turn it is, and the loads that workers hold open.

local REAP_STEP = 4
-- A worker that has been short of its share for this long claims it. The claim lapses unless it keeps asking.
local STARVED_SECONDS, CLAIM_SECONDS = 0.25, 0.1

local worker_records = Hash(WORKERS)

local function read_worker(id)
  local record = worker_records.get(id)
  return record and unpack_all(record) or {seq = 0, holding = 0, hungry_since = false, reaped = false}
end

-- A reaped worker's record stays, so that a call which it repeats on waking is still known for a repeat.
local function reap()
  for _, id in ipairs(call('ZRANGEBYSCORE', ALIVE, '-inf', now, 'LIMIT', 0, REAP_STEP)) do
    local worker = read_worker(id)
    take_back(id, 1)
    worker.holding, worker.reaped = 0, worker.seq > 0
    worker_records.set(id, pack(worker))
    call('ZREM', ALIVE, id)
  end
end

-- A worker leases in the call that ends its last leases, so where the hosts allow little, no other would ever find
-- one free. While another worker claims its share, this one keeps to its own.
local function allowance(worker, want)
  local claim = state.claim
  if not claim or claim.worker == request.worker or claim.ends < now then return want end
  return math.max(0, math.min(want, claim.share - worker.holding))
end

local function update_claim(worker, short, share)
  local claim = state.claim
  local free = not claim or claim.worker == request.worker or claim.ends < now
  local starved = short and state.queued > 0 and worker.holding < math.max(1, share)
  worker.hungry_since = starved and (worker.hungry_since or now)
  if free then
    state.claim = starved and now - worker.hungry_since >= STARVED_SECONDS and state.last_served ~= request.worker
      and {worker = request.worker, share = share, ends = now + CLAIM_SECONDS}
  end
end

-- Return whether the load is open.
local function open_load(name)
  if call('SISMEMBER', CLOSED, name) == 1 then return false end
  local record = call('HGET', LOADS, name)
  local loaders = record and unpack_all(record) or {}
  loaders[request.worker] = true
  state.open_loads = state.open_loads + call('HSET', LOADS, name, pack(loaders))
  revive()
  return true
end

local function close_load(name)
  call('SADD', CLOSED, name)
  state.open_loads, state.loaded = state.open_loads - call('HDEL', LOADS, name), true
end

local function save_shard()
  file_moved()
  save_hosts()
  seen.save()
  note_records.save()
  lease_records.save()
  worker_records.save()
  local samples = state.samples
  if now - samples[3] >= RATE_SECONDS then state.samples = {samples[3], samples[4], now, state.done} end
  call('SET', STATE, pack(state))
end
