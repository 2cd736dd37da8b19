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
