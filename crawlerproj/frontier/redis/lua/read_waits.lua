-- Returns, for the hosts and slots that are due last: the name, the seconds left, whether it is paused, and its gap.

local waits = {}
for i, name in ipairs(call('ZREVRANGEBYSCORE', DUE, '+inf', now, 'LIMIT', 0, request.count)) do
  local host = host_named(name)
  waits[i] = cjson.encode({name, host.rank - now, host.pause >= host.rank, gap_of(host)})
end
return waits
