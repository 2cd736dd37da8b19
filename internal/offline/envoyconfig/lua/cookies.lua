local function each_cookie(request, visit)
  readers.header(request, "cookie", function(header)
    for cookie in header:gmatch("[^;%s][^;]*") do visit(cookie) end
  end)
end

function readers.cookie(request, name, found)
  each_cookie(request, function(cookie)
    local key, value = cookie:match('^([^=%s]*)%s*=%s*"?([^"]*)')
    if key and unescape(key) == name then found(unescape(value):match("^.*%S")) end
  end)
end

-- Weir's own cookies, which hold the passes for its challenges.
function readers.passes(request, prefix, found)
  if not (request.headers:get("cookie") or ""):find(prefix, 1, true) then return end
  local passes = {}
  each_cookie(request, function(cookie)
    if cookie:sub(1, #prefix) == prefix then passes[#passes + 1] = cookie end
  end)
  found(table.concat(passes, "; "))
end
