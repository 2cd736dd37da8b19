local MAX_DEPTH = 64
-- Bounds the values, commas and escaped quotes of a body, since Envoy's worker does nothing else meanwhile.
local MAX_STEPS = 500000
local QUOTE, BACKSLASH, COMMA = ('"\\,'):byte(1, 3)
local ESCAPES = {b = "\b", f = "\f", n = "\n", r = "\r", t = "\t"}
local BYTE_KINDS = {}
for kind, bytes in pairs({
  skip = " \t\r\n:", object = "{", array = "[", close = "}]", literal = "0123456789+-.Eaeflnrstu",
}) do
  for i = 1, #bytes do BYTE_KINDS[bytes:byte(i)] = kind end
end

local function utf8(code)
  if code < 0x80 then return string.char(code) end
  local tail, room = "", 0x40
  repeat
    tail, code, room = string.char(0x80 + code % 0x40) .. tail, math.floor(code / 0x40), room / 2
  until code < room
  return string.char(0x100 - 2 * room + code) .. tail
end

local function decode_string(text)
  local high
  return (text:gsub("\\(.)(%x?%x?%x?%x?)", function(mark, hex)
    if mark ~= "u" then return (ESCAPES[mark] or mark) .. hex end
    assert(#hex == 4)
    local code = tonumber(hex, 16)
    if code >= 0xD800 and code < 0xDC00 then
      high = code
      return ""
    end
    if high and code >= 0xDC00 and code < 0xE000 then code = 0x10000 + (high - 0xD800) * 0x400 + code - 0xDC00 end
    return utf8(code)
  end))
end

-- 5e2 and 500.0 are 500. A plain integer keeps all its digits.
local function decode_literal(text)
  if text == "null" then return "" end
  local number = not text:find("^%-?%d+$") and tonumber(text)
  return number and string.format("%.15g", number) or text
end

-- Finds the closing quote of the string that opens at a place. It also gives the steps that it took.
local function string_end(text, at)
  for steps = 1, MAX_STEPS do
    at = text:find('"', at + 1, true)
    if not at then return nil end
    local before = at - 1
    while text:byte(before) == BACKSLASH do before = before - 1 end
    if (at - before) % 2 == 1 then return at, steps end
  end
end

-- A scanner and not a decoder: it builds nothing, and sees every one of a repeated key.
-- It gives the number of documents, of which some servers read only the first.
local function parse_json(fields, text, at)
  -- Name is that of the value at hand, or false inside an object that holds nothing wanted.
  local name, names, objects, depth, at_key, documents = "", {}, {}, 0, false, 0
  local steps = 0
  while at <= #text do
    local byte, last, cost = text:byte(at), at, 1
    local kind = BYTE_KINDS[byte]
    if byte == QUOTE then
      last, cost = assert(string_end(text, at))
      if at_key then
        local parent = names[depth]
        name = (parent == "" or fields.parents[parent]) and fields:name(text:sub(at + 1, last - 1), decode_string) or false
        if name and parent ~= "" then name = parent .. "." .. name end
        at_key = false
      elseif fields.values[name] then
        fields:add(name, text:sub(at + 1, last - 1), decode_string)
      end
    elseif byte == COMMA then
      name, at_key = names[depth], objects[depth]
    elseif kind == "object" or kind == "array" then
      depth, at_key = depth + 1, kind == "object"
      assert(depth <= MAX_DEPTH)
      names[depth], objects[depth] = name, at_key
    elseif kind == "close" then
      assert(depth > 0)
      name, depth, at_key = names[depth], depth - 1, false
      if depth == 0 then documents = documents + 1 end
    elseif kind == "skip" then
      while BYTE_KINDS[text:byte(last + 1)] == "skip" do last = last + 1 end
    else
      -- Lenient parsers take comments, single quotes and bare keys.
      assert(kind == "literal" and not at_key)
      while BYTE_KINDS[text:byte(last + 1)] == "literal" do last = last + 1 end
      if fields.values[name] then fields:add(name, text:sub(at, last), decode_literal) end
    end
    at, steps = last + 1, steps + cost
    assert(steps <= MAX_STEPS)
  end
  assert(depth == 0)
  return documents
end
