-- Giving leases, and ending them. A token starts with its worker's id and sequence number, so none is used twice.

-- How many stale copies and hosts that give nothing one script looks at.
local steps_left = 1000

local lease_records = Hash(LEASES)

local function read_lease(token)
  local record = lease_records.get(token)
  if record then
    local name, url, kind, version, has_delay, sent, slot, released = unpack(unpack_all(record))
    local limiters = {host_named(name), slot and host_named(slot) or nil}
    for _, limiter in ipairs(limiters) do touch(limiter) end
    return {
      token = token, host = limiters[1], limiters = limiters, url = url, kind = kind, version = version, has_delay = has_delay,
      sent = sent, slot = slot or false, released = released or false,
    }
  end
end

local function write_lease(lease)
  local l = lease
  lease_records.set(l.token, pack({l.host.name, l.url, l.kind, l.version, l.has_delay, l.sent, l.slot, l.released}))
end

local function is_turn(lease)
  return lease.url == '' and lease.kind[LEVEL] == PREREQUISITE
end

local given = 0

local function start_lease(host, slot, url, kind, granted)
  local token, slot_name = string.format('%s.%010x.%04x', request.worker, request.seq, given), slot and slot.name or false
  local has_delay = gap_of(host) > 0 or slot ~= nil and gap_of(slot) > 0
  lease_records.set(token, pack({host.name, url, kind, host.version, has_delay, false, slot_name}))
  granted[#granted + 1] = {
    token, url, host.name, kind, host.version, has_delay, host.position, slot_name or '', host.blocked or false,
  }
  for _, limiter in ipairs({host, slot}) do
    limiter.started, limiter.unsent, limiter.busy, limiter.turn = true, has_delay, limiter.busy + 1, now
  end
  given, state.leases = given + 1, state.leases + 1
end

local function is_due(host)
  local place, due = place_of(host)
  touch(host)
  return place == IS_FRESH or place == IS_DUE and due <= now
end

-- Lease the host's next entry into `granted`, if it may give one now.
local function lease_entry(host, granted, slot)
  local may_give = is_due(host)
  while steps_left > 0 and may_give do
    local kind, url = pop(host.name, host.queues[1])
    local wanted, superseded = take(host.name, kind, url)
    if wanted then
      if superseded then
        kind = {unpack(kind)}
        kind[MODE] = bor(kind[MODE], SUPERSEDED)
      end
      start_lease(host, slot, url, kind, granted)
      shorten(host, kind[LEVEL])
      if kind[LEVEL] ~= PREREQUISITE then
        host.position, state.queued, state.in_flight = host.position + 1, state.queued - 1, state.in_flight + 1
      end
      return true
    end
    steps_left = steps_left - 1
  end
  steps_left = steps_left - 1
  return false
end

local function join_line(host)
  local slot = host_named(host.slot)
  unfile(host)
  push_back(slot.name, (queue_at(slot, PREREQUISITE)), {PREREQUISITE, 0, 0, 0, false, '', '', 0}, host.name)
  host.place, slot.started = IN_LINE, true
  touch(slot)
end

-- Give a host or a slot its turn. Return whether that gave a lease.
local function lease_from(limiter, granted)
  local is_slot = sub(limiter.name, 1, 1) == SLOT
  if not (is_slot or limiter.slot) or limiter.blocked then return lease_entry(limiter, granted) end
  local has_turn = limiter.place ~= IN_LINE and is_due(limiter)
  if not (has_turn and is_slot) then
    if has_turn then join_line(limiter) end
    steps_left = steps_left - 1
    return false
  end
  local host = host_named(select(2, pop(limiter.name, limiter.queues[1])))
  shorten(limiter, PREREQUISITE)
  if host.place ~= IN_LINE then return false end
  host.place = NOWHERE
  -- Its slot may have changed while it waited.
  if host.slot == limiter.name then return lease_entry(host, granted, limiter) end
  touch(host)
  return false
