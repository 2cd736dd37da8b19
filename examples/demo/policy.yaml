# Small numbers, so that the demo reaches them at once.
domain: edge

request:
  attributes:
    account: {claim: sub}
  actions:
    search: {path: /search}
    sms:
      path: /sms
      attributes:
        target: {field: to}

limits:
  - name: account-budget
    by: [account]
    limit: 25
    per: 1m
    algorithm: sliding_log
    weight:
      action: {search: 10}

  - name: anonymous-address
    unless: {account: "*"}
    by: [ip]
    limit: 5
    per: 1m
    algorithm: sliding_log

  - name: sms-per-number
    when: {action: sms}
    by: [target]
    limit: 2
    per: 1h
    algorithm: sliding_log
    hidden: true
