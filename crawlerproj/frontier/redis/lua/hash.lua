-- A Redis hash behind a cache that lasts for one script, so that many reads and writes take few commands.

local call, pack, unpack_all, unpack_one = redis.call, cmsgpack.pack, cmsgpack.unpack, cmsgpack.unpack_one
local byte, char, find, sub = string.byte, string.char, string.find, string.sub

-- Lua's stack takes 8,000 values.
local SLICE = 2000

local function call_in_slices(command, key, values)
  for first = 1, #values, SLICE do
    call(command, key, unpack(values, first, math.min(first + SLICE - 1, #values)))
  end
end

-- An absent field reads as false, and setting false deletes it.
local function Hash(key)
  local self, values, changed = {}, {}, {}

  function self.get(field)
    local value = values[field]
    if value == nil then
      value = call('HGET', key, field)
      values[field] = value
    end
    return value
  end

  function self.set(field, value)
    values[field], changed[field] = value, true
  end

  function self.prefetch(fields)
    local wanted, count = {}, 0
    for i = 1, #fields do
      local field = fields[i]
      if values[field] == nil then
        count = count + 1
        values[field], wanted[count] = false, field
      end
    end
    for first = 1, count, SLICE do
      local found = call('HMGET', key, unpack(wanted, first, math.min(first + SLICE - 1, count)))
      for i = 1, #found do values[wanted[first + i - 1]] = found[i] end
    end
  end

  function self.save()
    local written, deleted, count = {}, {}, 0
    for field in pairs(changed) do
      local value = values[field]
      if value then
        written[count + 1], written[count + 2], count = field, value, count + 2
      else
        deleted[#deleted + 1] = field
      end
    end
    call_in_slices('HSET', key, written)
    call_in_slices('HDEL', key, deleted)
  end

  return self
end

local function clock()
  local time = call('TIME')
  return time[1] + time[2] / 1e6
end

local function lost()
  error({err = 'LOST the state is gone'})
end
