-- One numbered call of a worker to a shard. ARGV: the request as JSON, and the fingerprints of its entries.

local NONE = {}
local BUSY_SECONDS = 0.05

local function grant(worker, reply, share)
  state.ceiling = has_barrier and state.open_loads > 0 and 0 or request.ceiling or LAST
  local more_to_release, granted = release_waiting(), {}
  file_moved()
  local want = allowance(worker, request.want)
  lease_from_due(want, granted)
  lease_from_fresh(want, granted)
  worker.holding = worker.holding + #granted
  if #granted > 0 then reply.leases, state.last_served, state.served_at = granted, request.worker, now end
  if request.want > 0 or request.starved then
    update_claim(worker, request.starved or #granted < request.want, share)
  end
  -- During a claim on busy hosts, one side is about to free a host and the other should take it at once.
  reply.contested = state.claim and state.claim.ends >= now and now - state.served_at < BUSY_SECONDS
  reply.wait = (want == request.want or #granted < want) and (more_to_release and 0 or next_due())
end

local function apply(worker)
  local reply, company = {}, call('ZCARD', ALIVE)
  local share = math.floor(state.leases / company)
  if request.release then
    take_back(request.worker, 0)
    worker.holding = 0
  end
  purge_notes()
  if request.open then reply.opened = open_load(request.open) end
  for _, note in ipairs(request.notes or NONE) do write_note(unpack(note)) end
  if request.urls then reply.admitted = admit_entries() end
  for _, token in ipairs(request.retries or NONE) do retry(token) end
  for _, token in ipairs(request.sent or NONE) do report_sent(token) end
  if request.results then
    local tokens = {}
    for i, result in ipairs(request.results) do tokens[i] = result[1] end
    lease_records.prefetch(tokens)
    for _, result in ipairs(request.results) do
      if apply_result(unpack(result)) then worker.holding = worker.holding - 1 end
    end
  end
  if request.close then close_load(request.close) end
  if request.turns and not worker.reaped then worker.holding = worker.holding + give_turns(reply) end
  if request.want and not (worker.reaped or state.paused) then grant(worker, reply, share) end
  reply.progress, reply.company, reply.paused = progress(), company - 1, state.paused or nil
  return cjson.encode(reply)
end

reap()
local worker = read_worker(request.worker)
-- Redis has lost calls that it had answered, or this is a copy of an old call that nobody waits for.
if request.after > worker.seq or request.seq < worker.seq then
  if request.after > worker.seq then state.turned_back = now end
  save_shard()
  return {worker.seq}
end

call('ZADD', ALIVE, now + request.lease_seconds, request.worker)
local reply_field = request.worker .. ':reply'
if request.seq > worker.seq then
  worker_records.set(reply_field, apply(worker))
  -- Kept with the reply, since a repeat of this call must hear it too.
  worker.seq, worker.rewound = request.seq, false
end
worker.rewound, worker.reaped = worker.rewound or worker.reaped, false
worker_records.set(request.worker, pack(worker))
save_shard()
return {worker.seq, worker_records.get(reply_field), worker.rewound and 1 or 0}