end

local function lease_from_due(want, granted)
  while #granted < want and steps_left > 0 do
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
  while #granted < want and steps_left > 0 and state.fresh > 0 do
    local host = host_named(call('LPOP', FRESH) or lost())
    state.fresh, host.place = state.fresh - 1, NOWHERE
    while #granted < want and lease_from(host, granted) do end
  end
  file_moved()
end

local function report_sent(token)
  local lease = read_lease(token)
  if lease and not lease.sent then
    for _, limiter in ipairs(lease.limiters) do
      restart_delay(limiter)
      if lease.has_delay then limiter.unsent = false end
    end
    lease.sent = true
    write_lease(lease)
  end
end

local function free_host(lease, restarts_delay)
  if lease.released then return end
  for _, limiter in ipairs(lease.limiters) do
    limiter.busy = limiter.busy - 1
    if lease.has_delay and not lease.sent then limiter.unsent = false end
    if restarts_delay then restart_delay(limiter) end
  end
  lease.released = true
end

local function close_lease(lease)
  lease_records.set(lease.token, false)
  state.leases = state.leases - 1
  if lease.kind[LEVEL] ~= PREREQUISITE then state.in_flight = state.in_flight - 1 end
end

local function requeue(lease, push)
  local host, kind = lease.host, lease.kind
  kind[MODE] = bor(kind[MODE], REQUEUED)
  push(host.name, (queue_at(host, kind[LEVEL])), kind, lease.url)
  if kind[LEVEL] ~= PREREQUISITE then host.position, state.queued = host.position - 1, state.queued + 1 end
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

local function count_tally(tally, change)
  local count = (state.tallies[tally] or 0) + change
  if tally ~= '' then state.tallies[tally] = count > 0 and count or nil end
end

local function retry(token)
  local record = call('HGET', FAILURES, token)
  if not record then return end
  local url, name, kind, tally = unpack(cjson.decode(record))
  call('HDEL', FAILURES, token)
  kind[MODE], kind[LOSSES] = bor(kind[MODE], FORCED + REQUEUED), 0
  local host = host_named(name)
  enqueue(name, kind, url)
  host.position, state.done = host.position - 1, state.done - 1
  count_tally(tally, -1)
end

-- Return whether this ended a lease that was still held.
local function apply_result(token, outcome, sent, adjustment, pause, extra, tally, awaits, slot, slot_pause)
  local lease = read_lease(token)
  if not lease then return false end
  local host, level = lease.host, lease.kind[LEVEL]
  free_host(lease, sent and not lease.sent)
  if adjustment then
    for _, limiter in ipairs(lease.limiters) do adjust_delay(limiter, unpack(adjustment)) end
  end
  if slot then host.slot = slot ~= '' and slot end
  for i, limiter in ipairs(lease.limiters) do
    local seconds = i == 1 and pause or slot_pause
    if seconds > 0 then limiter.pause = math.max(limiter.pause, now + seconds) end
  end
  if outcome == 'released' then
    write_lease(lease)
    return false
  end
  close_lease(lease)
  if is_turn(lease) then return true end
  if outcome == 'failed' then
    lease.kind[EXTRA] = extra
    call('HSET', FAILURES, token, cjson.encode({lease.url, host.name, lease.kind, tally}))
  end
  if outcome == 'done' or outcome == 'failed' then
    count_pending(host, level, -1)
    if level ~= PREREQUISITE then state.done = state.done + 1 end
    count_tally(tally, 1)
  elseif outcome == 'again' then
    lease.kind[EXTRA] = extra
    requeue(lease, push_back)
  else
    if extra ~= '' then lease.kind[EXTRA] = extra end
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
      free_host(lease, true)
      close_lease(lease)
      lease.kind[LOSSES] = lease.kind[LOSSES] + losses
      if not is_turn(lease) then requeue(lease, push_front) end
    end
  end
end
