local NONE = {}

local function decode_byte(hex) return string.char(tonumber(hex, 16)) end

local function unescape(text)
  if not text:find("%", 1, true) then return text end
  return (text:gsub("%%(%x%x)", decode_byte))
end

-- Each reader calls found(value) for every value that one of a source's names has.
local readers = {}

function readers.value(_, value, found) found(value) end

function readers.header(request, name, found)
  local headers = request.headers
  for i = 0, headers:getNumValues(name) - 1 do
    local value = headers:getAtIndex(name, i)
    -- "Bearer" has many spellings, and each would be a new caller.
    found(name == "authorization" and value:match("^%a+%s+(.*)") or value)
  end
end

function readers.host(request, _, found) found(request.host) end

function readers.path(request, _, found) found(request.path) end

-- Leaves a value where the rate limit filters' descriptors look for it.
local function send(request, key, value) request.metadata:set("weir", key, value) end

-- Envoy's objects go dead whenever the script waits, so this is called again after it has.
local function attach(request)
  request.headers, request.metadata = request.handle:headers(), request.handle:streamInfo():dynamicMetadata()
end
