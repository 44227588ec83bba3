-- Entries meet the seen set. A replaced entry stays in its queue as a stale copy, which is dropped when it comes up.

local function mark_for(kind, fingerprint)
  local level, pinned = kind[LEVEL], band(kind[MODE], PINNED) > 0
  if level == CUT then return IS_CUT end
  if not pinned and level < UNUSUAL then return level end
  if not pinned and level == LAST then return QUEUED_LAST end
  seen_records.set(fingerprint, pack(level, pinned))
  return UNUSUAL
end

local function withdraw(name, mark, fingerprint)
  local level, pinned = waiting_level(mark, fingerprint)
  if mark == UNUSUAL then seen_records.set(fingerprint, false) end
  if level == CUT then
    state.cut = state.cut - 1
  elseif level and not pinned then
    local host = host_named(name)
    shorten(host, level)
    count_pending(host, level, -1)
    state.queued = state.queued - 1
  end
end

-- Half the cost of loading a list would be the seen set. But no key of an unknown host has been seen, unless it was
-- cut, and a short record can stand for its own key until it grows. Return whether the entry is new, or nil if that takes
-- the seen set.
local function admit_seed(name, kind, url)
  local record, level = host_records.get(name), kind[LEVEL]
  if hosts[name] or record and byte(record) == FULL_RECORD then return nil end
  if level >= 0 and level < UNUSUAL and kind[MODE] == 0 and kind[KEY] == '' then
    local unmarked = short_record(name, kind, url, false)
    if record == unmarked then return false end
    if not record and state.cut == 0 then
      add_short_record(name, level, unmarked)
      return true
    end
  end
  if record then host_named(name) end
end

local function admit(name, kind, url, number)
  if has_barrier then
    local is_new = admit_seed(name, kind, url)
    if is_new ~= nil then return is_new end
  end
  local level = kind[LEVEL]
  if level ~= PREREQUISITE and band(kind[MODE], FORCED) == 0 then
    local fingerprint = sub(ARGV[2], 8 * number - 7, 8 * number)
    local mark, field, place = seen.get(fingerprint)
    if mark then
      if not is_wanted(mark, fingerprint, level) then return false end
      withdraw(name, mark, fingerprint)
    end
    seen.put(has_barrier and mark_for(kind, fingerprint) or TAKEN, field, place)
  end
  if level ~= CUT then enqueue(name, kind, url) elseif has_barrier then state.cut = state.cut + 1 end
  return true
end

-- Return a '1' or a '0' for each of the request's entries.
local function admit_entries()
  local names, urls, kinds, kind_numbers = request.hosts, request.urls, request.kinds, request.kind_numbers
  local admitted = {}
  host_records.prefetch(names)
  for i = 1, #urls do
    admitted[i] = admit(names[i], kinds[kind_numbers[i]], urls[i], i) and '1' or '0'
  end
  return table.concat(admitted)
end

-- Take the key of an entry that has come up. Return whether to lease the entry, and whether it was superseded.
local function take(name, kind, url)
  local level, mode = kind[LEVEL], kind[MODE]
  if level == PREREQUISITE or band(mode, FORCED + REQUEUED) > 0 or not has_barrier then return true, false end
  local fingerprint = fingerprint_of(name, kind[KEY] ~= '' and kind[KEY] or url)
  local mark, field, place = seen.get(fingerprint)
  if waiting_level(mark or lost(), fingerprint) ~= level then return band(mode, PINNED) > 0, true end
  if mark == UNUSUAL then seen_records.set(fingerprint, false) end
  seen.put(level == LAST and TAKEN_LAST or TAKEN, field, place)
  return true, false
end
