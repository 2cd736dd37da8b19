local PIECE_BYTES = 16384

-- Finds where the user's newest turn starts in a JSON body, and the text that
-- makes a body of what follows. A long history comes before it, and is left out.
local function newest_turn(body)
  local opening, start, objects, field = "", 1, {}, nil
  local at = body:match("^%s*(){")
  while at and #objects < MAX_DEPTH do
    local mark = body:sub(at, at)
    if mark == "{" then
      objects[#objects + 1] = at
    elseif mark == "}" then
      objects[#objects] = nil
    else
      local last = string_end(body, at)
      if not last then break end
      local value = #objects <= 2 and body:match("^%s*:%s*()", last + 1)
      local key = value and body:sub(at + 1, last - 1)
      if key and #objects == 1 then
        field = key
        if key == "prompt" or key == "input" then opening, start = '{"input":', value end
      elseif key == "role" and (field == "messages" or field == "input") and body:sub(value, value + 5) == '"user"' then
        -- The role is repeated in front, since it may come after the cut.
        opening, start = '{"messages":[{"role":"user",', objects[2] + 1
      end
      at = last
    end
    at = #objects > 0 and body:find('["{}]', at + 1)
  end
  return opening, start
end

function readers.body(request, _, found)
  local body = request.body
  if not body then return found(policy.unreadable) end
  if #body <= PIECE_BYTES then return found(body) end
  local opening, start = newest_turn(body)
  local piece = opening .. body:sub(start, start + PIECE_BYTES - #opening - 1)
  -- The cut may have split a character.
  found(piece:sub(1, -5) .. piece:sub(-4):gsub("[\192-\255][\128-\191]*$", ""))
end
