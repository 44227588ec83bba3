-- Returns the version of a host's notes, then the name, value and seconds left of each that is newer than `since`.

local host, found = host_named(request.host), {}
for title, note in pairs(note_index(host.name)) do
  if note[1] > request.since and note[2] > now then found[#found + 1] = {note[1], title, note[2] - now} end
end
table.sort(found, function(a, b) return a[1] < b[1] end)
local reply = {host.version}
for i, note in ipairs(found) do
  reply[i + 1] = {note[2], note_records.get(note_field(host.name, note[1])), tostring(note[3])}
end
return reply
