# A gateway to a model server. After a change, run: weir check policy.yaml
domain: models

# How Envoy reads a request. After a change, run: weir envoy --policy policy.yaml > envoy.yaml
request:
  trusted_hops: 0  # the load balancers in front of Envoy
  # jwt: {issuer: https://id.example.com, jwks: https://id.example.com/jwks.json, audiences: [models]}
  max_body_kib: 4096
  attributes:
    team: {claim: team}
  actions:
    chat:
      method: POST
      path: [/v1/chat/completions, /v1/responses, /v1/messages]
      attributes:
        model: {field: model}

attributes:
  caller: {first_of: [team, ip]}

limits:
  - name: requests
    when: {action: chat}
    by: [caller]
    limit: 60
    per: 1m
    algorithm: token_bucket
    # Any model that is not listed is dear.
    weight:
      model: {"*-mini": 1, "*": 5}
