-- Envoy drops a report of more hits than this.
local MAX_HITS = 1e9
local OPEN, CLOSE, CLOSE_LIST, COLON, ZERO, NINE = ("{}]:09"):byte(1, 6)
-- Longer strings are no key that matters.
local MAX_KEY_BYTES = 32
-- The keys of generated text, and the objects at the top of an event that hold them.
local TEXT_KEYS = {
  content = true, text = true, delta = true, arguments = true, refusal = true,
  reasoning = true, reasoning_content = true, thinking = true, partial_json = true,
}
local TEXT_PARENTS = {choices = true, delta = true}

-- Leaves what the reports will say. A partial count is a lower bound, so Weir keeps an estimate that is more.
local function send_usage(exchange, input, output, partial)
  local reports = input + output > 0 or not partial
  send(exchange, "usage.report", reports and "tokens" or "")
  send(exchange, "usage.in", math.min(input, MAX_HITS))
  send(exchange, "usage.out", math.min(output, MAX_HITS))
  send(exchange, "usage.partial", reports and partial and "true" or "")
end

-- A Meter follows a JSON answer, or the JSON of a stream's events, in whatever pieces they come. It keeps none of the text.
-- It goes by the structure, since an answer may echo a "usage" that the client wrote.
local Meter = {}
Meter.__index = Meter

function Meter.new() return setmetatable({depth = 0, keys = {}, usage = {}, pieces = 0, bytes = 0}, Meter) end

function Meter:end_string()
  local key = self.keys[self.depth]
  if self.in_value and self.length > 0 and TEXT_KEYS[key] and TEXT_PARENTS[self.keys[1]] then
    self.pieces, self.bytes, self.final = self.pieces + 1, self.bytes + self.length, false
  end
  self.last_string, self.text, self.in_value = self.text, nil, false
end

function Meter:end_number()
  local keys, depth = self.keys, self.depth
  if keys[depth - 1] == "usage" and (depth == 2 or depth == 3 and (keys[1] == "response" or keys[1] == "message")) then
    self.usage[keys[depth] or ""] = self.number
    -- Anthropic's first event, under "message", tells only the input.
    self.has_totals = self.has_totals or keys[1] ~= "message"
  end
  self.number = nil
end

function Meter:end_event()
  -- Some servers give a running count beside each choice.
  if self.has_totals then self.counted, self.final = true, not self.has_choice end
  self.has_totals, self.has_choice = false, false
end

-- Reads on in a string, and gives the place of its closing quote, or one past the end.
function Meter:read_string(chunk, first)
  local at = self.escaped and first + 1 or first
  while at <= #chunk do
    local byte = chunk:byte(at)
    if byte == QUOTE then break end
    at = at + (byte == BACKSLASH and 2 or 1)
  end
  self.escaped, at = at > #chunk + 1, math.min(at, #chunk + 1)
  self.length = self.length + at - first
  self.text = self.length <= MAX_KEY_BYTES and self.text .. chunk:sub(first, at - 1) or ""
  if at <= #chunk then self:end_string() end
  return at
end

function Meter:read(chunk)
  local at = self.text and chunk ~= "" and self:read_string(chunk, 1) + 1 or 1
  while at <= #chunk do
    local byte = chunk:byte(at)
    local digit = byte >= ZERO and byte <= NINE
    if self.number and not digit then self:end_number() end
    if byte == OPEN then
      self.has_choice = self.has_choice or self.depth == 1 and self.keys[1] == "choices"
      self.depth, self.in_value = self.depth + 1, false
      if self.depth <= MAX_DEPTH then self.keys[self.depth] = nil end
    elseif self.depth == 0 then
      -- Between events. OpenAI's last is [DONE], at which clients hang up.
      if byte == CLOSE_LIST then self.final = self.counted end
    elseif digit then
      if self.in_value or self.number then self.number, self.in_value = (self.number or 0) * 10 + byte - ZERO, false end
    elseif byte == QUOTE then
      self.text, self.length = "", 0
      at = self:read_string(chunk, at + 1)
    elseif byte == COLON then
      self.in_value = true
      if self.depth <= MAX_DEPTH then self.keys[self.depth] = self.last_string end
    elseif byte == COMMA then
      self.in_value = false
    elseif byte == CLOSE then
      self.depth = self.depth - 1
      if self.depth == 0 then self:end_event() end
    end
    at = at + 1
  end
end

-- The tokens that the server has stated. Either may be nil.
function Meter:stated()
  local usage = self.usage
  local input, output = usage.prompt_tokens, usage.completion_tokens or usage.output_tokens
  if not input and usage.input_tokens then
    input = usage.input_tokens + (usage.cache_creation_input_tokens or 0) + (usage.cache_read_input_tokens or 0)
  end
  -- Some servers count reasoning only in the total.
  if usage.total_tokens then return input or 0, math.max(output or 0, usage.total_tokens - (input or 0)) end
  return input, output
end

function Meter:report(exchange)
  local input, output = self:stated()
  if self.final and input then return send_usage(exchange, input, output or 0, false) end
  if exchange.failed then return end
  -- Each piece of text is a token at least, and few tokens are longer than eight bytes.
  send_usage(exchange, input or exchange.estimated_input, math.max(output or 0, self.pieces, math.floor(self.bytes / 8)), true)
end

-- Each chunk goes on to the client as soon as it has been read.
function envoy_on_response(handle)
  local exchange = {handle = handle}
  attach(exchange)
  exchange.estimated_input = (exchange.metadata:get("weir") or NONE)["usage.in"]
  if not exchange.estimated_input then return end
  local status = tonumber(exchange.headers:get(":status"))
  -- A refusal or an error is charged only what it says that it used.
  exchange.failed = status >= 400
  if exchange.failed then send_usage(exchange, 0, 0, true) end
  if status == 101 or (exchange.headers:get("content-encoding") or "identity") ~= "identity" then return end

  local meter = Meter.new()
  for chunk in handle:bodyChunks() do
    meter:read(chunk:getBytes(0, chunk:length()))
    attach(exchange)
    meter:report(exchange)
  end
  attach(exchange)
  meter.final = meter.counted
  meter:report(exchange)
end
