# What the policy must keep doing. Run: weir test --policy policy.yaml tests.yaml
cases:
  - name: a team runs 20 requests at once, and another team has its own
    steps:
      - {send: &small {action: chat, team: red, model: gpt-4o-mini, max_tokens: 100}, times: 20, lasts: 10s, expect: allow}
      - {send: *small, expect: refuse, limit: requests-at-once}
      - {send: {action: chat, team: blue, model: gpt-4o-mini}, expect: allow}
      - {wait: 10s}
      - {send: *small, expect: allow}

  - name: an estimate is held while a request runs, and what it did not use comes back
    steps:
      - {send: &long {action: chat, team: red, model: gpt-4o, input_tokens: 34000, max_tokens: 16000}, times: 4, lasts: 10s, usage: {in: 30000, out: 500}, expect: allow}
      - {send: *long, expect: refuse, limit: tokens-a-minute}
      - {wait: 10s}
      - {send: *long, expect: allow}

  - name: an answer with no usage pays the estimate, and an error pays nothing
    steps:
      - {send: *long, times: 10, status: 503, expect: allow}
      - {send: *long, times: 4, status: 200, expect: allow}
      - {send: *long, expect: refuse, limit: tokens-a-minute}

  - name: 100 dollars buy 100 answers at a dollar each, until the month ends
    steps:
      - {send: &dollar {action: chat, team: red, model: gpt-4o, max_tokens: 100000}, times: 100, every: 1h, usage: {out: 100000}, expect: allow}
      - {wait: 1h}
      - {send: *dollar, expect: refuse, limit: dollars-a-month}
      - {wait: 27d}
      - {send: *dollar, expect: allow}

  - name: a model that is not listed has the highest price
    steps:
      - {send: &unknown {action: chat, team: red, model: brand-new, max_tokens: 100000}, times: 16, every: 1h, usage: {out: 100000}, expect: allow}
      - {wait: 1h}
      - {send: *unknown, expect: refuse, limit: dollars-a-month}

  - name: a caller with no team is counted by address, at any path
    steps:
      - {send: {method: POST, path: /v1/messages, remote_address: 192.0.2.1}, times: 20, lasts: 10s, expect: allow}
      - {send: {method: POST, path: /generate, remote_address: 192.0.2.1}, expect: refuse, limit: requests-at-once}

  - name: listing the models is free
    steps:
      - {send: {method: GET, path: /v1/models, team: red}, times: 100, lasts: 10s, expect: allow}
