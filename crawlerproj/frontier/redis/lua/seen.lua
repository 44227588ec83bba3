-- A map from 8-byte fingerprints to one byte each, at about 10 bytes an item whatever its size or Redis's settings.
--
-- Items are packed into buckets, which are fields of one hash. The table grows by linear hashing, one bucket at a
-- time. There are never fewer than 256 buckets, so the bucket implies a fingerprint's first byte, and a record holds
-- the value in its place.

local BUCKET_ITEMS = 40

local function FingerprintMap(hash)
  local self = {}
  -- Buckets below `split` have been divided among `2 * base`; the others are still among `base`.
  local size, base, split = unpack_all(hash.get('shape') or pack(0, 256, 0))
  local saved_size, fields = size, {}

  local function field_of(fingerprint)
    local code = struct.unpack('<I4', fingerprint)
    local number = code % base
    if number < split then number = code % (2 * base) end
    local field = fields[number]
    if not field then
      field = struct.pack('<I4', number)
      fields[number] = field
    end
    return field
  end

  local function divide_next_bucket()
    local field = struct.pack('<I4', split)
    local bucket, stay, move = hash.get(field) or '', {}, {}
    for at = 1, #bucket, 8 do
      local half = struct.unpack('<I4', bucket, at) % (2 * base) < base and stay or move
      half[#half + 1] = sub(bucket, at, at + 7)
    end
    hash.set(field, table.concat(stay))
    hash.set(struct.pack('<I4', split + base), table.concat(move))
    split = split + 1
    if split == base then base, split = 2 * base, 0 end
  end

  -- Return the value or nil, and then where it belongs, for `put`.
  function self.get(fingerprint)
    local field = field_of(fingerprint)
    local bucket, tail = hash.get(field) or '', sub(fingerprint, 2)
    local at = find(bucket, tail, 2, true)
    while at and at % 8 ~= 2 do at = find(bucket, tail, at + 1, true) end
    return at and byte(bucket, at - 1), field, at or tail
  end

  function self.put(value, field, place)
    local bucket = hash.get(field) or ''
    if type(place) == 'number' then
      hash.set(field, sub(bucket, 1, place - 2) .. char(value) .. sub(bucket, place))
    else
      hash.set(field, bucket .. char(value) .. place)
      size = size + 1
    end
  end

  function self.save()
    if size ~= saved_size then
      while size > (base + split) * BUCKET_ITEMS do divide_next_bucket() end
      hash.set('shape', pack(size, base, split))
    end
    hash.save()
  end

  return self
end
