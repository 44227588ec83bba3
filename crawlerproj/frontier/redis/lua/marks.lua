-- What the seen set says of each key.

-- A mark below UNUSUAL is the level at which the key is queued. The level of one that is deeper, or pinned, is in a
-- field of its own.
local UNUSUAL, QUEUED_LAST, IS_CUT, TAKEN_LAST, TAKEN = 251, 252, 253, 254, 255

local seen_records = Hash(SEEN)
local seen = FingerprintMap(seen_records)

-- The same as entry_fingerprints() in wire.py. Hashing again on the way out saves 8 bytes for each queued entry.
local function fingerprint_of(host, key)
  local hex = redis.sha1hex(host .. '\0' .. key)
  return struct.pack('>I4I4', tonumber(sub(hex, 1, 8), 16), tonumber(sub(hex, 9, 16), 16))
end

-- Return the level at which a key is queued or cut, if it is, and whether it is pinned.
local function waiting_level(mark, fingerprint)
  if mark < UNUSUAL then return mark, false end
  if mark == UNUSUAL then return unpack_all(seen_records.get(fingerprint) or lost()) end
  return mark == QUEUED_LAST and LAST or mark == IS_CUT and CUT or nil, false
end

local function is_wanted(mark, fingerprint, level)
  if not mark then return true end
  if mark == TAKEN_LAST then return level < LAST end
  return level < (waiting_level(mark, fingerprint) or PREREQUISITE)
end
