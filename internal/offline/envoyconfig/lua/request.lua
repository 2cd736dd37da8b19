-- Keeps an attribute's different values. Of too many, the last stays, since applications take the first or the last.
local function keep(values, value)
  for _, known in ipairs(values) do
    if known == value then return end
  end
  if #values < policy.max_values then
    values[#values + 1] = value
  else
    values[#values - 1], values[#values] = policy.unreadable, value
  end
end

local function send_values(request, attribute, values)
  for i, value in ipairs(values) do send(request, i == 1 and attribute or attribute .. "." .. i, value) end
  if #values > 1 then send(request, "action.repeated", request.actions[1] and request.actions[1].name or policy.page) end
end

-- What a source has yielded so far. No reader waits, so one list serves every request.
local yielded = {}

local function found(value)
  if value and value ~= "" then yielded[#yielded + 1] = value end
end

local function read(request, source)
  yielded = yielded[1] and {} or yielded
  for i = 1, #source do readers[source.kind](request, source[i], found) end
  if not yielded[1] and source.kind == "field" and not only_views(request) then found(policy.missing) end
  if not yielded[1] then return end
  -- Two actions may each give the attribute.
  request.values = request.values or {}
  local values = request.values[source.attribute] or {}
  for _, value in ipairs(yielded) do
    -- Envoy cuts metadata at a zero byte, as only some applications do.
    if value:find("\0", 1, true) then value = source.kind == "body" and value:gsub("%z", " ") or policy.unreadable end
    keep(values, value)
  end
  request.values[source.attribute] = values
  send_values(request, source.attribute, values)
end

local function sources_of(actions)
  if not actions[1] then return policy.attributes end
  local sources, names = {}, {}
  for _, source in ipairs(policy.attributes) do
    local wanted = true
    for _, action in ipairs(actions) do wanted = wanted and not (action.without and action.without[source.attribute]) end
    if wanted then sources[#sources + 1] = source end
  end
  for i, action in ipairs(actions) do
    for _, source in ipairs(action.attributes or {}) do sources[#sources + 1] = source end
    names[i] = action.name
  end
  names.attribute, names.kind = "action", "value"
  table.insert(sources, 1, names)
  return sources
end

function envoy_on_request(handle)
  local request = {handle = handle, headers = false, metadata = false, path = false, actions = NONE}
  attach(request)
  local headers = request.headers
  -- The fault filter obeys the first such header, so a client's own would cancel its delay.
  for _, name in ipairs(policy.strip) do
    if headers:get(name) then headers:remove(name) end
  end

  request.path = (headers:get(":path") or ""):match("^[^?#]*")
  if policy.reads_host then
    request.host = (headers:get(":authority") or ""):lower():gsub(":%d*$", ""):gsub("%.$", "")
  end
  if policy.actions then request.actions = find_actions(request) end
  if not request.actions[1] then send(request, "action", policy.page) end
  for _, action in ipairs(request.actions) do
    if action.reports then send(request, "action.reports." .. action.name, action.name) end
    request.llm = request.llm or action.llm
  end
  -- The usage of a compressed answer cannot be read.
  if request.llm then headers:remove("accept-encoding") end

  local from_body
  for _, source in ipairs(sources_of(request.actions)) do
    if source.kind == "field" or source.kind == "body" or source.kind == "llm" then
      from_body = from_body or {}
      from_body[#from_body + 1] = source
    else
      read(request, source)
    end
  end
  if not from_body then return end
  read_body(request, from_body)
  for _, source in ipairs(from_body) do read(request, source) end
end
