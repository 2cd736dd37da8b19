# What the policy must keep doing. Run: weir test --policy policy.yaml tests.yaml
cases:
  - name: a key gets 60 reads at once, and then one a second
    steps:
      - {send: &read {method: GET, path: /items, api_key: k1, remote_address: 192.0.2.1}, times: 60, expect: allow}
      - {send: *read, expect: refuse, limit: key-rate}
      - {wait: 1s}
      - {send: *read, times: 100, every: 1s, expect: allow}

  - name: a key and its SHA-256 are one caller
    steps:
      - {send: *read, times: 60, expect: allow}
      - {send: {method: GET, path: /items, key_hash: 6ab9f1eb8f7d3388f4f9d586f66e99fd54080df2c446f0e58668b09c08a16dd0}, expect: refuse, limit: key-rate}

  - name: a write costs five reads
    steps:
      - {send: {method: POST, path: /items, api_key: k1, remote_address: 192.0.2.1}, times: 12, expect: allow}
      - {send: *read, expect: refuse, limit: key-rate}

  - name: the pro plan gets ten times as much
    steps:
      - {send: &pro {method: GET, path: /items, api_key: k1, org: acme, plan: pro}, times: 600, expect: allow}
      - {send: *pro, expect: refuse, limit: key-rate}

  - name: more keys buy an organisation nothing
    steps:
      - {send: {method: GET, path: /items, api_key: "k{n}", org: acme}, times: 300, expect: allow}
      - {send: {method: GET, path: /items, api_key: another, org: acme}, expect: refuse, limit: org-rate}

  - name: made-up keys are bounded by their address
    steps:
      - {send: {method: GET, path: /items, api_key: "k{n}", remote_address: 192.0.2.1}, times: 600, expect: allow}
      - {send: {method: GET, path: /items, api_key: another, remote_address: 192.0.2.1}, expect: refuse, limit: address-rate}

  - name: the quota comes back with the month
    start: 2027-01-31T00:00:00Z
    steps:
      - {send: *read, times: 10000, every: 2s, expect: allow}
      - {send: *read, expect: refuse, limit: monthly-quota}
      - {wait: 1d}
      - {send: *read, expect: allow}
