# What the policy must keep doing. Run: weir test --policy policy.yaml tests.yaml
cases:
  - name: a team gets 60 calls a minute to a small model, and another team has its own
    steps:
      - {send: &small {method: POST, path: /v1/chat/completions, team: red, model: gpt-mini}, times: 60, expect: allow}
      - {send: *small, expect: refuse, limit: requests}
      - {send: {method: POST, path: /v1/chat/completions, team: blue, model: gpt-mini}, expect: allow}
      - {wait: 1m}
      - {send: *small, times: 60, expect: allow}

  - name: any other model costs five times as much
    steps:
      - {send: &large {method: POST, path: /v1/chat/completions, team: red, model: brand-new}, times: 12, expect: allow}
      - {send: *large, expect: refuse, limit: requests}

  - name: a caller with no team is counted by address
    steps:
      - {send: &anonymous {method: POST, path: /v1/messages, remote_address: 192.0.2.1, model: gpt-mini}, times: 60, expect: allow}
      - {send: *anonymous, expect: refuse, limit: requests}

  - name: listing the models is free
    steps:
      - {send: {method: GET, path: /v1/models, team: red}, times: 100, expect: allow}
