# Asks Weir about each request, in domain "edge". Needs Envoy 1.36 or later.
# Do not edit this: change the policy, and run
#
#   weir envoy --policy configs/policies/edge.yaml --weir weir:8081 --listen 0.0.0.0:10000 --upstream backend:9000

static_resources:
  listeners:
    - name: edge
      address: {socket_address: {address: 0.0.0.0, port_value: 10000}}
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: edge
                route_config:
                  virtual_hosts:
                    - name: application
                      domains: ["*"]
                      routes:
                        - # Requests in which the script would find nothing skip it.
                          name: plain-page
                          match:
                            safe_regex: {regex: "/([\\w-][^%;\\\\ ]*)?"}
                            headers:
                              - name: ":method"
                                string_match: {prefix: OPTIONS, ignore_case: true}
                                invert_match: true
                                treat_missing_header_as_empty: true
                              - name: ":path"
                                string_match: {prefix: "/search", ignore_case: true}
                                invert_match: true
                                treat_missing_header_as_empty: true
                              - name: ":path"
                                string_match: {prefix: "/login", ignore_case: true}
                                invert_match: true
                                treat_missing_header_as_empty: true
                              - name: ":path"
                                string_match: {prefix: "/signup", ignore_case: true}
                                invert_match: true
                                treat_missing_header_as_empty: true
                              - name: ":path"
                                string_match: {prefix: "/sign-up", ignore_case: true}
                                invert_match: true
                                treat_missing_header_as_empty: true
                              - name: ":path"
                                string_match: {prefix: "/register", ignore_case: true}
                                invert_match: true
                                treat_missing_header_as_empty: true
                              - {name: ":path", string_match: {prefix: "/sms", ignore_case: true}, invert_match: true, treat_missing_header_as_empty: true}
                              - {name: ":path", string_match: {prefix: "/chat", ignore_case: true}, invert_match: true, treat_missing_header_as_empty: true}
                              - {name: ":path", string_match: {prefix: "/v1", ignore_case: true}, invert_match: true, treat_missing_header_as_empty: true}
                              - {name: authorization, present_match: true, invert_match: true}
                              - {name: x-device-id, present_match: true, invert_match: true}
                              - {name: cookie, string_match: {contains: weir_pass_}, invert_match: true, treat_missing_header_as_empty: true}
                              - {name: x-envoy-fault-delay-request, present_match: true, invert_match: true}
                              - {name: x-envoy-fault-delay-request-percentage, present_match: true, invert_match: true}
                          route: {cluster: backend, timeout: 0s}
                          metadata: {filter_metadata: {weir: {action: page}}}
                          typed_per_filter_config:
                            weir.read:
                              "@type": type.googleapis.com/envoy.config.route.v3.FilterConfig
                              disabled: true
                            weir.wait_for_body:
                              "@type": type.googleapis.com/envoy.config.route.v3.FilterConfig
                              disabled: true
                        - {match: {prefix: "/"}, route: {cluster: backend, timeout: 0s}}
                  request_headers_to_remove: [x-envoy-fault-delay-request, x-weir-flood]
                http_filters:
                  - # Finds the action and the attributes. Only the table at its top comes from the policy.
                    name: weir.read
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
                      default_source_code:
                        inline_string: |
                          local policy = {
                            page = "page", missing = "(missing)", unreadable = "(unreadable)",
                            max_values = 4, max_body = 1048576,
                            strip = {"x-envoy-fault-delay-request", "x-envoy-fault-delay-request-percentage"},
                            attributes = {
                              {attribute = "account", kind = "claim", "sub"},
                              {attribute = "device", kind = "header", "x-device-id"},
                              {attribute = "cookie", kind = "passes", "weir_pass_"},
                            },
                            actions = {
                              {
                                name = "preflight",
                                methods = {["OPTIONS"] = true},
                              },
                              {
                                name = "search",
                                paths = {{{"search"}}, {{"search"}, {"", ""}, open = true}},
                              },
                              {
                                name = "login",
                                methods = {["POST"] = true},
                                paths = {{{"login"}}},
                                without = {["account"] = true},
                                attributes = {{attribute = "target", kind = "field", "user", "username", "email", "login", "user[email]"}, {attribute = "browser", kind = "cookie", "weir_browser"}},
                                reports = true,
                              },
                              {
                                name = "signup",
                                methods = {["POST"] = true},
                                paths = {{{"signup"}}, {{"sign-up"}}, {{"register"}}},
                              },
                              {
                                name = "sms",
                                paths = {{{"sms"}}},
                                attributes = {{attribute = "target", kind = "field", "to", "phone"}},
                              },
                              {
                                name = "chat",
                                paths = {{{"chat"}}, {{"chat"}, {"", ""}, open = true}, {{"v1"}, {"chat"}, {"completions"}}},
                                attributes = {{attribute = "prompt", kind = "body", "prompt"}},
                              },
                            },
                          }

                          ---- readers

                          local NONE = {}

                          local function decode_byte(hex) return string.char(tonumber(hex, 16)) end

                          local function unescape(text)
                            if not text:find("%", 1, true) then return text end
                            return (text:gsub("%%(%x%x)", decode_byte))
                          end

                          -- Each reader calls found(value) for every value that one of a source's names has.
                          local readers = {}

                          function readers.value(_, value, found) found(value) end

                          function readers.header(request, name, found)
                            local headers = request.headers
                            for i = 0, headers:getNumValues(name) - 1 do
                              local value = headers:getAtIndex(name, i)
                              -- "Bearer" has many spellings, and each would be a new caller.
                              found(name == "authorization" and value:match("^%a+%s+(.*)") or value)
                            end
                          end

                          function readers.host(request, _, found) found(request.host) end

                          function readers.path(request, _, found) found(request.path) end

                          -- Leaves a value where the rate limit filters' descriptors look for it.
                          local function send(request, key, value) request.metadata:set("weir", key, value) end

                          -- Envoy's objects go dead whenever the script waits, so this is called again after it has.
                          local function attach(request)
                            request.headers, request.metadata = request.handle:headers(), request.handle:streamInfo():dynamicMetadata()
                          end

                          ---- actions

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

                          ---- cookies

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

                          ---- verified

                          local function found_each(value, found)
                            if type(value) == "table" then
                              for _, item in ipairs(value) do found_each(item, found) end
                            elseif type(value) == "number" and value % 1 == 0 then
                              found(string.format("%.0f", value))
                            elseif value ~= nil then
                              found(tostring(value))
                            end
                          end

                          -- A name with dots is a key of its own, as a URL is, or else a way into nested objects.
                          local function look_up(object, name)
                            if object[name] ~= nil then return object[name] end
                            for key in name:gmatch("[^.]+") do
                              if type(object) ~= "table" then return nil end
                              object = object[key]
                            end
                            return object
                          end

                          -- Each JWT filter, a mesh's too, leaves the claims that it has verified under a key of its own.
                          function readers.claim(request, name, found)
                            local tokens = request.metadata:get("envoy.filters.http.jwt_authn")
                            if not tokens then return end
                            for _, claims in pairs(tokens) do
                              if type(claims) == "table" and (not policy.issuer or claims.iss == policy.issuer) then
                                found_each(look_up(claims, name), found)
                              end
                            end
                          end

                          function readers.metadata(request, name, found)
                            found_each(look_up(request.metadata:get("envoy.filters.http.ext_authz") or NONE, name), found)
                          end

                          function readers.peer(request, part, found)
                            local tls = request.handle:streamInfo():downstreamSslConnection()
                            if not tls then return end
                            if part == "uri" then found_each(tls:uriSanPeerCertificate(), found) end
                            if part == "dns" then found_each(tls:dnsSansPeerCertificate(), found) end
                            if part == "subject" then found(tls:subjectPeerCertificate()) end
                          end

                          ---- fields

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

                          ---- json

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

                          ---- multipart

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

                          ---- prompt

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

                          ---- body

                          local PLAIN_CHARSETS = {["utf-8"] = true, utf8 = true, ["us-ascii"] = true, ["iso-8859-1"] = true, ["windows-1252"] = true}

                          -- Lua's own buffering answers 413 past Envoy's limit. So a body of unknown length is copied as it
                          -- passes, while the filter weir.wait_for_body keeps the request from Weir.
                          local function copy_chunks(request)
                            local chunks, size = {}, 0
                            send(request, "body.wait", true)
                            for chunk in request.handle:bodyChunks() do
                              size = size + chunk:length()
                              if size > policy.max_body then break end
                              chunks[#chunks + 1] = chunk:getBytes(0, chunk:length())
                            end
                            attach(request)
                            send(request, "body.wait", false)
                            request.overlong = size > policy.max_body
                            return not request.overlong and table.concat(chunks) or nil
                          end

                          -- Gives the body, "" if there is none, or nil if it cannot be read.
                          local function receive_body(request, sources)
                            local headers = request.headers
                            local length = tonumber(headers:get("content-length") or "")
                            if length == 0 then return "" end
                            if (headers:get("content-encoding") or "identity"):lower() ~= "identity" then return nil end
                            if length then
                              local buffer = length <= policy.max_body and request.handle:body()
                              attach(request)
                              return buffer and buffer:getBytes(0, buffer:length()) or nil
                            end
                            -- The caller on a two-way stream waits for the answer before it ends the body.
                            if headers:get("upgrade") then return headers:get(":method") == "GET" and "" or nil end
                            local media = headers:get("content-type") or ""
                            if media:find("^application/grpc") or media:find("^application/connect") then return nil end
                            for _, source in ipairs(sources) do send(request, source.attribute, policy.unreadable) end
                            local body = copy_chunks(request)
                            for _, source in ipairs(sources) do send(request, source.attribute, "") end
                            return body
                          end

                          -- Applications often ignore the content type, so a body is read as each thing that it could be.
                          local function parse_body(fields, body, content_type)
                            local media = content_type:lower()
                            local json = body:match("^%s*()[{[]") or body:match("^\239\187\191%s*()[{[]")
                            local multipart = media:find("multipart/", 1, true)
                            local form = media:find("x-www-form-urlencoded", 1, true) or media == "" and not json
                            if json then fields:read(parse_json, body, json) end
                            if multipart then fields:read(parse_multipart, body, content_type) end
                            if form and (not json or body:find("[&;]")) then fields:read(parse_form, body) end
                            assert(json or multipart or form and not body:find("^%s*[/#<]") and not body:find("%z"))
                            for charset in media:gmatch('charset%s*=%s*"?([%w_-]*)') do assert(PLAIN_CHARSETS[charset]) end
                          end

                          local function read_body(request, sources)
                            request.body = receive_body(request, sources)
                            local names = {}
                            for _, source in ipairs(sources) do
                              for _, name in ipairs(source.kind == "field" and source or {}) do names[#names + 1] = name end
                            end
                            if #names == 0 then return end
                            local fields = Fields.new(names)
                            fields:read(parse_form, query_of(request))
                            if not request.body then
                              fields.unreadable = true
                            elseif request.body ~= "" then
                              fields:read(parse_body, request.body, request.headers:get("content-type") or "")
                            end
                            request.fields = fields
                          end

                          function readers.field(request, name, found) request.fields:each(name, found) end

                          local VIEWS = {GET = true, HEAD = true, OPTIONS = true}

                          -- To fetch a form is not to leave its fields out, unless the action names that method.
                          local function only_views(request)
                            for _, action in ipairs(request.actions) do
                              if action.methods then return false end
                            end
                            return VIEWS[request.headers:get(":method")] and request.body == ""
                          end

                          ---- request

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
                      clear_route_cache: false
                  - # Authorizes nothing, and calls nobody. It holds a request of unknown length while the script reads it.
                    name: weir.wait_for_body
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
                      http_service: {server_uri: {uri: "http://nowhere.invalid", cluster: weir-no-such-cluster, timeout: 1s}}
                      failure_mode_allow: true
                      with_request_body: {max_request_bytes: 1048577, allow_partial_message: true}
                      filter_enabled_metadata: {filter: weir, path: [{key: body.wait}], value: {bool_match: true}}
                      stat_prefix: weir_wait_for_body
                      charge_cluster_response_stats: false
                  - # Refuses nothing. It marks what one address sends past this rate.
                    name: weir.mark_flood
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.local_ratelimit.v3.LocalRateLimit
                      stat_prefix: weir_flood
                      token_bucket: {max_tokens: 500, tokens_per_fill: 100, fill_interval: 1s}
                      filter_enabled: {default_value: {numerator: 100}}
                      request_headers_to_add_when_not_enforced: [{header: {key: x-weir-flood, value: "true"}}]
                      descriptors: [{entries: [{key: masked_remote_address}], token_bucket: {max_tokens: 500, tokens_per_fill: 100, fill_interval: 1s}}]
                      always_consume_default_token_bucket: false
                      rate_limits: [{actions: [{masked_remote_address: {v6_prefix_mask_len: 64}}]}]
                      max_dynamic_descriptors: 10000
                  - # Asks Weir about marked requests, and refuses them if it cannot answer.
                    name: weir.ask_flood
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ratelimit.v3.RateLimit
                      domain: edge
                      timeout: 5s
                      failure_mode_deny: true
                      rate_limit_service: {grpc_service: {envoy_grpc: {cluster_name: weir-flood}}, transport_api_version: V3}
                      status_on_error: {code: TooManyRequests}
                      stat_prefix: weir_flood
                      rate_limits:
                        - actions:
                            - header_value_match:
                                descriptor_value: "8d95aa2d"
                                descriptor_key: weir_config
                                expect_match: true
                                headers: [{name: x-weir-flood, present_match: true}]
                            - {metadata: {descriptor_key: action, metadata_key: {key: weir, path: [{key: action}]}, default_value: page}}
                            - {remote_address: {}}
                            - {metadata: {descriptor_key: account, metadata_key: {key: weir, path: [{key: account}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: device, metadata_key: {key: weir, path: [{key: device}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: cookie, metadata_key: {key: weir, path: [{key: cookie}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: target, metadata_key: {key: weir, path: [{key: target}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: browser, metadata_key: {key: weir, path: [{key: browser}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: prompt, metadata_key: {key: weir, path: [{key: prompt}]}, skip_if_absent: true}}
                            - {request_headers: {header_name: ":method", descriptor_key: method, skip_if_absent: true}}
                            - {request_headers: {header_name: accept, descriptor_key: accept, skip_if_absent: true}}
                        - actions:
                            - {metadata: {descriptor_key: action, metadata_key: {key: weir, path: [{key: action.repeated}]}}}
                            - header_value_match:
                                descriptor_value: "8d95aa2d"
                                descriptor_key: weir_config
                                expect_match: true
                                headers: [{name: x-weir-flood, present_match: true}]
                            - {metadata: {descriptor_key: account, metadata_key: {key: weir, path: [{key: account.2}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: account, metadata_key: {key: weir, path: [{key: account.3}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: account, metadata_key: {key: weir, path: [{key: account.4}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: device, metadata_key: {key: weir, path: [{key: device.2}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: device, metadata_key: {key: weir, path: [{key: device.3}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: device, metadata_key: {key: weir, path: [{key: device.4}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: target, metadata_key: {key: weir, path: [{key: target.2}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: target, metadata_key: {key: weir, path: [{key: target.3}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: target, metadata_key: {key: weir, path: [{key: target.4}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: browser, metadata_key: {key: weir, path: [{key: browser.2}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: browser, metadata_key: {key: weir, path: [{key: browser.3}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: browser, metadata_key: {key: weir, path: [{key: browser.4}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: action, metadata_key: {key: weir, path: [{key: action.2}]}, skip_if_absent: true}}
                  - # Asks Weir about other requests, and lets them pass if it cannot answer.
                    name: weir.ask
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ratelimit.v3.RateLimit
                      domain: edge
                      timeout: 0.25s
                      rate_limit_service: {grpc_service: {envoy_grpc: {cluster_name: weir}}, transport_api_version: V3}
                      rate_limits:
                        - actions:
                            - header_value_match:
                                descriptor_value: "8d95aa2d"
                                descriptor_key: weir_config
                                expect_match: false
                                headers: [{name: x-weir-flood, present_match: true}]
                            - {metadata: {descriptor_key: action, metadata_key: {key: weir, path: [{key: action}]}, default_value: page}}
                            - {remote_address: {}}
                            - {metadata: {descriptor_key: account, metadata_key: {key: weir, path: [{key: account}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: device, metadata_key: {key: weir, path: [{key: device}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: cookie, metadata_key: {key: weir, path: [{key: cookie}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: target, metadata_key: {key: weir, path: [{key: target}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: browser, metadata_key: {key: weir, path: [{key: browser}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: prompt, metadata_key: {key: weir, path: [{key: prompt}]}, skip_if_absent: true}}
                            - {request_headers: {header_name: ":method", descriptor_key: method, skip_if_absent: true}}
                            - {request_headers: {header_name: accept, descriptor_key: accept, skip_if_absent: true}}
                        - actions:
                            - {metadata: {descriptor_key: action, metadata_key: {key: weir, path: [{key: action.repeated}]}}}
                            - header_value_match:
                                descriptor_value: "8d95aa2d"
                                descriptor_key: weir_config
                                expect_match: false
                                headers: [{name: x-weir-flood, present_match: true}]
                            - {metadata: {descriptor_key: account, metadata_key: {key: weir, path: [{key: account.2}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: account, metadata_key: {key: weir, path: [{key: account.3}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: account, metadata_key: {key: weir, path: [{key: account.4}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: device, metadata_key: {key: weir, path: [{key: device.2}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: device, metadata_key: {key: weir, path: [{key: device.3}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: device, metadata_key: {key: weir, path: [{key: device.4}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: target, metadata_key: {key: weir, path: [{key: target.2}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: target, metadata_key: {key: weir, path: [{key: target.3}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: target, metadata_key: {key: weir, path: [{key: target.4}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: browser, metadata_key: {key: weir, path: [{key: browser.2}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: browser, metadata_key: {key: weir, path: [{key: browser.3}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: browser, metadata_key: {key: weir, path: [{key: browser.4}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: action, metadata_key: {key: weir, path: [{key: action.2}]}, skip_if_absent: true}}
                        - actions:
                            - {metadata: {descriptor_key: hold, metadata_key: {key: envoy.filters.http.ratelimit, path: [{key: hold}]}}}
                            - extension:
                                name: envoy.rate_limit_descriptors.expr
                                typed_config:
                                  "@type": type.googleapis.com/envoy.extensions.rate_limit_descriptors.expr.v3.Descriptor
                                  descriptor_key: status
                                  skip_if_error: true
                                  text: 'response.code_details == "via_upstream" || response.code in [502, 503] ? response.code : 0'
                          # Sent when the request has ended, unless an entry that it needs has no value.
                          apply_on_stream_done: true
                        - actions:
                            - {metadata: {descriptor_key: action, metadata_key: {key: weir, path: [{key: action.reports.login}]}}}
                            - extension:
                                name: envoy.rate_limit_descriptors.expr
                                typed_config:
                                  "@type": type.googleapis.com/envoy.extensions.rate_limit_descriptors.expr.v3.Descriptor
                                  descriptor_key: report
                                  text: '{400: "failed_login", 401: "failed_login", 403: "failed_login", 422: "failed_login", 200: "succeeded_login", 201: "succeeded_login", 204: "succeeded_login", 302: "succeeded_login", 303: "succeeded_login"}[int(response.code)]'
                            - {remote_address: {}}
                            - {metadata: {descriptor_key: account, metadata_key: {key: weir, path: [{key: account}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: device, metadata_key: {key: weir, path: [{key: device}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: target, metadata_key: {key: weir, path: [{key: target}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: browser, metadata_key: {key: weir, path: [{key: browser}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: account, metadata_key: {key: weir, path: [{key: account.2}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: account, metadata_key: {key: weir, path: [{key: account.3}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: account, metadata_key: {key: weir, path: [{key: account.4}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: device, metadata_key: {key: weir, path: [{key: device.2}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: device, metadata_key: {key: weir, path: [{key: device.3}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: device, metadata_key: {key: weir, path: [{key: device.4}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: target, metadata_key: {key: weir, path: [{key: target.2}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: target, metadata_key: {key: weir, path: [{key: target.3}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: target, metadata_key: {key: weir, path: [{key: target.4}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: browser, metadata_key: {key: weir, path: [{key: browser.2}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: browser, metadata_key: {key: weir, path: [{key: browser.3}]}, skip_if_absent: true}}
                            - {metadata: {descriptor_key: browser, metadata_key: {key: weir, path: [{key: browser.4}]}, skip_if_absent: true}}
                          # Sent when the request has ended, unless an entry that it needs has no value.
                          apply_on_stream_done: true
                  - # Holds a request for as long as Weir says.
                    name: weir.delay
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.fault.v3.HTTPFault
                      delay: {header_delay: {}, percentage: {numerator: 100}}
                      headers: [{name: x-envoy-fault-delay-request, present_match: true}]
                      delay_percent_runtime: weir.delay.percent
                      delay_duration_runtime: weir.delay.ms
                      disable_downstream_cluster_stats: true
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
                access_log:
                  - name: envoy.access_loggers.stdout
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.access_loggers.stream.v3.StdoutAccessLog
                      log_format:
                        json_format:
                          action: "%DYNAMIC_METADATA(weir:action)%%METADATA(ROUTE:weir:action)%"
                          attributes: {account: "%DYNAMIC_METADATA(weir:account)%"}
                          client: "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%"
                          duration_ms: "%DURATION%"
                          flags: "%RESPONSE_FLAGS%"
                          host: "%REQ(:AUTHORITY)%"
                          limit: "%DYNAMIC_METADATA(envoy.filters.http.ratelimit:limit)%"
                          method: "%REQ(:METHOD)%"
                          path: "%PATH(NQ)%"
                          shadow_limit: "%DYNAMIC_METADATA(envoy.filters.http.ratelimit:shadow_limit)%"
                          shadow_verdict: "%DYNAMIC_METADATA(envoy.filters.http.ratelimit:shadow_verdict)%"
                          status: "%RESPONSE_CODE%"
                          time: "%START_TIME%"
                          verdict: "%DYNAMIC_METADATA(envoy.filters.http.ratelimit:verdict)%"
                        omit_empty_values: true
                use_remote_address: true
                upgrade_configs: [{upgrade_type: websocket}]
                normalize_path: true
                # The page and the JSON for a marked request that Weir could not answer about.
                local_reply_config:
                  mappers:
                    - filter:
                        and_filter:
                          filters:
                            - {response_flag_filter: {flags: [RLSE]}}
                            - {header_filter: {header: {name: x-weir-flood, present_match: true}}}
                            - {header_filter: {header: {name: accept, string_match: {contains: text/html}}}}
                      body:
                        inline_string: |-
                          <!doctype html><html dir="auto" lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1"><meta name="robots" content="noindex"><link rel="icon" href="data:,"><title>Too many requests</title><style>:root { color-scheme: light dark; --page: #f4f6f8; --card: #fff; --text: #17212b; --soft: #4a5866; --accent: #0b5fa5 }
                          @media (prefers-color-scheme: dark) {
                          :root { --page: #11171d; --card: #1b242d; --text: #eef2f5; --soft: #b0bcc7; --accent: #7dbcf2 }
                          }
                          body { display: grid; place-items: center; min-height: 100vh; margin: 0; background: var(--page); color: var(--text); font: 1rem/1.5 system-ui, sans-serif }
                          main { max-width: 26rem; margin: 1rem; padding: 2rem; border-radius: .75rem; background: var(--card); box-shadow: 0 1px 4px #0003; overflow-wrap: anywhere }
                          h1 { margin: 0; font-size: 1.5rem; line-height: 1.25 }
                          p { margin: 1rem 0 0 }
                          #why, #help { color: var(--soft) }
                          a { color: var(--accent) }
                          progress { width: 100%; margin-top: 1.25rem; accent-color: var(--accent) }
                          button { margin: 1.25rem 0 0; margin-inline-end: .75rem; padding: .7rem 1.25rem; border: 1px solid var(--accent); border-radius: .4rem; background: none; color: var(--accent); font: inherit; cursor: pointer }
                          #retry { background: var(--accent); color: var(--card) }
                          @media (prefers-reduced-motion) { progress { display: none } }
                          </style><main id="main"><h1 id="title">Too many requests</h1><p id="why">There have been more requests than this site allows in a short time.</p><div><p id="come_back">Please try again <span id="when" data-seconds="5">in 5 seconds</span>.</p><p id="ready" role="status" hidden>You can try again now.</p></div><button id="retry" hidden>Try again</button><button id="back" hidden>Go back</button></main><script>const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
                          const show = (id, shown = true) => { element(id).hidden = !shown; };
                          const page = element("main").dataset;
                          function countDown(end) {
                          const left = (end - Date.now()) / 1000;
                          if (left <= 0) {
                          show("come_back", false);
                          if (!page.form) show("retry");
                          return show("ready");
                          }
                          const [size, unit] = left <= 90 ? [1, "second"] : left <= 5400 ? [60, "minute"] : left <= 172800 ? [3600, "hour"] : [86400, "day"];
                          element("when").textContent = new Intl.RelativeTimeFormat(document.documentElement.lang).format(Math.ceil(left / size), unit);
                          setTimeout(countDown, 1000, end);
                          }
                          element("retry").onclick = () => location.reload();
                          element("back").onclick = () => history.back();
                          show("back", !page.form && history.length > 1);
                          if (element("when")) countDown(Date.now() + 1000 * Number(element("when").dataset.seconds));
                          </script></html>
                      body_format_override: {text_format_source: {inline_string: "%LOCAL_REPLY_BODY%"}, content_type: "text/html; charset=utf-8"}
                      headers_to_add:
                        - {header: {key: Cache-Control, value: no-store}}
                        - header:
                            key: Content-Security-Policy
                            value: "default-src 'none'; base-uri 'none'; img-src data:; style-src 'sha256-uu2O6LjNoh+9b1gXfEaFN7nhkc6BRde4LY8X9DQKayQ='; script-src 'sha256-x4AmgmFN6FZbWiZQ5BhCgPFf/IcJZykORHvfYYXw2TU='"
                        - {header: {key: Retry-After, value: "5"}}
                    - filter:
                        and_filter:
                          filters: [{response_flag_filter: {flags: [RLSE]}}, {header_filter: {header: {name: x-weir-flood, present_match: true}}}]
                      body:
                        inline_string: '{"error":{"type":"rate_limit_error","code":"rate_limit_exceeded","message":"Too many requests. Try again in 5 seconds.","retry_after":5}}'
                      body_format_override: {text_format_source: {inline_string: "%LOCAL_REPLY_BODY%"}, content_type: application/json}
                      headers_to_add: [{header: {key: Cache-Control, value: no-store}}, {header: {key: Retry-After, value: "5"}}]
      per_connection_buffer_limit_bytes: 1048576
  clusters:
    - name: weir
      type: STRICT_DNS
      connect_timeout: 1s
      load_assignment:
        cluster_name: weir
        endpoints: [{lb_endpoints: [{endpoint: {address: {socket_address: {address: weir, port_value: 8081}}}}]}]
      health_checks:
        - {timeout: 1s, interval: 1s, unhealthy_threshold: 2, healthy_threshold: 1, grpc_health_check: {}, no_traffic_interval: 1s}
      circuit_breakers: {thresholds: [{max_pending_requests: 100000, max_requests: 100000}]}
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          explicit_http_config: {http2_protocol_options: {}}
      dns_lookup_family: V4_PREFERRED
      common_lb_config: {healthy_panic_threshold: {value: 1}, update_merge_window: 0s}
      ignore_health_on_host_removal: true
    - name: weir-flood
      type: STRICT_DNS
      connect_timeout: 1s
      load_assignment:
        cluster_name: weir-flood
        endpoints: [{lb_endpoints: [{endpoint: {address: {socket_address: {address: weir, port_value: 8081}}}}]}]
      health_checks:
        - {timeout: 1s, interval: 1s, unhealthy_threshold: 2, healthy_threshold: 1, grpc_health_check: {}, no_traffic_interval: 1s}
      circuit_breakers: {thresholds: [{max_connections: 1, max_pending_requests: 512, max_requests: 100000}]}
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          explicit_http_config: {http2_protocol_options: {max_concurrent_streams: 16}}
      dns_lookup_family: V4_PREFERRED
      common_lb_config: {healthy_panic_threshold: {value: 1}, update_merge_window: 0s}
      ignore_health_on_host_removal: true
    - name: backend
      type: STRICT_DNS
      connect_timeout: 1s
      load_assignment:
        cluster_name: backend
        endpoints: [{lb_endpoints: [{endpoint: {address: {socket_address: {address: backend, port_value: 9000}}}}]}]
      dns_lookup_family: V4_PREFERRED
admin: {address: {socket_address: {address: 127.0.0.1, port_value: 9901}}}
