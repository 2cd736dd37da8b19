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
        browser: {cookie: weir_browser}
      failed: [401, 403]  # how your application answers a wrong password
      succeeded: [200, 204, 302, 303]
    signup: {method: POST, path: [/signup, /register]}
    search: {path: [/search, /search/*]}

attributes:
  user: {email: target}  # a new spelling buys no new guesses

# Remembers up to 3 addresses and 10 browsers from which each name has signed in.
signals:
  signed_in: {browser: browser}

limits:
  # Past this a visitor is slowed, then asked for a proof of work, and only then refused.
  - name: browsing
    by: [ip]
    limit: 2400
    per: 1m
    algorithm: token_bucket
    burst: 1200
    weight:
      action: {search: 10}
    escalate:
      delay: {for: 200ms, up_to: 150%}
      challenge: {up_to: 300%, requests: 300, page: 100}

  # Failed logins. With reserve, a login counts as one until its answer is known.
  - &failures
    name: failures-per-address
    when: {action: login}
    unless: &owner {signed_in: [address, browser]}
    by: [ip]
    counts: failed_login
    reserve: {default: 1}
    limit: 60
    per: 1d
    algorithm: sliding_log
    hidden: true
  - {<<: *failures, name: failures-per-user, by: [user]}
  - {<<: *failures, name: failures-per-user-and-network, by: [user, subnet], limit: 10, escalate: &twice {challenge: {up_to: 200%, requests: 5}}}
  - name: failures-per-unknown-address
    when: {action: login, signed_in: nobody}
    by: [ip]
    counts: failed_login
    limit: 8
    per: 14d
    hidden: true
    escalate:
      challenge: {up_to: 1000%, requests: 5}

  # Logins whatever their answer, in case a wrong password gets 200. One name gets 100 an hour in all.
  - &hourly {name: logins-per-address, when: {action: login}, by: [ip], limit: 300, per: 1h, algorithm: sliding_log, hidden: true}
  - {<<: *hourly, name: logins-per-user, unless: *owner, by: [user], limit: 20, escalate: *twice}
  - {<<: *hourly, name: logins-per-known-address, when: {action: login, signed_in: address}, by: [user, ip], limit: 15}
  - {<<: *hourly, name: logins-from-known-addresses, when: {action: login, signed_in: address}, by: [user], limit: 45}
  - {<<: *hourly, name: logins-from-known-browsers, when: {action: login, signed_in: browser}, by: [user], limit: 15}

  - {<<: *hourly, name: signups, when: {action: signup}, limit: 10, escalate: *twice}
