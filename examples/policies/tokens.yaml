# Model tokens, charged after each answer. examples/envoy/tokens.yaml is what `weir envoy` prints for it.
# `weir init llm` writes a policy that also holds an estimate while each request runs.
domain: models

request:
  # DEMO ONLY. This key is public, so anyone can forge an account. Name your identity provider's issuer, audiences and keys.
  jwt: {issuer: https://insecure-demo.invalid, jwks: demo-jwks.json, required: true}
  attributes:
    account: {claim: sub}
  actions:
    model: {llm: openai}

limits:
  - name: tokens-an-hour
    by: [account]
    counts: tokens
    limit: 100000
    per: 1h

  - name: tokens-a-month
    by: [account]
    counts: tokens
    limit: 2000000
    per: month

  # Tokens are known only afterwards, so this bounds how far requests sent at once can overspend.
  - name: requests
    by: [account]
    limit: 60
    per: 1m
    algorithm: token_bucket
    burst: 10

  # Tokens with no subject share one account's limits, and do not escape them.
  - {name: no-subject-tokens-an-hour, unless: {account: "*"}, by: [], counts: tokens, limit: 100000, per: 1h}
  - {name: no-subject-tokens-a-month, unless: {account: "*"}, by: [], counts: tokens, limit: 2000000, per: month}
  - {name: no-subject-requests, unless: {account: "*"}, by: [], limit: 60, per: 1m, algorithm: token_bucket, burst: 10}
