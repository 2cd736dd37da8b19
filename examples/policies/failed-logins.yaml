# Only failed logins count. examples/envoy/failed-logins.yaml is written from this.
domain: logins

request:
  actions:
    login:
      method: POST
      path: /login
      attributes:
        target: {field: user}
      failed: [401, 403]

attributes:
  user: {email: target}

limits:
  # Keyed by network too, so that a stranger's guesses do not lock the owner out.
  - name: failures-per-user
    when: {action: login}
    by: [user, subnet]
    counts: failed_login
    limit: 5
    per: 15m
    algorithm: sliding_log
    hidden: true

  # One password tried on many names.
  - name: failures-per-address
    when: {action: login}
    by: [ip]
    counts: failed_login
    limit: 50
    per: 1h
    hidden: true

  # A failure is known only afterwards, so this bounds the guesses that can be sent at once.
  - name: attempts
    when: {action: login}
    by: [user, subnet]
    limit: 10
    per: 1m
    algorithm: token_bucket
    burst: 20
    hidden: true
