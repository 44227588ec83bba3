-- An operator's change: `paused` for the shard, or a `control` for a `host`. Returns 1 if that host has had an entry.

local host = request.host and host_named(request.host)
if host then
  local control = request.control or nil
  host.control, host.blocked = control, control and control.is_blocked
  if control then call('HSET', CONTROLS, host.name, cjson.encode(control)) else call('HDEL', CONTROLS, host.name) end
  -- Its slot may be paused. The name that stays in that line is passed over.
  if host.blocked and host.place == IN_LINE then host.place = NOWHERE end
  touch(host)
else
  state.paused = request.paused
end
save_shard()
return host and host.counted and 1 or 0
