-- Reads and writes the operators' table. docs/storage.md describes the keys, which are stored data.
local head, rows, order, due, marks = unpack(KEYS)
local request = cmsgpack.unpack(ARGV[1])
local verb, now = request[1], request[2]

-- These agree with store.RowRetention and algorithm.Never.
local RETENTION, NEVER = 600000, 2 ^ 52
local PAGE, MARKS = 500, 4096

local state = redis.call('HMGET', head, 'count', 'sequence', 'swept', 'mark')
local count = tonumber(state[1]) or 0
if redis.call('HLEN', rows) ~= count or redis.call('ZCARD', order) ~= count then
  -- A key was evicted or deleted. Starting again makes the replicas put their copies back.
  redis.call('UNLINK', unpack(KEYS))
  state, count = {}, 0
end
local sequence, swept, mark = tonumber(state[2]) or 0, tonumber(state[3]) or 0, state[4] or ''

local function writtenOf(row) return row and (struct.unpack('<d', row)) or 0 end

local function callWith(command, key, arguments)
  return #arguments > 0 and redis.call(command, key, unpack(arguments)) or {}
end

local function append(list, first, second)
  list[#list + 1] = first
  list[#list + 1] = second
end

local function write(maxRows, newMark, keys, contents)
  local olds = callWith('HMGET', rows, keys)
  local values, places, dues, staying = {}, {}, {}, {}
  for i, key in ipairs(keys) do
    local written, expires, value = contents[3 * i - 2], contents[3 * i - 1], contents[3 * i]
    local previous = writtenOf(olds[i])
    if written == 0 then written = math.max(now, previous + 1) end
    if written > previous then
      count, sequence = count + (olds[i] and 0 or 1), sequence + 1
      append(values, key, struct.pack('<dd', written, expires) .. value)
      append(places, sequence, key)
      if expires < NEVER then append(dues, math.max(expires, written + RETENTION), key) else append(staying, key) end
    end
  end
  if count > maxRows then return 'full' end
  if #values == 0 then return 'ok' end
  callWith('HSET', rows, values)
  callWith('ZADD', order, places)
  callWith('ZADD', due, dues)
  callWith('ZREM', due, staying)
  redis.call('ZADD', marks, sequence, newMark)
  redis.call('ZREMRANGEBYRANK', marks, 0, -MARKS - 1)
  redis.call('HSET', head, 'count', count, 'sequence', sequence, 'mark', newMark)
  return 'ok'
end

local function sweep()
  local keys = redis.call('ZRANGEBYSCORE', due, '-inf', now, 'LIMIT', 0, PAGE)
  if #keys == 0 then return end
  for _, row in ipairs(callWith('HMGET', rows, keys)) do swept = math.max(swept, writtenOf(row)) end
  count = count - callWith('HDEL', rows, keys)
  callWith('ZREM', order, keys)
  callWith('ZREM', due, keys)
  redis.call('HSET', head, 'count', count, 'swept', swept)
end

local function read(after, knownMark)
  if knownMark ~= '' and knownMark ~= mark and not redis.call('ZSCORE', marks, knownMark) then return 'lost' end
  sweep()
  local keys = after < sequence and redis.call('ZRANGEBYSCORE', order, after + 1, '+inf', 'LIMIT', 0, PAGE) or {}
  local reached = #keys == PAGE and tonumber(redis.call('ZSCORE', order, keys[PAGE])) or sequence
  return cmsgpack.pack({ now, swept, reached, sequence, mark, keys, callWith('HMGET', rows, keys) })
end

if verb == 'write' then return write(unpack(request, 3)) end
return read(unpack(request, 3))
