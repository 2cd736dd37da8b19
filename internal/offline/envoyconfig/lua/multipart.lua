local MAX_PART_HEADER_BYTES = 4096

local function decode_part_name(text) return unescape((text:gsub("\\", ""))) end

local function parse_part(fields, part)
  local head, start = part:sub(1, MAX_PART_HEADER_BYTES):match("^[ \t]*\r?(\n.-)\n\r?\n()")
  head = assert(head):lower()
  local encoding = head:match("content%-transfer%-encoding:%s*(%S*)")
  local plain = not head:find("utf%-[137]") and (not encoding or encoding == "binary" or encoding:find("^[78]bit$"))
  local value, named = part:sub(start, part:sub(-1) == "\r" and -2 or -1), false
  -- Servers differ on which of several names they take, and on name*= with its own character set.
  assert(not head:find("[^%w]name%*"))
  for at in head:gmatch("[^%w]name%s*=%s*()") do
    local name = head:match('^"(.-[^\\])"', at) or head:match("^[^;\r\n]*", at)
    fields:add(fields:name(name, decode_part_name), plain and value or policy.unreadable, tostring)
    named = true
  end
  assert(named)
end

local function parse_multipart(fields, text, content_type)
  local _, boundaries = content_type:lower():gsub("boundary", "")
  local at = assert(content_type:lower():match(";%s*boundary=()"))
  local boundary = content_type:match('^"([^"\\]+)"', at) or assert(content_type:match("^[^;,%s]+", at))
  -- A browser's boundary has the word in it. Any more of them, and servers could take another.
  assert(#boundary <= 70 and boundaries == 1 + select(2, boundary:lower():gsub("boundary", "")))
  local delimiter = "--" .. boundary
  local _, last = assert(text:find(delimiter, 1, true))
  while text:sub(last + 1, last + 2) ~= "--" do
    local first, next_last = assert(text:find(delimiter, last + 1, true))
    assert(text:sub(first - 1, first - 1) == "\n")
    parse_part(fields, text:sub(last + 1, first - 2))
    last = next_last
  end
  assert(not text:find("%S", last + 3))
end
