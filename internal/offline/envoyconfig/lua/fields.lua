-- Past these bounds a request is unreadable. They keep the work small for any body.
local MAX_NAMES, MAX_NAME_BYTES, MAX_VALUE_BYTES = 1000, 256, 1024
-- Letters that Go, Java or .NET take for s, k and i when they ignore case.
local FOLDED = {["\197\191"] = "s", ["\226\132\170"] = "k", ["\196\176"] = "i", ["\196\177"] = "i"}

-- One spelling for all that some framework reads as one field: To, to[] and to[0]; user[email] and user.email.
local function canonical(name)
  name = name:lower()
  if name:find("^%w+$") then return name end
  name = name:match("^%Z*"):gsub("[\194-\244][\128-\191]+", FOLDED):gsub("%[%d*%]", ""):gsub("[^%w\128-\255]+", ".")
  return (name:gsub("^%.", ""):gsub("%.$", ""))
end

-- Fields gathers the values of the wanted names, and keeps nothing else.
local Fields = {}
Fields.__index = Fields

function Fields.new(names)
  local fields = setmetatable({values = {}, parents = {}, names = 0}, Fields)
  for _, name in ipairs(names) do
    name = canonical(name)
    fields.values[name] = {}
    for dot in name:gmatch("()%.") do fields.parents[name:sub(1, dot - 1)] = true end
  end
  return fields
end

function Fields:name(text, decode)
  self.names = self.names + 1
  assert(self.names <= MAX_NAMES and #text <= MAX_NAME_BYTES)
  return canonical(decode(text))
end

function Fields:add(name, text, decode)
  if self.values[name] then table.insert(self.values[name], #text > MAX_VALUE_BYTES and policy.unreadable or decode(text)) end
end

-- A parser raises an error where an application might find a value that it cannot.
function Fields:read(parse, ...)
  if not pcall(parse, self, ...) then self.unreadable = true end
end

function Fields:each(name, found)
  for _, value in ipairs(self.values[canonical(name)]) do found(value) end
  if self.unreadable then found(policy.unreadable) end
end

local function decode_form(text) return unescape((text:gsub("%+", " "))) end

local function parse_form(fields, text)
  for pair, separator in text:gmatch("([^&;]+)(;?)") do
    local name, value = pair:match("^([^=]*)=?(.*)$")
    name = fields:name(name, decode_form)
    fields:add(name, value, decode_form)
    -- To some servers a semicolon ends the value, and to others it is part of it.
    if separator == ";" then fields:add(name, policy.unreadable, tostring) end
  end
end

local function query_of(request) return (request.headers:get(":path") or ""):match("%?(.*)") or "" end

function readers.query(request, name, found)
  local fields = Fields.new({name})
  fields:read(parse_form, query_of(request))
  fields:each(name, found)
end
