# SMS against sums of money, in cents.
domain: edge

request:
  attributes:
    account: {claim: sub}
  actions:
    sms:
      path: /sms
      attributes:
        target: {field: to}

attributes:
  phone: {phone: target, region: US}

limits:
  - name: sms-per-number
    when: {action: sms}
    by: [phone]
    limit: 5
    per: 1h
    algorithm: sliding_log
    hidden: true

  - name: sms-cents-per-account
    when: {action: sms}
    by: [account]
    limit: 100
    per: day
    # Made-up prices: use your carrier's. The longest prefix wins, and the rest of the world is dear.
    weight: &cents
      phone: {"+1*": 0.8, "+1876*": 20, "+44*": 4, "*": 30}

  - name: sms-cents-per-network
    when: {action: sms}
    unless: {account: "*"}
    by: [subnet]
    limit: 100
    per: day
    weight: *cents

  - name: sms-cents-overall
    when: {action: sms}
    by: []
    limit: 50000
    per: month
    weight: *cents
    hidden: true
    # While Redis is out of reach, each replica would otherwise count a sum of its own.
    on_store_failure: refuse
