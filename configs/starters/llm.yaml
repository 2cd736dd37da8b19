# A gateway to a model server. After a change, run: weir check policy.yaml
domain: models

# How Envoy reads a request. After a change, run: weir envoy --policy policy.yaml > envoy.yaml
request:
  trusted_hops: 0  # the load balancers in front of Envoy
  # A team's API key is a token with the claim `team`. Until you name its issuer, each address is a team.
  # jwt: {issuer: https://id.example.com, jwks: https://id.example.com/jwks.json, audiences: [models], required: true}
  max_body_kib: 16384
  attributes:
    team: {claim: team}
  actions:
    count: {method: POST, path: /v1/messages/count_tokens}
    messages: {method: POST, path: /v1/messages, llm: anthropic}
    # Every other POST, since servers offer a model at more paths than they document.
    chat: {method: POST, llm: openai}

attributes:
  caller: {first_of: [team, ip]}

limits:
  - name: requests-at-once
    when: &model {action: [chat, messages]}
    by: [caller]
    concurrent: 20

  - name: tokens-a-minute
    when: *model
    by: [caller]
    counts: tokens
    limit: 200000
    per: 1m
    # Held until the answer's usage replaces it. The default is for a request that sets no bound on its output.
    reserve: &estimate {from: max_tokens, default: 4096}

  - name: dollars-a-month
    when: *model
    by: [caller]
    counts: tokens
    limit: 100
    per: month
    reserve: *estimate
    # Put your own prices here: dollars for a token of input, and how many times that a token of output costs.
    weight:
      model: {gpt-4o-mini: 0.00000015, gpt-4o: 0.0000025, "*": 0.000015}
      kind: {in: 1, out: 4}
