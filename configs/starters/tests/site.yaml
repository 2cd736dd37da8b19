# What the policy must keep doing. Run: weir test --policy policy.yaml tests.yaml
cases:
  - name: a visitor who opens a page of 40 requests every three seconds is left alone
    steps:
      - {send: &page {method: GET, path: /, remote_address: 192.0.2.1}, times: 40, expect: allow}
      - {send: *page, times: 4000, every: 75ms, expect: allow}

  - name: a flood is slowed, and then challenged
    steps:
      - {send: *page, times: 1200, expect: allow}
      - {send: *page, times: 600, expect: delay, limit: browsing}
      - {send: *page, expect: challenge, limit: browsing}

  - name: guesses at one name are stopped in any spelling, and its owner still gets in
    steps:
      - {send: &owner {method: POST, path: /login, target: ada, remote_address: 192.0.2.1}, status: 302, expect: allow}
      - {wait: 1h}
      - {send: {method: POST, path: /login, target: ada, remote_address: "198.18.{n}.1"}, status: 401, times: 20, expect: allow}
      - {send: {method: POST, path: /login, target: ADA, remote_address: 198.51.100.1}, expect: challenge, limit: logins-per-user}
      - {send: *owner, status: 302, expect: allow}

  - name: one password tried on many names is challenged
    steps:
      - {send: {method: POST, path: /login, target: "user{n}", remote_address: 192.0.2.1}, status: 401, times: 8, every: 5s, expect: allow}
      - {send: *owner, expect: challenge, limit: failures-per-unknown-address}

  - name: a whole office can log in from one address
    steps:
      - {send: {method: POST, path: /login, target: "user{n}", remote_address: 192.0.2.1}, status: 302, times: 300, every: 5s, expect: allow}

  - name: sign-ups from one address are challenged
    steps:
      - {send: &signup {method: POST, path: /signup, remote_address: 192.0.2.1}, times: 10, expect: allow}
      - {send: *signup, expect: challenge, limit: signups}
