# A public site with a login. After a change, run: weir check policy.yaml
domain: site

# How Envoy reads a request. After a change, run: weir envoy --policy policy.yaml > envoy.yaml
request:
  trusted_hops: 0  # the load balancers in front of Envoy
  actions:
    login:
      method: POST
      path: /login
      attributes:
        target: {field: [username, user, email]}  # your form's field
      failed: [401, 403]  # how your application answers a wrong password
    search: {path: [/search, /search/*]}

attributes:
  user: {email: target}  # a new spelling buys no new guesses

limits:
  # Past this a visitor is slowed, then asked for a proof of work, and only then refused.
  - name: browsing
    by: [ip]
    limit: 1200
    per: 1m
    algorithm: token_bucket
    burst: 600
    weight:
      action: {search: 10, login: 10}
    escalate:
      delay: {for: 200ms, up_to: 150%}
      challenge: {up_to: 300%}

  # Keyed by network too, so that a stranger's guesses do not lock the owner out.
  - name: login-attempts
    when: {action: login}
    by: [user, subnet]
    limit: 10
    per: 10m
    algorithm: sliding_log
    hidden: true

  # One password tried on many names.
  - name: failed-logins
    when: {action: login}
    by: [ip]
    counts: failed_login
    limit: 50
    per: 1h
    hidden: true
