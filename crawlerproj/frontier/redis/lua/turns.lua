-- Turns: leases for requests that wait inside a worker, and so are in no queue.

-- While a worker is refused a turn, the host's queue waits, or a worker that ends one lease and takes the next in one
-- call would keep the host for itself. This lapses unless the worker keeps asking.
local RESERVED_SECONDS = 0.1

local function give_turns(reply)
  local granted = {}
  for name, count in pairs(request.turns) do
    local host = host_named(name)
    while count > 0 and has_room(host) and rested_at(host) <= now do
      start_lease(host, nil, '', {PREREQUISITE, 0, 0, 0, false, '', '', 0}, granted)
      count = count - 1
    end
    if count > 0 then
      host.turn = now + RESERVED_SECONDS
      if has_room(host) then reply.turn_wait = math.min(reply.turn_wait or math.huge, rested_at(host) - now) end
    end
    touch(host)
  end
  if #granted > 0 then reply.turns = granted end
  return #granted
end
