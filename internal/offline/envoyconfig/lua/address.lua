local IPV4_MAPPED, NAT64 = "00000000000000000000ffff", "0064ff9b0000000000000000"

local function ipv4_hex(text)
  local parts = {text:match("^(%d+)%.(%d+)%.(%d+)%.(%d+)$")}
  for i, part in ipairs(parts) do
    if tonumber(part) > 255 or part:find("^0.") then return nil end
    parts[i] = string.format("%02x", tonumber(part))
  end
  return parts[1] and table.concat(parts)
end

local function groups_hex(text)
  local hex = ""
  if text == "" then return hex end
  for group in (text .. ":"):gmatch("([^:]*):") do
    local digits = group:find("^%x%x?%x?%x?$") and ("000" .. group:lower()):sub(-4) or ipv4_hex(group)
    if not digits then return nil end
    hex = hex .. digits
  end
  return hex
end

local function ipv6_hex(text)
  local before, after = text:match("^(.-)::(.*)$")
  local head, tail = groups_hex(before or text), groups_hex(after or "")
  if head and tail and (before and #head + #tail < 32 or not before and #head == 32) then
    return head .. ("0"):rep(32 - #head - #tail) .. tail
  end
end

-- Gives an address without its port, and as 32 hex digits, or nil.
local function parse_address(text)
  text = text and #text <= 80 and text:match("^%s*(%S+)%s*$")
  if not text then return nil end
  text = text:match("^%[(.*)%]:%d+$") or text:match("^([%d.]+):%d+$") or text
  local ipv4 = ipv4_hex(text)
  local hex = ipv4 and IPV4_MAPPED .. ipv4 or ipv6_hex(text)
  if hex and hex:sub(1, 24) == NAT64 then hex = IPV4_MAPPED .. hex:sub(25) end
  return hex and {text = text, hex = hex}
end

local function client_address(handle)
  local info, headers = handle:streamInfo(), handle:headers()
  -- A sidecar takes its remote address from X-Forwarded-For, which the caller writes.
  local client = parse_address(policy.sidecar and info:downstreamDirectRemoteAddress() or info:downstreamRemoteAddress())
  if policy.trusted_hops then
    local hops = {}
    for hop in ((headers:get("x-forwarded-for") or "") .. ","):gmatch("([^,]*),") do hops[#hops + 1] = hop end
    -- Any other Envoy has appended its peer.
    client = parse_address(hops[#hops - policy.trusted_hops + (policy.sidecar and 1 or 0)]) or client
  end
  for _, range in ipairs(client and policy.cdn_networks or {}) do
    if range[1] <= client.hex and client.hex <= range[2] then return parse_address(headers:get(policy.cdn_header)) or client end
  end
  return client
end

function readers.client(request, part, found)
  request.client = request.client or client_address(request.handle)
  local client = request.client
  if not client then return end
  if part == "address" then found(client.text) end
  -- One host has a whole /64 of IPv6.
  if part == "host" then found(client.hex:sub(1, 24) == IPV4_MAPPED and client.hex or client.hex:sub(1, 16)) end
end
