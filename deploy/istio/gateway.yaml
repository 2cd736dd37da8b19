# The policy is that of the Helm chart.
# Asks Weir about each request, in domain "edge". Needs Envoy 1.36 or later.
# Do not edit this: change the policy, and run
#
#   weir envoy --policy policy.yaml --format istio

# The chart's networkPolicy.proxies must name this namespace and these labels.
# Each filter goes just before the router, so they run in the order written.
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: {name: weir, namespace: istio-system}
spec:
  workloadSelector: {labels: {istio: ingressgateway}}
  configPatches:
    - applyTo: HTTP_FILTER
      match:
        context: GATEWAY
        listener:
          filterChain: {filter: {name: envoy.filters.network.http_connection_manager, subFilter: {name: envoy.filters.http.router}}}
      patch:
        operation: INSERT_BEFORE
        value:
          # Finds the action and the attributes. Only the table at its top comes from the policy.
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
                    {attribute = "path", kind = "path", ""},
                    {attribute = "cookie", kind = "passes", "weir_pass_"},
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
    - applyTo: HTTP_FILTER
      match:
        context: GATEWAY
        listener:
          filterChain: {filter: {name: envoy.filters.network.http_connection_manager, subFilter: {name: envoy.filters.http.router}}}
      patch:
        operation: INSERT_BEFORE
        value:
          # Refuses nothing. It marks what one address sends past this rate.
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
    - applyTo: HTTP_FILTER
      match:
        context: GATEWAY
        listener:
          filterChain: {filter: {name: envoy.filters.network.http_connection_manager, subFilter: {name: envoy.filters.http.router}}}
      patch:
        operation: INSERT_BEFORE
        value:
          # Asks Weir about marked requests, and refuses them if it cannot answer.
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
                      descriptor_value: "1ce20e05"
                      descriptor_key: weir_config
                      expect_match: true
                      headers: [{name: x-weir-flood, present_match: true}]
                  - {metadata: {descriptor_key: action, metadata_key: {key: weir, path: [{key: action}]}, default_value: page}}
                  - {remote_address: {}}
                  - {metadata: {descriptor_key: account, metadata_key: {key: weir, path: [{key: account}]}, skip_if_absent: true}}
                  - {metadata: {descriptor_key: path, metadata_key: {key: weir, path: [{key: path}]}, skip_if_absent: true}}
                  - {metadata: {descriptor_key: cookie, metadata_key: {key: weir, path: [{key: cookie}]}, skip_if_absent: true}}
                  - {request_headers: {header_name: ":method", descriptor_key: method, skip_if_absent: true}}
                  - {request_headers: {header_name: accept, descriptor_key: accept, skip_if_absent: true}}
              - actions:
                  - {metadata: {descriptor_key: action, metadata_key: {key: weir, path: [{key: action.repeated}]}}}
                  - header_value_match:
                      descriptor_value: "1ce20e05"
                      descriptor_key: weir_config
                      expect_match: true
                      headers: [{name: x-weir-flood, present_match: true}]
                  - {metadata: {descriptor_key: account, metadata_key: {key: weir, path: [{key: account.2}]}, skip_if_absent: true}}
                  - {metadata: {descriptor_key: account, metadata_key: {key: weir, path: [{key: account.3}]}, skip_if_absent: true}}
                  - {metadata: {descriptor_key: account, metadata_key: {key: weir, path: [{key: account.4}]}, skip_if_absent: true}}
    - applyTo: HTTP_FILTER
      match:
        context: GATEWAY
        listener:
          filterChain: {filter: {name: envoy.filters.network.http_connection_manager, subFilter: {name: envoy.filters.http.router}}}
      patch:
        operation: INSERT_BEFORE
        value:
          # Asks Weir about other requests, and lets them pass if it cannot answer.
          name: weir.ask
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.http.ratelimit.v3.RateLimit
            domain: edge
            timeout: 0.25s
            rate_limit_service: {grpc_service: {envoy_grpc: {cluster_name: weir}}, transport_api_version: V3}
            rate_limits:
              - actions:
                  - header_value_match:
                      descriptor_value: "1ce20e05"
                      descriptor_key: weir_config
                      expect_match: false
                      headers: [{name: x-weir-flood, present_match: true}]
                  - {metadata: {descriptor_key: action, metadata_key: {key: weir, path: [{key: action}]}, default_value: page}}
                  - {remote_address: {}}
                  - {metadata: {descriptor_key: account, metadata_key: {key: weir, path: [{key: account}]}, skip_if_absent: true}}
                  - {metadata: {descriptor_key: path, metadata_key: {key: weir, path: [{key: path}]}, skip_if_absent: true}}
                  - {metadata: {descriptor_key: cookie, metadata_key: {key: weir, path: [{key: cookie}]}, skip_if_absent: true}}
                  - {request_headers: {header_name: ":method", descriptor_key: method, skip_if_absent: true}}
                  - {request_headers: {header_name: accept, descriptor_key: accept, skip_if_absent: true}}
              - actions:
                  - {metadata: {descriptor_key: action, metadata_key: {key: weir, path: [{key: action.repeated}]}}}
                  - header_value_match:
                      descriptor_value: "1ce20e05"
                      descriptor_key: weir_config
                      expect_match: false
                      headers: [{name: x-weir-flood, present_match: true}]
                  - {metadata: {descriptor_key: account, metadata_key: {key: weir, path: [{key: account.2}]}, skip_if_absent: true}}
                  - {metadata: {descriptor_key: account, metadata_key: {key: weir, path: [{key: account.3}]}, skip_if_absent: true}}
                  - {metadata: {descriptor_key: account, metadata_key: {key: weir, path: [{key: account.4}]}, skip_if_absent: true}}
    - applyTo: HTTP_FILTER
      match:
        context: GATEWAY
        listener:
          filterChain: {filter: {name: envoy.filters.network.http_connection_manager, subFilter: {name: envoy.filters.http.router}}}
      patch:
        operation: INSERT_BEFORE
        value:
          # Holds a request for as long as Weir says.
          name: weir.delay
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.http.fault.v3.HTTPFault
            delay: {header_delay: {}, percentage: {numerator: 100}}
            headers: [{name: x-envoy-fault-delay-request, present_match: true}]
            delay_percent_runtime: weir.delay.percent
            delay_duration_runtime: weir.delay.ms
            disable_downstream_cluster_stats: true
    - applyTo: HTTP_FILTER
      match:
        context: GATEWAY
        listener:
          filterChain: {filter: {name: envoy.filters.network.http_connection_manager, subFilter: {name: envoy.filters.http.router}}}
      patch:
        operation: INSERT_BEFORE
        value:
          # Keeps an Envoy further along from acting on these again.
          name: weir.strip
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
            mutations: {request_mutations: [{remove: x-envoy-fault-delay-request}, {remove: x-weir-flood}]}
    - applyTo: NETWORK_FILTER
      match: {context: GATEWAY, listener: {filterChain: {filter: {name: envoy.filters.network.http_connection_manager}}}}
      patch:
        operation: MERGE
        value:
          name: envoy.filters.network.http_connection_manager
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
            access_log:
              - name: envoy.access_loggers.stdout
                typed_config:
                  "@type": type.googleapis.com/envoy.extensions.access_loggers.stream.v3.StdoutAccessLog
                  log_format:
                    json_format:
                      action: "%DYNAMIC_METADATA(weir:action)%"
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
    - applyTo: CLUSTER
      match: {context: GATEWAY}
      patch:
        operation: ADD
        value:
          name: weir
          type: STRICT_DNS
          connect_timeout: 1s
          load_assignment:
            cluster_name: weir
            endpoints:
              - lb_endpoints: [{endpoint: {address: {socket_address: {address: weir-headless.weir.svc.cluster.local, port_value: 8081}}}}]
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
    - applyTo: CLUSTER
      match: {context: GATEWAY}
      patch:
        operation: ADD
        value:
          name: weir-flood
          type: STRICT_DNS
          connect_timeout: 1s
          load_assignment:
            cluster_name: weir-flood
            endpoints:
              - lb_endpoints: [{endpoint: {address: {socket_address: {address: weir-headless.weir.svc.cluster.local, port_value: 8081}}}}]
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
