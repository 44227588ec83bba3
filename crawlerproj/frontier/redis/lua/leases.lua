-- Giving leases, and ending them. A token starts with its worker's id and sequence number, so none is used twice.

-- How many stale copies and hosts that give nothing one script looks at.
local patience = 1000

local lease_records = Hash(LEASES)

local function read_lease(token)
  local record = lease_records.get(token)
  if record then
    local name, url, kind, version, gated, sent = unpack(unpack_all(record))
    local host = host_named(name)
    touch(host)
    return {token = token, host = host, url = url, kind = kind, version = version, gated = gated, sent = sent}
  end
end

-- Lease the host's next entry into `granted`, if it may give one now.
local function lease_from(host, granted)
  local place, due = place_of(host)
  touch(host)
  while patience > 0 and (place == IS_FRESH or place == IS_DUE and due <= now) do
    local kind, url = pop(host.name, host.queues[1])
    local wanted, superseded = take(host.name, kind, url)
    if wanted then
      if superseded then
        kind = {unpack(kind)}
        kind[MODE] = bor(kind[MODE], SUPERSEDED)
      end
      local token, gated = string.format('%s.%010x.%04x', request.worker, request.seq, #granted), gap_of(host) > 0
      lease_records.set(token, pack({host.name, url, kind, host.version, gated, false}))
      granted[#granted + 1] = {token, url, host.name, kind, host.version, gated, host.position}
      shorten(host, kind[LEVEL])
      host.started, host.gate, host.busy, host.turn = true, gated, host.busy + 1, now
      state.leases = state.leases + 1
      if kind[LEVEL] ~= ERRAND then
        host.position, state.queued, state.in_flight = host.position + 1, state.queued - 1, state.in_flight + 1
      end
      return true
    end
    patience = patience - 1
  end
  patience = patience - 1
  return false
end

local function lease_from_due(want, granted)
  while #granted < want and patience > 0 do
    local round = call('ZRANGEBYSCORE', DUE, '-inf', now, 'LIMIT', 0, want - #granted)
    if #round == 0 then return end
    host_records.prefetch(round)
    while #round > 0 do
      local again = {}
      for _, name in ipairs(round) do
        if #granted < want and lease_from(host_named(name), granted) then again[#again + 1] = name end
      end
      round = again
    end
    file_moved()
  end
end

local function lease_from_fresh(want, granted)
  if now < fresh_due() then return end
  while #granted < want and patience > 0 and state.fresh > 0 do
    local host = host_named(call('LPOP', FRESH) or lost())
    state.fresh, host.place = state.fresh - 1, NOWHERE
    while #granted < want and lease_from(host, granted) do end
  end
  file_moved()
end

local function report_sent(token)
  local lease = read_lease(token)
  if lease and not lease.sent then
    restart_delay(lease.host)
    if lease.gated then lease.host.gate = false end
    lease_records.set(token, pack({lease.host.name, lease.url, lease.kind, lease.version, lease.gated, true}))
  end
end

local function close_lease(lease)
  local host = lease.host
  lease_records.set(lease.token, false)
  host.busy, state.leases = host.busy - 1, state.leases - 1
  if lease.kind[LEVEL] ~= ERRAND then state.in_flight = state.in_flight - 1 end
  if lease.gated and not lease.sent then host.gate = false end
end

local function requeue(lease, push)
  local host, kind = lease.host, lease.kind
  kind[MODE] = bor(kind[MODE], REQUEUED)
  push(host.name, (queue_at(host, kind[LEVEL])), kind, lease.url)
  if kind[LEVEL] ~= ERRAND then host.position, state.queued = host.position - 1, state.queued + 1 end
end

local function await_note(lease, title, kind, url)
  local host, note = lease.host, note_index(lease.host.name)[title]
  if note and note[1] > lease.version or host.awaited and host.awaited[title] then return end
  host.awaited = host.awaited or {}
  host.awaited[title] = true
  enqueue(host.name, kind, url)
end

local function adjust_delay(host, scale, offset, low, high)
  host.delay = math.min(high, math.max(low, (host.delay or limits_of(host)[START_DELAY]) * scale + offset))
end

-- Return whether the lease was still held.
local function apply_result(token, outcome, sent, adjustment, pause, extra, tally, awaits)
  local lease = read_lease(token)
  if not lease then return false end
  local host, level = lease.host, lease.kind[LEVEL]
  close_lease(lease)
  if sent and not lease.sent then restart_delay(host) end
  if adjustment then adjust_delay(host, unpack(adjustment)) end
  if pause > 0 then host.pause = math.max(host.pause, now + pause) end
  if outcome == 'done' then
    count_pending(host, level, -1)
    if level ~= ERRAND then state.done = state.done + 1 end
    if tally ~= '' then state.tallies[tally] = (state.tallies[tally] or 0) + 1 end
  elseif outcome == 'again' then
    lease.kind[EXTRA] = extra
    requeue(lease, push_back)
  else
    requeue(lease, push_front)
    if awaits then await_note(lease, unpack(awaits)) end
  end
  return true
end

-- Put all of a worker's leases back in the order they were given. A request may just have gone out for any of them.
local function take_back(worker, losses)
  local tokens, prefix = {}, worker .. '.'
  for _, token in ipairs(call('HKEYS', LEASES)) do
    if sub(token, 1, #prefix) == prefix then tokens[#tokens + 1] = token end
  end
  table.sort(tokens)
  for i = #tokens, 1, -1 do
    local lease = read_lease(tokens[i])
    if lease then
      close_lease(lease)
      restart_delay(lease.host)
      lease.kind[LOSSES] = lease.kind[LOSSES] + losses
      requeue(lease, push_front)
    end
  end
end
