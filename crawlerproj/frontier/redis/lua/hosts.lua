-- Each host's record: its queues and its limiter. The record named for a site, which is the hosts behind one barrier,
-- also counts what that site has queued or leased at each level. A slot has a record too, and its queue holds the
-- names of the hosts that wait for their turn in it.

-- Where a host that has work is filed: see schedule.lua.
local NOWHERE, IS_DUE, IS_FRESH, IS_HELD, IS_PARKED, IN_LINE = 0, 1, 2, 3, 4, 5
local WHOLE_CRAWL = ''

local host_records, hosts = Hash(HOSTS), {}
-- Hosts that have changed since they were filed, in order and as a set.
local moved, has_moved = {}, {}
local new_fresh = {}

local function touch(host)
  if not has_moved[host] then moved[#moved + 1], has_moved[host] = host, true end
end

local function site_name_of(name)
  if state.barrier == 'crawl' then return WHOLE_CRAWL end
  return request.sites and request.sites[name] or name
end

local function new_host(name)
  return {
    name = name, site = false, place = NOWHERE, rank = 0, counted = false, started = false, position = 0, busy = 0,
    unsent = false, last = 0, jitter = 0, turn = 0, pause = 0, delay = false, floor = 0, version = 0, awaited = false,
    queues = {}, levels = {}, low = CUT, parked = 0, slot = false, gap = 0, ranked = 0,
  }
end

-- A survey has millions of hosts that wait with one entry each. Such a host has a short record: only that entry, after its
-- level, its site and whether the seen set has its mark yet. It grows into a full record when it is next read.
local FULL_RECORD = 0xdc -- MessagePack's first byte for an array of 16 values or more
local bare_records = {[true] = {}, [false] = {}}

local function short_record(name, kind, url, marked)
  local site = site_name_of(name)
  -- Bare domains of one kind differ only in their names, which their records leave out.
  local bare = not kind[REFERRER] and (site == name or site == WHOLE_CRAWL) and url == 'https://' .. name .. '/'
  local record = bare and bare_records[marked][kind]
  if not record then
    record = pack(kind[LEVEL], site ~= name and site, marked) .. pack_entry(name, kind, url)
    if bare then bare_records[marked][kind] = record end
  end
  return record
end

local function expand(host, record)
  local offset, level, site, marked = cmsgpack.unpack_limit(record, 3)
  local queue = new_queue(level)
  chunks.set(chunk_field(host.name, queue, 0), sub(record, offset + 1))
  queue.live, host.queues[1], host.site, host.place, host.counted = 1, queue, site or host.name, IS_FRESH, true
  if host.site == host.name then host.levels[level], host.low = 1, level end
  if not marked then
    local _, context, path = cmsgpack.unpack_limit(record, 2, offset)
    local _, origin = read_context(host.name, level, context)
    seen.put(level, select(2, seen.get(fingerprint_of(host.name, origin .. path))))
  end
end

local function read_host(h, fields)
  local queues
  h.counted, h.site, h.place, h.rank, h.started, h.position, h.busy, h.unsent, h.last, h.jitter, h.turn, h.pause,
    h.delay, h.floor, h.version, h.awaited, h.levels, h.low, h.parked, queues = unpack(fields)
  -- Format 1 has none of these.
  h.slot, h.gap, h.ranked, h.control = fields[21] or false, fields[22] or 0, fields[23] or 0, fields[24]
  h.blocked = h.control and h.control.is_blocked
  if h.site == true then h.site = h.name end
  for i, q in ipairs(queues) do
    h.queues[i] = {level = q[1], live = q[2], first = q[3], last = q[4], offset = q[5], context = q[6]}
  end
end

local function pack_host(h)
  local queues = {}
  for i, q in ipairs(h.queues) do queues[i] = {q.level, q.live, q.first, q.last, q.offset, q.context} end
  return pack({
    h.counted, h.site == h.name or h.site, h.place, h.rank, h.started, h.position, h.busy, h.unsent, h.last, h.jitter,
    h.turn, h.pause, h.delay, h.floor, h.version, h.awaited, h.levels, h.low, h.parked, queues, h.slot,
    queues[1] and h.gap or 0, h.ranked, h.control,
  })
end

local function host_named(name)
  local host = hosts[name]
  if not host then
    host = new_host(name)
    local record = host_records.get(name)
    if record then
      if byte(record) == FULL_RECORD then read_host(host, unpack_all(record)) else expand(host, record) end
    end
    hosts[name] = host
  end
  return host
end

-- Return the host's queue for a level, which is made if need be, and its index.
local function queue_at(host, level)
  local queues, index = host.queues, 1
  while queues[index] and queues[index].level < level do index = index + 1 end
  if not queues[index] or queues[index].level ~= level then table.insert(queues, index, new_queue(level)) end
  return queues[index], index
end

-- One entry has left a queue, by a lease or by going stale.
local function shorten(host, level)
  local queue, index = queue_at(host, level)
  queue.live = queue.live - 1
  if queue.live == 0 then
    discard(host.name, queue)
    table.remove(host.queues, index)
  end
  touch(host)
end

-- Entries are pending from when they are queued until they are done.
local function count_in_shard(level, change)
  if change > 0 and (state.pending == 0 or level <= 0 and state.early == 0) then revive() end
  state.pending = state.pending + change
  if level <= 0 then state.early = state.early + change end
end

local function count_in_site(name, level, change)
  local site = host_named(name)
  local count = (site.levels[level] or 0) + change
  site.levels[level] = count > 0 and count or nil
  if level < site.low then
    site.low = level
    if name == WHOLE_CRAWL then revive() end
  elseif count == 0 and level == site.low then
    site.low = CUT
    for other in pairs(site.levels) do site.low = math.min(site.low, other) end
    if site.parked > 0 then state.thawing = state.thawing + call('SADD', THAWING, name) end
  end
  if name == WHOLE_CRAWL then state.low = site.low end
end

local function count_pending(host, level, change)
  count_in_shard(level, change)
  if level ~= PREREQUISITE and has_barrier then count_in_site(host.site, level, change) end
end

local function add_short_record(name, level, record)
  local site = site_name_of(name)
  host_records.set(name, record)
  new_fresh[#new_fresh + 1] = name
  state.queued, state.hosts = state.queued + 1, state.hosts + 1
  count_in_shard(level, 1)
  if site ~= name then count_in_site(site, level, 1) end
end

local function enqueue(name, kind, url)
  local level = kind[LEVEL]
  if level ~= PREREQUISITE then
    if not (hosts[name] or host_records.get(name)) then
      return add_short_record(name, level, short_record(name, kind, url, true))
    end
    state.queued = state.queued + 1
  end
  local host = host_named(name)
  host.site = host.site or site_name_of(name)
  if not host.counted then host.counted, state.hosts = true, state.hosts + 1 end
  push_back(name, (queue_at(host, level)), kind, url)
  count_pending(host, level, 1)
  touch(host)
end

local function backlog_of(host)
  local queues, count = host.queues, 0
  for i = 1, #queues do
    if queues[i].level ~= PREREQUISITE then count = count + queues[i].live end
  end
  return count
end

-- BACKLOGS ranks hosts by their backlog, but hears only when that has doubled or halved. It leaves out the small ones,
-- of which a survey has millions.
local LEAST_RANKED = 4

local function rank_backlog(host)
  local backlog = backlog_of(host)
  if backlog < LEAST_RANKED then
    if host.ranked > 0 then call('ZREM', BACKLOGS, host.name) end
    host.ranked = 0
  elseif backlog >= 2 * host.ranked or 2 * backlog <= host.ranked then
    host.ranked = backlog
    call('ZADD', BACKLOGS, backlog, host.name)
  end
end

local function save_hosts()
  seal_tails()
  for name, host in pairs(hosts) do
    rank_backlog(host)
    host_records.set(name, pack_host(host))
  end
  host_records.save()
  chunks.save()
end
