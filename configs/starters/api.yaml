# An API with keys, organisations, plans and a monthly quota. After a change, run: weir check policy.yaml
domain: api

# How Envoy reads a request. After a change, run: weir envoy --policy policy.yaml > envoy.yaml
request:
  trusted_hops: 0  # the load balancers in front of Envoy
  # jwt: {issuer: https://id.example.com, jwks: https://id.example.com/jwks.json, audiences: [api]}
  attributes:
    api_key: {header: x-api-key}
    # From a verified token. If an ext_authz service looks keys up, write {metadata: org} and {metadata: plan}.
    org: {claim: org}
    plan: {claim: plan}
  actions:
    write: {method: [POST, PUT, PATCH, DELETE]}

attributes:
  # Limits go by the hash, so that no API key is stored, exported or shown.
  key_hash: {sha256: api_key}
  customer: {first_of: [org, key_hash]}

limits:
  - name: key-rate
    by: [key_hash]
    limit: 60
    per: 1m
    algorithm: token_bucket
    weight:
      action: {write: 5}
    scale: &plans
      plan: {pro: 10, enterprise: 100}

  # All of an organisation's keys together.
  - name: org-rate
    by: [org]
    limit: 300
    per: 1m
    algorithm: token_bucket
    scale: *plans

  # For one customer's own quota, see: weir ctl override --help
  - name: monthly-quota
    by: [customer]
    limit: 10000
    per: month
    # For billing, see: weir ctl usage --help
    usage: true
    scale: *plans

  # Envoy does not check keys, so this bounds a caller who makes them up.
  - name: address-rate
    unless: {org: "*"}
    by: [ip]
    limit: 600
    per: 1m
    algorithm: token_bucket
