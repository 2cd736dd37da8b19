# The policy that we recommend for a public site. docs/guides/protect-a-site.md fits it to yours.
# Past `limit` a caller is challenged, if the limit says so, and past `up_to` refused. A script can solve
# challenges, so the comment above each limit states the most that anyone gets.
# After a change, run: weir audit --policy configs/policies/edge.yaml
domain: edge

# How Envoy reads a request. After a change, run: weir envoy --policy configs/policies/edge.yaml
request:
  trusted_hops: 0  # the load balancers in front of Envoy
  # Every caller is anonymous until you name your identity provider, or a mesh verifies tokens.
  # jwt: {issuer: https://id.example.com, jwks: https://id.example.com/jwks.json, cookie: session}
  attributes:
    account: {claim: sub}
    device: {header: x-device-id}  # the client's own claim, so never a caller's only limit
  actions:
    preflight: {method: OPTIONS}
    search: {path: [/search, /search/*]}
    login:
      method: POST
      path: /login
      without: [account]  # holding one token must not buy more guesses
      attributes:
        target: {field: [user, username, email, login, "user[email]"]}
        browser: {cookie: weir_browser}
      failed: [400, 401, 403, 422]  # if a wrong password gets 200, move 200 here
      succeeded: [200, 201, 204, 302, 303]
    signup:
      method: POST
      path: [/signup, /sign-up, /register]
    sms:
      path: /sms
      attributes:
        target: {field: [to, phone]}
    chat:
      path: [/chat, /chat/*, /v1/chat/completions]
      attributes:
        prompt: {body: prompt}

attributes:
  caller: {first_of: [account, ip]}
  sender: {first_of: [account, subnet]}
  # A new spelling buys no new budget. The region places numbers with no country code: set yours.
  user: {email: target}
  phone: {phone: target, region: US}
  phone_range: {range: phone}  # a country and four digits, as in "JM +1876"
  # good_bot: {networks: [{file: googlebot.json}, {file: bingbot.json}]}

allow:
  - {method: OPTIONS, action: [login, signup, sms]}  # a preflight, where Envoy's side is written by hand
  # - {good_bot: true, action: page}

# Each signal gives calls an attribute of its own name. docs/signals.md has the settings.
signals:
  load: {}  # normal until you push a figure or name a Prometheus query
  surge: {factor: 2.5}
  signed_in: {browser: browser, device: device, addresses: 3}
  prompt_risk: {}

limits:
  # ---- Budgets. A page's requests cost 1 each, and the other actions more.

  # 20 a second for an account, wherever it is, after a burst of at most 1,800.
  - name: account-budget
    by: [account]
    limit: 1200
    per: 1m
    algorithm: token_bucket
    burst: 600
    weight: &prices
      action: {search: 10, chat: 20, sms: 25}
    scale: &under-load
      load: {high: 0.5, critical: 0.25}
    escalate:
      delay: &slow {for: 200ms, jitter: 100ms, up_to: 150%}
      challenge: &browsing {up_to: 300%, requests: 300, page: 100}
      ban: {after: 300, within: 1m, for: 10m}

  # 40 a second for an address, after at most 3,600. No ban: an address may be a whole carrier's.
  - name: anonymous-address
    unless: {account: "*"}
    by: [ip]
    limit: 2400
    per: 1m
    algorithm: token_bucket
    burst: 1200
    weight: *prices
    scale: *under-load
    escalate: {delay: *slow, challenge: *browsing}

  # 300 a second for all the addresses of one block, after at most 18,000.
  - name: anonymous-network
    unless: {account: "*"}
    by: [subnet]
    limit: 300
    per: 1s
    algorithm: token_bucket
    burst: 6000
    weight: *prices
    scale: *under-load
    escalate: {delay: *slow, challenge: *browsing}

  # ---- Disguises. A value that is counted already always passes, so the owner carries on.
  # Hidden limits send no RateLimit headers, which would reveal other people's activity.

  # 60 addresses an hour for one account.
  - name: addresses-per-account
    by: [account]
    distinct: ip
    limit: 30
    per: 1h
    hidden: true
    escalate: &twice
      challenge: {up_to: 200%, requests: 5}

  # 10 accounts a day on one device.
  - name: accounts-per-device
    when: {action: [search, chat, sms]}
    by: [device]
    distinct: account
    limit: 5
    per: 1d
    hidden: true
    escalate: *twice

  # 10 names a day tried on one device.
  - name: logins-per-device
    when: {action: login}
    by: [device]
    distinct: user
    limit: 5
    per: 1d
    hidden: true
    escalate: *twice

  # ---- Failed logins. They do not count against a name where it has signed in before.
  # With reserve, a login counts as failed until its answer is known, so guesses sent at once gain nothing.

  # 60 failures a day from one address.
  - name: failures-per-address
    when: {action: login}
    unless: &owner {signed_in: [address, browser]}
    by: [ip]
    counts: failed_login
    reserve: {default: 1}
    limit: 60
    per: 1d
    algorithm: sliding_log
    hidden: true

  # 80 in two weeks from an address where nobody has signed in, and 8 for a script that does not solve.
  - name: failures-per-unknown-address
    when: {action: login, signed_in: nobody}
    by: [ip]
    counts: failed_login
    limit: 8
    per: 14d
    algorithm: sliding_log
    hidden: true
    escalate:
      challenge: {up_to: 1000%, requests: 5}

  # 400 a day from one block.
  - name: failures-per-network
    when: {action: login}
    unless: *owner
    by: [subnet]
    counts: failed_login
    limit: 200
    per: 1d
    hidden: true
    escalate: *twice

  # 60 a day at one name.
  - name: failures-per-user
    when: {action: login}
    unless: *owner
    by: [user]
    counts: failed_login
    limit: 60
    per: 1d
    algorithm: sliding_log
    hidden: true

  # 20 of those from one block, so that one stranger cannot keep the owner's new phone out.
  - name: failures-per-user-and-network
    when: {action: login}
    unless: *owner
    by: [user, subnet]
    counts: failed_login
    reserve: {default: 1}
    limit: 10
    per: 1d
    algorithm: sliding_log
    hidden: true
    escalate: *twice

  # ---- Logins, whatever their answer. These hold on a site that answers 200 to a wrong password.
  # One name gets 100 an hour in all: 40 from strangers, 45 from its addresses (15 from each), and 15 from its browsers.

  - name: logins-per-user
    when: {action: login}
    unless: *owner
    by: [user]
    limit: 20
    per: 1h
    algorithm: sliding_log
    hidden: true
    escalate: *twice

  - name: logins-per-known-address
    when: {action: login, signed_in: address}
    by: [user, ip]
    limit: 15
    per: 1h
    algorithm: sliding_log
    hidden: true

  - name: logins-from-known-addresses
    when: {action: login, signed_in: address}
    by: [user]
    limit: 45
    per: 1h
    algorithm: sliding_log
    hidden: true

  - name: logins-from-known-browsers
    when: {action: login, signed_in: browser}
    by: [user]
    limit: 15
    per: 1h
    algorithm: sliding_log
    hidden: true

  # 300 an hour from one address.
  - name: logins-per-address
    when: {action: login}
    by: [ip]
    limit: 150
    per: 1h
    algorithm: sliding_log
    hidden: true
    escalate: *twice

  # 2,000 a minute from a whole hosting provider or carrier. It applies only with --geoip-db.
  - name: logins-per-provider
    when: {action: login}
    unless: *owner
    by: [asn]
    limit: 1000
    per: 1m
    hidden: true
    escalate: *twice

  # Thousands of slow sources pass every limit above, but together they are a surge.
  # While it lasts, an address where nobody has signed in gets 60 in ten minutes, all behind a challenge.
  - name: strangers-in-a-surge
    when: {action: login, surge: surge, signed_in: nobody}
    by: [ip]
    limit: 60
    per: 10m
    hidden: true
    escalate:
      challenge: {always: true, requests: 5}

  # ---- Sign-ups. 20 an hour from one address, and 200 from one block.

  - name: signups-per-address
    when: {action: signup}
    by: [ip]
    limit: 10
    per: 1h
    algorithm: sliding_log
    hidden: true
    escalate: *twice

  - name: signups-per-network
    when: {action: signup}
    by: [subnet]
    limit: 100
    per: 1h
    hidden: true
    escalate: *twice

  # ---- SMS.

  # 30 an hour from one account, or from one block without an account.
  - name: sms-per-sender
    when: {action: sms, phone: "*"}
    by: [sender]
    limit: 15
    per: 1h
    algorithm: sliding_log
    hidden: true
    escalate: *twice

  # 30 an hour from one address too, so that leaving a token out buys no more.
  - name: sms-per-address
    when: {action: sms, phone: "*"}
    by: [ip]
    limit: 30
    per: 1h
    algorithm: sliding_log
    hidden: true

  # 12 in six hours to one number, whoever sends them.
  - name: sms-per-number
    when: {action: sms}
    by: [phone]
    limit: 6
    per: 6h
    algorithm: sliding_log
    hidden: true
    escalate: *twice

  # 4 of those from one sender, who thus cannot keep the owner from getting a code.
  - name: sms-per-number-and-sender
    when: {action: sms}
    by: [phone, sender]
    limit: 3
    per: 6h
    algorithm: sliding_log
    hidden: true
    escalate:
      challenge: {up_to: 150%, requests: 5}

  # 30 a day to each range of numbers abroad, where fraud earns a share of your bill. List your users' countries.
  - name: sms-per-foreign-range
    when: {action: sms}
    unless: {phone_range: ["US *", "CA *"]}
    by: [phone_range]
    limit: 30
    per: 1d
    algorithm: sliding_log
    hidden: true

  # In a surge, each of the 30 an hour that a block without an account gets is behind a challenge.
  - name: sms-in-a-surge
    when: {action: sms, phone: "*", surge: surge}
    unless: {account: "*"}
    by: [subnet]
    limit: 30
    per: 1h
    hidden: true
    escalate:
      challenge: {always: true, requests: 5}

  # A cap on the bill, which only you can size. Set the limit, then remove shadow.
  - name: sms-overall
    when: {action: sms, phone: "*"}
    by: []
    limit: 10000
    per: 1h
    hidden: true
    shadow: true

  # ---- Prompts.

  # 10 in ten minutes after a random-looking or probing prompt, though the caller's budget is not spent.
  - name: risky-prompts
    when: {action: chat, prompt_risk: [noise, probing]}
    by: [caller]
    limit: 5
    per: 10m
    algorithm: sliding_log
    hidden: true
    escalate: *twice
