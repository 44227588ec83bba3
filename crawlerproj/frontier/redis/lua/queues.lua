-- First-in, first-out queues of URLs, one for each level of each host, packed into chunks.
--
-- A chunk is a run of MessagePack values. An array is a context: an origin, and all else that the entries after it
-- have in common, such as their referrer. A string is one entry: its URL without that origin.
--
-- A "kind" is an entry without its URL and host: an array with the fields below. A context is a kind with the origin
-- in place of the level.

local LEVEL, DEPTH, FLAGS, MODE, REFERRER, EXTRA, KEY, LOSSES = 1, 2, 3, 4, 5, 6, 7, 8
-- A bit of MODE beside those of wire.py.
local SHORT_REFERRER = 2 * REQUEUED
local band, bor = bit.band, bit.bor

-- With Redis's own header, a full chunk just fits an allocation of 2 KiB.
local CHUNK_BYTES = 2040
local SCHEMES = {'https://', 'http://'}

local chunks = Hash(CHUNKS)

local function new_queue(level)
  -- `live` leaves out stale copies. `offset` and `context` are where the first chunk's next entry and its context are.
  return {level = level, live = 0, first = 0, last = 0, offset = 0, context = 0}
end

local function chunk_field(host, queue, number)
  return struct.pack('<i4I4', queue.level, number) .. host
end

local function origin_of(url)
  return string.match(url, '^https?://[^/]*') or ''
end

local function pack_context(host, kind, origin)
  local mode, referrer, code = kind[MODE], kind[REFERRER], origin
  if origin == SCHEMES[1] .. host then code = 1 elseif origin == SCHEMES[2] .. host then code = 2 end
  if referrer and sub(referrer, 1, #origin) == origin then
    mode, referrer = mode + SHORT_REFERRER, sub(referrer, #origin + 1)
  end
  if kind[EXTRA] == '' and kind[KEY] == '' and kind[LOSSES] == 0 then
    return pack({code, kind[DEPTH], kind[FLAGS], mode, referrer})
  end
  return pack({code, kind[DEPTH], kind[FLAGS], mode, referrer, kind[EXTRA], kind[KEY], kind[LOSSES]})
end

-- Turn a context into a kind, and return that and the origin.
local function read_context(host, level, kind)
  local origin = kind[LEVEL]
  if SCHEMES[origin] then origin = SCHEMES[origin] .. host end
  if kind[MODE] >= SHORT_REFERRER then
    kind[MODE], kind[REFERRER] = kind[MODE] - SHORT_REFERRER, origin .. kind[REFERRER]
  end
  kind[LEVEL], kind[EXTRA], kind[KEY], kind[LOSSES] = level, kind[EXTRA] or '', kind[KEY] or '', kind[LOSSES] or 0
  return kind, origin
end

local function pack_entry(host, kind, url)
  local origin = origin_of(url)
  return pack_context(host, kind, origin) .. pack(sub(url, #origin + 1))
end

-- The last chunks that are being added to, in pieces: joining them for each entry would copy the chunk each time.
local tails = {}

local function seal_tails()
  if next(tails) then
    for _, tail in pairs(tails) do chunks.set(tail.field, table.concat(tail)) end
    tails = {}
  end
end

local function push_back(host, queue, kind, url)
  local tail = tails[queue]
  if not tail then
    local field = chunk_field(host, queue, queue.last)
    local chunk = queue.live > 0 and (chunks.get(field) or lost()) or ''
    tail = {chunk, field = field, size = #chunk}
    tails[queue] = tail
  end
  local origin = origin_of(url)
  local path, context = pack(sub(url, #origin + 1)), ''
  if kind ~= tail.kind or origin ~= tail.origin then
    context = pack_context(host, kind, origin)
    tail.kind, tail.origin, tail.context = kind, origin, context
  end
  if tail.size > 0 and tail.size + #context + #path > CHUNK_BYTES then
    chunks.set(tail.field, table.concat(tail))
    queue.last, context = queue.last + 1, tail.context
    tail = {field = chunk_field(host, queue, queue.last), size = 0, kind = kind, origin = origin, context = context}
    tails[queue] = tail
  end
  tail[#tail + 1], tail.size = context .. path, tail.size + #context + #path
  queue.live = queue.live + 1
end

local function push_front(host, queue, kind, url)
  seal_tails()
  local field = chunk_field(host, queue, queue.first)
  local rest = queue.live > 0 and (chunks.get(field) or lost()) or ''
  if queue.offset > 0 then
    local has_context = type(select(2, unpack_one(rest, queue.offset))) == 'table'
    local context = has_context and '' or sub(rest, queue.context + 1, (unpack_one(rest, queue.context)))
    rest = context .. sub(rest, queue.offset + 1)
  end
  chunks.set(field, pack_entry(host, kind, url) .. rest)
  queue.live, queue.offset, queue.context, queue.kind = queue.live + 1, 0, 0, nil
end

-- Take the first entry, stale or not, and return its kind and URL. The caller keeps `live`.
local function pop(host, queue)
  seal_tails()
  local field = chunk_field(host, queue, queue.first)
  local chunk = chunks.get(field) or lost()
  local offset, value = unpack_one(chunk, queue.offset)
  if type(value) == 'table' then
    queue.context = queue.offset
    queue.kind, queue.origin = read_context(host, queue.level, value)
    offset, value = unpack_one(chunk, offset)
  elseif not queue.kind then
    queue.kind, queue.origin = read_context(host, queue.level, select(2, unpack_one(chunk, queue.context)))
  end
  if offset < 0 then
    chunks.set(field, false)
    queue.first, offset = queue.first + 1, 0
  end
  queue.offset = offset
  return queue.kind, queue.origin .. value
end

-- Delete what is left of a queue that has only stale copies.
local function discard(host, queue)
  seal_tails()
  for number = queue.first, queue.last do chunks.set(chunk_field(host, queue, number), false) end
end
