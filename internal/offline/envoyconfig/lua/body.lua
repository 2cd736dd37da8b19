local PLAIN_CHARSETS = {["utf-8"] = true, utf8 = true, ["us-ascii"] = true, ["iso-8859-1"] = true, ["windows-1252"] = true}

-- Lua's own buffering answers 413 past Envoy's limit. So a body of unknown length is copied as it
-- passes, while the filter weir.wait_for_body keeps the request from Weir.
local function copy_chunks(request)
  local chunks, size = {}, 0
  send(request, "body.wait", true)
  for chunk in request.handle:bodyChunks() do
    size = size + chunk:length()
    if size > policy.max_body then break end
    chunks[#chunks + 1] = chunk:getBytes(0, chunk:length())
  end
  attach(request)
  send(request, "body.wait", false)
  request.overlong = size > policy.max_body
  return not request.overlong and table.concat(chunks) or nil
end

-- Gives the body, "" if there is none, or nil if it cannot be read.
local function receive_body(request, sources)
  local headers = request.headers
  local length = tonumber(headers:get("content-length") or "")
  if length == 0 then return "" end
  if (headers:get("content-encoding") or "identity"):lower() ~= "identity" then return nil end
  if length then
    local buffer = length <= policy.max_body and request.handle:body()
    attach(request)
    return buffer and buffer:getBytes(0, buffer:length()) or nil
  end
  -- The caller on a two-way stream waits for the answer before it ends the body.
  if headers:get("upgrade") then return headers:get(":method") == "GET" and "" or nil end
  local media = headers:get("content-type") or ""
  if media:find("^application/grpc") or media:find("^application/connect") then return nil end
  for _, source in ipairs(sources) do send(request, source.attribute, policy.unreadable) end
  local body = copy_chunks(request)
  for _, source in ipairs(sources) do send(request, source.attribute, "") end
  return body
end

-- Applications often ignore the content type, so a body is read as each thing that it could be.
local function parse_body(fields, body, content_type)
  local media = content_type:lower()
  local json = body:match("^%s*()[{[]") or body:match("^\239\187\191%s*()[{[]")
  local multipart = media:find("multipart/", 1, true)
  local form = media:find("x-www-form-urlencoded", 1, true) or media == "" and not json
  if json then fields:read(parse_json, body, json) end
  if multipart then fields:read(parse_multipart, body, content_type) end
  if form and (not json or body:find("[&;]")) then fields:read(parse_form, body) end
  assert(json or multipart or form and not body:find("^%s*[/#<]") and not body:find("%z"))
  for charset in media:gmatch('charset%s*=%s*"?([%w_-]*)') do assert(PLAIN_CHARSETS[charset]) end
end

local function read_body(request, sources)
  request.body = receive_body(request, sources)
  local names = {}
  for _, source in ipairs(sources) do
    for _, name in ipairs(source.kind == "field" and source or {}) do names[#names + 1] = name end
  end
  if #names == 0 then return end
  local fields = Fields.new(names)
  fields:read(parse_form, query_of(request))
  if not request.body then
    fields.unreadable = true
  elseif request.body ~= "" then
    fields:read(parse_body, request.body, request.headers:get("content-type") or "")
  end
  request.fields = fields
end

function readers.field(request, name, found) request.fields:each(name, found) end

local VIEWS = {GET = true, HEAD = true, OPTIONS = true}

-- To fetch a form is not to leave its fields out, unless the action names that method.
local function only_views(request)
  for _, action in ipairs(request.actions) do
    if action.methods then return false end
  end
  return VIEWS[request.headers:get(":method")] and request.body == ""
end
