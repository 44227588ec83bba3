-- Files each host that has work where it will be found when it may give a lease, and not before:
--
--   DUE     has had a lease; by the time of its next one
--   FRESH   has had none; in order of arrival
--   HELD    waits for a load to close, or for the whole crawl to reach its level; by level
--   PARKED  waits for its site to reach its level; by site and level
--   IN_LINE is due, and waits in its slot's queue; the slot is filed as DUE
--
-- A host that waits for one of its own leases or for a note is filed nowhere, since that event touches it.

-- How many held or parked hosts one script sets free.
local RELEASE_STEP = 250

-- A loader has no limits. It files hosts too early at worst, and whoever comes to lease files them again.
local limits = request.limits or {{0, 0, math.huge}, {}, 0}
local default_limits, limits_by_host, jitter = limits[1], limits[2], limits[3]
local MIN_DELAY, START_DELAY, CONCURRENCY = 1, 2, 3
local ONE_AT_A_TIME = {0, 0, 1}

local function limits_of(host)
  return limits_by_host[host.name] or sub(host.name, 1, 1) == LOCK and ONE_AT_A_TIME or default_limits
end

local function gap_of(host)
  local own, fixed = limits_of(host), host.control and host.control.delay
  local gap = math.max(host.floor, fixed or own[MIN_DELAY], fixed or host.delay or own[START_DELAY])
  -- Kept for commands, which know no limits.
  host.gap = gap >= NO_GAP and not host.blocked and gap or 0
  return host.gap
end

local function restart_delay(host)
  -- The low digits of the clock are random enough for jitter, once each draw is stirred.
  state.dice = (state.dice * 16807 + math.floor(now % 1 * 1e6)) % 2147483647
  host.last, host.jitter = now, state.dice % 1024 / 1024
end

local function has_room(host)
  local concurrency = host.control and host.control.concurrency or limits_of(host)[CONCURRENCY]
  return not host.unsent and (host.busy < concurrency or host.blocked)
end

local function rested_at(host)
  if host.blocked then return 0 end
  local gap = gap_of(host)
  local due = gap > 0 and math.max(host.last, state.turned_back) + gap * (1 + jitter * host.jitter) + MARGIN or 0
  return math.max(due, host.pause)
end

-- Return where the host belongs, and its time or level there.
local function place_of(host)
  local level = host.queues[1] and host.queues[1].level
  if not (level and has_room(host)) then return NOWHERE, 0 end
  if level ~= PREREQUISITE and host.awaited and not host.blocked then return NOWHERE, 0 end
  if level ~= PREREQUISITE and has_barrier then
    if level > host_named(host.site).low then return host.site == WHOLE_CRAWL and IS_HELD or IS_PARKED, level end
    if level > state.ceiling then return IS_HELD, level end
  end
  if not host.started then return IS_FRESH, 0 end
  -- With `turn`, hosts that have no delay go round instead of the first taking everything.
  return IS_DUE, math.max(rested_at(host), host.turn)
end

local function parked_prefix(site, level)
  return site .. '\0' .. string.format('%07d', level)
end

local function unfile(host)
  if host.place == IS_DUE then
    call('ZREM', DUE, host.name)
  elseif host.place == IS_HELD then
    state.held = state.held - call('ZREM', HELD, host.name)
  elseif host.place == IS_PARKED then
    local site = host_named(host.site)
    site.parked = site.parked - call('ZREM', PARKED, parked_prefix(host.site, host.rank) .. host.name)
  end
end

local function file(host)
  -- A list has no cheap removal, so a host stays in one until its turn.
  if host.place == IS_FRESH or host.place == IN_LINE then return end
  local place, rank = place_of(host)
  if place == host.place and rank == host.rank then return end
  if place ~= IS_DUE or host.place ~= IS_DUE then unfile(host) end
  host.place, host.rank = place, rank
  if place == IS_DUE then
    call('ZADD', DUE, rank, host.name)
  elseif place == IS_FRESH then
    new_fresh[#new_fresh + 1] = host.name
  elseif place == IS_HELD then
    state.held = state.held + call('ZADD', HELD, rank, host.name)
  elseif place == IS_PARKED then
    local site = host_named(host.site)
    site.parked = site.parked + call('ZADD', PARKED, 0, parked_prefix(host.site, rank) .. host.name)
  end
end

local function file_moved()
  for i = 1, #moved do file(moved[i]) end
  call_in_slices('RPUSH', FRESH, new_fresh)
  state.fresh = state.fresh + #new_fresh
  moved, has_moved, new_fresh = {}, {}, {}
end

-- Set free some of the hosts whose level has been reached. Return whether more may be waiting.
local function release_waiting()
  local room = RELEASE_STEP
  if state.held > 0 then
    local names = call('ZRANGEBYSCORE', HELD, '-inf', math.min(state.ceiling, state.low), 'LIMIT', 0, room)
    for _, name in ipairs(names) do file(host_named(name)) end
    room = room - #names
  end
  while room > 0 and state.thawing > 0 do
    local site = host_named(call('SRANDMEMBER', THAWING) or lost())
    local beyond = parked_prefix(site.name, site.low + 1)
    local members = call('ZRANGEBYLEX', PARKED, '[' .. parked_prefix(site.name, 0), '(' .. beyond, 'LIMIT', 0, room)
    for _, member in ipairs(members) do file(host_named(sub(member, #beyond + 1))) end
    if #members < room then state.thawing = state.thawing - call('SREM', THAWING, site.name) end
    room = room - math.max(1, #members)
  end
  return room == 0
end

-- A host that seems fresh may have had a request among the writes that Redis lost.
local function fresh_due()
  return state.turned_back + math.max(default_limits[MIN_DELAY], default_limits[START_DELAY]) + MARGIN
end

-- Return the seconds until some host may give a lease, or false if that takes an event.
local function next_due()
  local due = state.fresh > 0 and fresh_due() or math.huge
  if due > now then due = math.min(due, call('ZRANGE', DUE, 0, 0, 'WITHSCORES')[2] or math.huge) end
  return due < math.huge and math.max(0, due - now)
end
