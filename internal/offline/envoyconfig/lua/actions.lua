-- Cuts a path at slashes and backslashes, cleans each segment, and leaves out the empty ones.
local function resolve_dots(path, clean)
  local stack, segments = {}, {}
  for segment in (path .. "/"):gmatch("([^/\\]*)[/\\]") do
    segment = clean(segment)
    if segment == ".." then
      stack[#stack] = nil
    elseif segment ~= "." then
      stack[#stack + 1] = segment
    end
  end
  for _, segment in ipairs(stack) do
    if segment ~= "" then segments[#segments + 1] = segment end
  end
  return segments
end

local function without_parameters(segment) return segment:match("^[%z\1- ]*([^;]*)"):match("^.*[!-\255]") or "" end

-- Some servers take an escaped slash for a slash and drop ;parameters and outer spaces. Such a path is read both ways.
local function path_readings(path)
  local plain = resolve_dots(path, unescape)
  if not path:find("[%%;]") then return {plain} end
  return {plain, resolve_dots(table.concat(plain, "/"), without_parameters)}
end

-- A glob is the text between its stars. None of it is a Lua pattern.
local function fits(glob, text)
  if #glob == 1 then return glob[1] == text end
  local at, stop = #glob[1] + 1, #text - #glob[#glob]
  if at - 1 > stop or text:sub(1, at - 1) ~= glob[1] or text:sub(stop + 1) ~= glob[#glob] then return false end
  for i = 2, #glob - 1 do
    local first, last = text:find(glob[i], at, true)
    if not first or last > stop then return false end
    at = last + 1
  end
  return true
end

-- Frameworks ignore what follows the name in sms.json or sms;v=1.
local function has_suffix_after(glob, segment)
  return #glob == 1 and segment:sub(1, #glob[1]) == glob[1] and segment:find("^[^%w_-]", #glob[1] + 1) ~= nil
end

local function path_fits(pattern, segments)
  if #segments > #pattern and not pattern.open then return false end
  for i, glob in ipairs(pattern) do
    local segment = (segments[i] or ""):lower()
    if not fits(glob, segment) and not (i == #pattern and has_suffix_after(glob, segment)) then return false end
  end
  return true
end

local function any_fits(patterns, test, subject)
  if not patterns then return true end
  for _, pattern in ipairs(patterns) do
    if test(pattern, subject) then return true end
  end
  return false
end

-- The words that the actions' paths start with, or nil if one could start with any.
local function first_words()
  local words = {}
  for _, action in ipairs(policy.actions) do
    for _, pattern in ipairs(action.paths or {{}}) do
      if not pattern[1] or #pattern[1] > 1 then return nil end
      words[pattern[1][1]:match("^[%w_-]*")] = true
    end
  end
  return words
end
local FIRST_WORDS = first_words()

-- Most requests are pages, which a path with no tricks in it shows at once.
local function is_surely_page(path)
  local word = FIRST_WORDS and not path:find("[%%;]") and path:match("^/([%w_-]+)")
  return word and not FIRST_WORDS[word:lower()] and not path:find("..", 1, true)
end

local function find_actions(request)
  if is_surely_page(request.path) then return NONE end
  local actions, method = {}, request.headers:get(":method"):upper()
  for _, segments in ipairs(path_readings(request.path)) do
    for _, action in ipairs(policy.actions) do
      if any_fits(action.paths, path_fits, segments) and any_fits(action.hosts, fits, request.host)
          and (not action.methods or action.methods[method]) then
        if action ~= actions[1] then actions[#actions + 1] = action end
        break
      end
    end
  end
  return actions
end

function readers.segment(request, number, found)
  for _, segments in ipairs(path_readings(request.path)) do found(segments[tonumber(number)]) end
end
