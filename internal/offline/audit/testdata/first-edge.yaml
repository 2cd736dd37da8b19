# The policy that we recommend for a public site. examples/envoy/envoy.yaml sends its attributes:
#
#   account         a verified identity; a login has none
#   device          the client's own claim, so never a caller's only limit
#   remote_address  gives ip and subnet, and with --geoip-db also asn
#   action          page, search, login, sms or chat
#   target          the user name that a login tries, or the number that an SMS goes to
#   prompt          the body of a chat request (examples/envoy/prompt.yaml)
#
# Each limit challenges before it refuses, so a person who meets one by accident loses a second.
# After a change, run: weir audit --policy configs/policies/edge.yaml
domain: edge

attributes:
  caller: {first_of: [account, ip]}
  # A new spelling buys no new budget. The region places numbers with no country code: set yours.
  phone: {phone: target, region: US}
  user: {email: target}

# Each signal gives calls an attribute of its own name. docs/signals.md has the settings.
signals:
  load: {}              # normal until you push a figure or name a Prometheus query
  reputation:
    vouched_by: device  # a phone that is known stays known on a new network
  prompt_risk: {}
  cadence: {}
  surge: {factor: 2.5}

limits:
  # ---- Budgets: one for each caller, spent at a different price by each action.

  # Follows an account to every address. The burst holds fifteen pages of 40 requests.
  - name: account-budget
    by: [account]
    limit: 1200
    per: 1m
    algorithm: token_bucket
    burst: 600
    weight: &prices
      action: {search: 10, login: 10, chat: 20, sms: 25}
    scale: &standing
      reputation: {new: 0.5, trusted: 2, bad: 0.4}
      load: {high: 0.5, critical: 0.25}
    escalate:
      delay: &slow {for: 200ms, jitter: 100ms, up_to: 150%}
      challenge: {up_to: 300%}
      ban: {after: 300, within: 1m, for: 10m}

  # Signed-in people behind a shared address are left alone. No ban: an address may be a whole carrier's.
  - name: anonymous-address
    unless: {account: "*"}
    by: [ip]
    limit: 1200
    per: 1m
    algorithm: token_bucket
    burst: 600
    weight: *prices
    scale: *standing
    escalate: &slow-then-challenge
      delay: *slow
      challenge: {up_to: 300%}

  # For a caller who moves from address to address in one block.
  - name: anonymous-network
    unless: {account: "*"}
    by: [subnet]
    limit: 300
    per: 1s
    algorithm: token_bucket
    burst: 6000
    weight: *prices
    scale:
      load: {high: 0.5, critical: 0.25}
    escalate: *slow-then-challenge

  # Scripts that keep time, or arrive in step. The delay's jitter also spoils timing measurements.
  - name: anonymous-clockwork
    when: {cadence: machine}
    unless: {account: "*"}
    by: [ip]
    limit: 30
    per: 1m
    hidden: true
    escalate: *slow-then-challenge

  # ---- Disguises. A value that is counted already always passes, so the owner carries on.
  # Hidden limits send no RateLimit headers, which would reveal other people's activity.

  - name: addresses-per-account
    by: [account]
    distinct: ip
    limit: 30
    per: 1h
    hidden: true
    escalate: &challenge
      challenge: {up_to: 400%}

  - name: accounts-per-device
    by: [device]
    distinct: account
    limit: 5
    per: 1d
    hidden: true
    escalate: *challenge

  - name: logins-per-device
    when: {action: login}
    by: [device]
    distinct: user
    limit: 5
    per: 1d
    hidden: true
    escalate: *challenge

  # ---- Logins and SMS.

  # Keyed by network too, so that a stranger's guesses do not lock the owner out.
  - name: login-guesses
    when: {action: login}
    by: [user, subnet]
    limit: 10
    per: 10m
    algorithm: sliding_log
    hidden: true
    escalate:
      challenge: {up_to: 200%}

  # Guesses at one name from many networks. The wide challenge step keeps a way in for the owner.
  - name: logins-per-user
    when: {action: login}
    by: [user]
    limit: 50
    per: 1h
    hidden: true
    escalate: &wide-challenge
      challenge: {up_to: 10000%}

  - name: logins-per-address
    when: {action: login}
    by: [ip]
    limit: 30
    per: 10m
    scale:
      surge: {surge: 0.2}
    hidden: true
    escalate: *wide-challenge

  # A whole hosting provider or carrier. It applies only with --geoip-db.
  - name: logins-per-provider
    when: {action: login}
    by: [asn]
    limit: 1000
    per: 1m
    hidden: true
    escalate: *wide-challenge

  # Thousands of slow sources pass every limit above, but together they are a surge. While it lasts,
  # a stranger's first try is already over this limit, and so is challenged. A pass is good for 50.
  - name: strangers-in-a-surge
    when: {action: [login, sms], surge: surge, reputation: [new, bad]}
    by: [caller]
    limit: 0.5
    per: 10m
    hidden: true
    escalate: *wide-challenge

  # Whoever sends them: three, then nine more for senders who meet a challenge.
  - name: sms-per-number
    when: {action: sms}
    by: [phone]
    limit: 3
    per: 6h
    algorithm: sliding_log
    hidden: true
    escalate: *challenge

  - name: numbers-per-sender
    when: {action: sms}
    by: [caller]
    distinct: phone
    limit: 10
    per: 1h
    hidden: true
    escalate:
      challenge: {up_to: 2000%}

  # A cap on the bill, which only you can size. Set the limit, then remove shadow.
  - name: sms-overall
    when: {action: sms}
    by: []
    limit: 10000
    per: 1h
    hidden: true
    shadow: true

  # ---- Prompts.

  # For ten minutes after a random-looking or probing prompt, though the caller's budget is not spent.
  - name: risky-prompts
    when: {action: chat, prompt_risk: [noise, probing]}
    by: [caller]
    limit: 5
    per: 10m
    algorithm: sliding_log
    hidden: true
    escalate:
      challenge: {up_to: 200%}
