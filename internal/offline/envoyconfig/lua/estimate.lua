-- The fields in which some server takes a bound on its output, and those that ask for several answers.
local BOUNDS = {"max_tokens", "max_completion_tokens", "max_output_tokens", "max_new_tokens", "max_tokens_to_sample", "n_predict"}
local COUNTS = {"n", "best_of"}
-- The bounds that an endpoint obeys. One that it ignores must not lower the estimate.
local OBEYED = {
  anthropic = {other = {"max_tokens"}},
  openai = {responses = {"max_output_tokens"}, completions = {"max_tokens"}, other = {"max_tokens", "max_completion_tokens"}},
}
local NO_OUTPUT = {embeddings = true, rerank = true}
-- An image or a file costs far fewer tokens than its base64 would as text.
local ATTACHMENT_TOKENS, ATTACHMENT_FIELDS = 2000, {'"url"', '"image_url"', '"data"', '"file_data"'}
local LARGEST_NUMBER = 1e15

-- Words take a token for about four bytes. Digits, punctuation and other scripts take more.
-- All that follows the first mebibyte is taken for words, to bound the work.
local WORD_TOKENS, WEIGHED_BYTES = 0.25, 1048576
local BYTE_TOKENS = {}
for byte = 0, 255 do BYTE_TOKENS[byte] = string.char(byte):find("[A-Za-z \t\r\n]") and WORD_TOKENS or 0.5 end

local function text_tokens(text, first, last)
  local tokens = math.max(last - math.max(first - 1, WEIGHED_BYTES), 0) * WORD_TOKENS
  for at = first, math.min(last, WEIGHED_BYTES) do tokens = tokens + BYTE_TOKENS[text:byte(at)] end
  return tokens
end

local function is_encoded(head) return head:find("^data:.*;base64,") or #head == 256 and not head:find("[^%w+/\\]") end

local function input_tokens(request, is_json)
  local body = request.body
  if not body then
    -- It is too long to read, or compressed, which takes text to about a byte for each token.
    local length = tonumber(request.headers:get("content-length") or "") or request.overlong and policy.max_body or 0
    return request.headers:get("content-encoding") and length or length * WORD_TOKENS
  end
  if request.fields and not request.fields.unreadable and body:find("^%-%-") then return ATTACHMENT_TOKENS end
  local tokens = text_tokens(body, 1, #body)
  for _, field in ipairs(is_json and ATTACHMENT_FIELDS or NONE) do
    local _, at = body:find(field, 1, true)
    while at do
      local quote = body:match('^%s*:%s*()"', at + 1)
      local last = quote and string_end(body, quote)
      if last and is_encoded(body:sub(quote + 1, math.min(quote + 256, last - 1))) then
        tokens = tokens - text_tokens(body, quote + 1, last - 1) + ATTACHMENT_TOKENS
      end
      _, at = body:find(field, (last or at) + 1, true)
    end
  end
  return tokens
end

-- Reads the top of a JSON body. Beside the values under any spelling, it notes the exact names, and counts the prompts.
local function read_settings(body)
  local fields, start = Fields.new({"prompt", unpack(COUNTS)}), body and (body:match("^%s*(){") or body:match("^\239\187\191%s*(){"))
  for _, name in ipairs(BOUNDS) do fields.values[canonical(name)] = {} end
  fields.spelled, fields.prompts = {}, 0
  function fields:name(text, decode)
    local name = Fields.name(self, text, decode)
    self.spelled[decode(text)] = true
    return self.values[name] and name or "other"
  end
  function fields:add(name, text, decode)
    if name ~= "prompt" then
      assert(#self.values[name] < MAX_NAMES)
      Fields.add(self, name, text, decode)
    elseif decode == decode_string then
      self.prompts = self.prompts + 1
    end
  end
  local parsed, documents = pcall(parse_json, fields, body, start)
  fields.unreadable = not parsed or documents ~= 1
  return fields
end

-- The largest value of some fields, or 0, and whether any is not a count.
local function largest(fields, names)
  local most, odd = 0, false
  for _, name in ipairs(names) do
    local values = fields.values[canonical(name)]
    for _, value in ipairs(values) do
      local number = tonumber(value)
      if number and number >= 1 then
        most = math.max(most, math.min(number, LARGEST_NUMBER))
      elseif value ~= "" or #values > 1 then
        odd = true
      end
    end
  end
  return most, odd
end

-- The last word of a path that has only one reading, or nil.
local function endpoint_of(path)
  local readings = path_readings(path)
  if #readings > 1 then return nil end
  local segments = readings[1]
  local word = (segments[#segments] or ""):lower():match("^%a*")
  return word == "completions" and (segments[#segments - 1] or ""):lower() == "chat" and "chat" or word
end

local function is_bounded(fields, obeyed)
  for _, name in ipairs(obeyed) do
    if fields.spelled[name] and largest(fields, {name}) > 0 then return true end
  end
  return false
end

-- An output that has no sure bound is also sent as unreadable, for which Weir takes the limit's default if that is more.
local function estimate(request)
  local fields, endpoint, obeyed = read_settings(request.body), endpoint_of(request.path), OBEYED[request.llm]
  local most, odd = largest(fields, BOUNDS)
  local max_tokens = {most}
  if NO_OUTPUT[endpoint] or only_views(request) and not request.headers:get("upgrade") then
    max_tokens = {1}
  elseif odd or fields.unreadable or most > 0 and not (endpoint and is_bounded(fields, obeyed[endpoint] or obeyed.other)) then
    max_tokens = {policy.unreadable, most}
  end
  local choices = math.max(largest(fields, COUNTS), 1) * math.max(fields.prompts, 1)
  local input = math.ceil(input_tokens(request, not fields.unreadable))
  return {max_tokens = max_tokens, input_tokens = {input}, choices = {choices > 1 and choices or nil}}
end

function readers.llm(request, name, found)
  if not request.estimate then
    request.estimate = estimate(request)
    -- This stands if the client hangs up before any answer.
    send_usage(request, request.estimate.input_tokens[1], 0, true)
  end
  for _, value in ipairs(request.estimate[name]) do
    if value ~= 0 then found(type(value) == "number" and string.format("%.0f", math.ceil(value)) or value) end
  end
end
