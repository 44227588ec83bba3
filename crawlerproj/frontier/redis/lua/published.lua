-- The URLs that have been published to Kafka. ARGV: the format, 'ask' or 'mark', and the fingerprints.
-- Returns the stored format, and a '1' for each fingerprint that was not there and a '0' for each that was.

local records = Hash(KEYS[1])
local format = records.get('format') or ARGV[1]
if format ~= ARGV[1] then return {format, ''} end

local published, fingerprints, new = FingerprintMap(records), ARGV[3], {}
for i = 1, #fingerprints / 8 do
  local mark, field, place = published.get(sub(fingerprints, 8 * i - 7, 8 * i))
  new[i] = mark and '0' or '1'
  if not mark and ARGV[2] == 'mark' then published.put(0, field, place) end
end
if ARGV[2] == 'mark' then
  records.set('format', format)
  published.save()
end
return {format, table.concat(new)}
