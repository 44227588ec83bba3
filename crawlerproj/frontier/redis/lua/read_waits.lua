-- Returns the fields of a Wait for each of the `longest` hosts and slots that are due last, or for the hosts among
-- which the largest `backlogs` are.

-- How many hosts are taken from each place where small backlogs can be. With that, any crawl is read in bounded time.
local SAMPLE = math.max(200, request.backlogs or 0)

local function held_by(host)
  local level = host.queues[1] and host.queues[1].level or PREREQUISITE
  if host.blocked then return 'block' end
  if host.awaited then return 'prerequisite' end
  local is_held = has_barrier and level ~= PREREQUISITE and level > math.min(host_named(host.site).low, state.ceiling)
  return is_held and 'barrier' or cjson.null
end

local function wait_of(host)
  local limiter = host.place == IN_LINE and host.slot and host_named(host.slot) or host
  local due = math.max(limiter.pause, limiter.place == IS_DUE and limiter.rank or 0, now)
  return cjson.encode({
    host.name, due - now, due > now and limiter.pause >= due, limiter.gap, limiter.floor, backlog_of(host), host.busy,
    held_by(host), limiter ~= host and limiter.name or '',
  })
end

local function candidates()
  local names, last = {}, SAMPLE - 1
  local function add(found, step, name_in)
    for i = 1, #found, step or 1 do names[name_in and name_in(found[i]) or found[i]] = true end
  end
  add(call('ZREVRANGE', BACKLOGS, 0, SAMPLE + 1000))
  add(call('ZRANGE', DUE, 0, last))
  add(call('ZREVRANGE', DUE, 0, last))
  add(call('LRANGE', FRESH, 0, last))
  add(call('ZRANGE', HELD, 0, last))
  add(call('ZRANGE', PARKED, 0, last), 1, function(member) return string.match(member, '%z%d%d%d%d%d%d%d(.*)') end)
  add(call('HSCAN', LEASES, 0, 'COUNT', SAMPLE)[2], 2, function(token) return unpack_all(call('HGET', LEASES, token))[1] end)
  add(call('HSCAN', HOSTS, 0, 'COUNT', 1000)[2], 2)
  return names
end

local waits = {}
if request.longest then
  for i, name in ipairs(call('ZREVRANGEBYSCORE', DUE, '+inf', now, 'LIMIT', 0, request.longest)) do
    waits[i] = wait_of(host_named(name))
  end
  return waits
end
for name in pairs(candidates()) do
  local host, sign = host_named(name), sub(name, 1, 1)
  if sign ~= SLOT and sign ~= LOCK and (host.queues[1] or host.busy > 0) then waits[#waits + 1] = wait_of(host) end
end
return waits
