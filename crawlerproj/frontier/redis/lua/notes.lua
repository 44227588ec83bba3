-- Each host has an index of its notes, from name to version and expiry. Their values are fields of their own, so
-- that a new cookie does not rewrite a robots.txt.

local PURGE_STEP = 100

local note_records = Hash(NOTES)

local function note_index(name)
  local record = note_records.get(name)
  return record and unpack_all(record) or {}
end

local function note_field(name, version)
  return name .. '\0' .. version
end

local function save_note_index(name, index)
  local first = math.huge
  for _, note in pairs(index) do first = math.min(first, note[2]) end
  note_records.set(name, next(index) and pack(index) or false)
  if next(index) then call('ZADD', EXPIRIES, first, name) else call('ZREM', EXPIRIES, name) end
end

local function write_note(name, title, value, ttl, floor)
  local host, index = host_named(name), note_index(name)
  if index[title] then note_records.set(note_field(name, index[title][1]), false) end
  host.version, host.floor = host.version + 1, math.max(host.floor, floor)
  index[title] = {host.version, now + math.min(ttl, NOTE_SECONDS_MAX)}
  note_records.set(note_field(name, host.version), value)
  save_note_index(name, index)
  if host.awaited then
    host.awaited[title] = nil
    if not next(host.awaited) then host.awaited = false end
  end
  touch(host)
end

-- An expired note is kept for one more lease time, since a result may yet ask whether it was written.
local function purge_notes()
  if now < state.next_purge then return end
  local cutoff = now - request.lease_seconds
  local names = call('ZRANGEBYSCORE', EXPIRIES, '-inf', cutoff, 'LIMIT', 0, PURGE_STEP)
  for _, name in ipairs(names) do
    local index = note_index(name)
    for title, note in pairs(index) do
      if note[2] <= cutoff then
        note_records.set(note_field(name, note[1]), false)
        index[title] = nil
      end
    end
    save_note_index(name, index)
  end
  if #names < PURGE_STEP then state.next_purge = now + math.min(1, request.lease_seconds) end
end
