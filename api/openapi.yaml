openapi: 3.0.3
info:
  title: Weir admin API
  version: "1"
  license: {name: Apache-2.0}
  description: |
    Look callers up, and change how they are limited, in a running Weir. A change is kept in the store and reaches
    every replica within 2 seconds. `weir ctl` is a client.

    Every POST takes `Content-Type: application/json` and at most 4 MiB, and refuses unknown fields.
    The header `Weir-Operator` gives a name for the audit log.
servers:
  - url: http://127.0.0.1:6070
# A token is needed only if the server has one. Client certificates are checked in the TLS handshake.
security: [{}, {token: []}]

paths:
  /v1/status:
    get:
      operationId: getStatus
      summary: Show this replica's store, policy and signals, and the health of all replicas
      responses:
        "200": {description: The status., content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/policy:
    get:
      operationId: getPolicy
      summary: Show the policy in force, with its hash and the last error
      responses:
        "200": {description: The policy., content: {application/json: {schema: {$ref: "#/components/schemas/Policy"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/live:
    get:
      operationId: getLive
      summary: Show the last five minutes of all replicas' verdicts and callers
      description: After 30 s without a request, the next waits up to 2 s for the other replicas' figures.
      responses:
        "200": {description: The figures., content: {application/json: {schema: {$ref: "#/components/schemas/Live"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/lookup:
    post:
      operationId: lookUp
      summary: Show how a caller was last stopped, what the next call would be told, and each counter, without charging
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Who"}}}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/Inspection"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/why:
    post:
      operationId: why
      summary: Show when a caller was delayed, challenged, refused or banned, on any replica
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [attributes]
              properties:
                domain: {$ref: "#/components/schemas/Domain"}
                attributes: {$ref: "#/components/schemas/Attributes"}
                since: {type: string, default: 24h, description: "How far back to look, up to 2d."}
      responses:
        "200": {description: The history., content: {application/json: {schema: {$ref: "#/components/schemas/History"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/quota:
    post:
      operationId: getQuota
      summary: Show a customer's limits, without hidden and shadow ones, and without charging
      description: The read-only token opens this.
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Who"}}}}
      responses:
        "200": {description: The limits., content: {application/json: {schema: {$ref: "#/components/schemas/Quotas"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/usage:
    get:
      operationId: getUsage
      summary: Export what each key of a limit used in a period
      description: |
        The read-only token opens this. Each key is on one page, and a page may be empty. Ask for the
        later pages with the `period` that the first one gave.
      parameters:
        - {name: domain, in: query, schema: {$ref: "#/components/schemas/Domain"}}
        - {name: limit, in: query, description: May be left out if only one keeps usage., schema: {type: string}}
        - {name: period, in: query, description: "A day, a month such as `2027-01`, a year, or `last`. The default is the present period.", schema: {type: string}}
        - {name: from, in: query, description: The `next` of the page before., schema: {type: integer}}
      responses:
        "200": {description: One page., content: {application/json: {schema: {$ref: "#/components/schemas/Usage"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/reset:
    post:
      operationId: reset
      summary: Forget what was used, with the ladder's strikes and bans
      description: |
        Without `limit`, this resets every counter whose key the attributes give, and clears signals that count against the caller.
        It keeps those with `by: []` and, if the attributes name a caller, those that others share. Overrides and operators' bans stay.
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Reset"}}}}
      responses:
        "200": {$ref: "#/components/responses/Changes"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/bans:
    get:
      operationId: listBans
      summary: List operators' bans and the ladder's
      parameters:
        - {$ref: "#/components/parameters/domain"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/from"}
        - {$ref: "#/components/parameters/page_size"}
      responses:
        "200": {$ref: "#/components/responses/Listing"}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: ban
      summary: Refuse a caller
      description: Without `limit`, one ban refuses every call of the caller that the attributes name. With it, the calls that the limit counts under that key.
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Ban"}}}}
      responses:
        "200": {$ref: "#/components/responses/Changes"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/bans/remove:
    post:
      operationId: unban
      summary: Lift operators' bans and the ladder's
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Removal"}}}}
      responses:
        "200": {$ref: "#/components/responses/Changes"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/overrides:
    get:
      operationId: listOverrides
      summary: List overrides
      parameters:
        - {$ref: "#/components/parameters/domain"}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/from"}
        - {$ref: "#/components/parameters/page_size"}
      responses:
        "200": {$ref: "#/components/responses/Listing"}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: setOverrides
      summary: Give single keys another limit, all or none
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [overrides]
              properties:
                overrides: {type: array, minItems: 1, maxItems: 1000, items: {$ref: "#/components/schemas/Override"}}
                dry_run: {$ref: "#/components/schemas/DryRun"}
      responses:
        "200": {$ref: "#/components/responses/Changes"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/overrides/remove:
    post:
      operationId: removeOverrides
      summary: Remove overrides
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Removal"}}}}
      responses:
        "200": {$ref: "#/components/responses/Changes"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/undo:
    post:
      operationId: undo
      summary: Take back a change to overrides or operators' bans
      description: Any replica takes the token. The answer is 409 if what the change left has since been changed, or has run out.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [token]
              properties:
                token: {type: string, description: The `undo` of the change's answer.}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/passes:
    post:
      operationId: issuePass
      summary: Issue cookies that let a caller past challenges
      description: Give attributes, or else the `url` of your own challenge and the `ticket` that a visitor brought to it.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                domain: {$ref: "#/components/schemas/Domain"}
                attributes: {$ref: "#/components/schemas/Attributes"}
                limit: {$ref: "#/components/schemas/LimitName"}
                for: {type: string, example: 1h, description: "Up to 30d. The default is the limit's `pass_for`."}
                url: {type: string, description: As the policy spells it.}
                ticket: {type: string}
      responses:
        "200":
          description: One cookie for each limit.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [cookie, set_cookie]
                properties:
                  cookie: {type: string, description: The value of a Cookie header.}
                  set_cookie: {type: array, items: {type: string}, description: Values of Set-Cookie headers.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/secret/rotate:
    post:
      operationId: rotateSecret
      summary: Replace the stored secret that signs passes
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                grace: {type: string, default: 30d, description: How long existing passes stay good. 0s voids them.}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/load:
    post:
      operationId: pushLoad
      summary: Say how busy the protected system is
      description: Give `cpu`, `memory` or both. The higher counts, and 1 is full.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                domain: {type: string, description: The default is every domain that has the load signal.}
                cpu: {type: number, minimum: 0, maximum: 2}
                memory: {type: number, minimum: 0, maximum: 2}
                source: {type: string, maxLength: 200, description: "Tells senders apart, of which the busiest counts."}
                for: {type: string, example: 1m, description: "Up to 1d. The default is the signal's `stale_after`."}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}

  parameters:
    domain: {name: domain, in: query, allowEmptyValue: true, schema: {type: string}, description: Only this domain's.}
    limit: {name: limit, in: query, allowEmptyValue: true, schema: {type: string}, description: Only those of the limit with this name.}
    from: {name: from, in: query, schema: {$ref: "#/components/schemas/ID"}, description: The `next` of the page before.}
    page_size: {name: page_size, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 1000}}

  responses:
    Problem:
      description: |
        400: the request is invalid. 401: the token is missing or wrong. 403: it came from another site or by another name.
        404: no such domain, limit or key. 409: the table is full, or the setting is off. 413: too large. 415: not JSON.
        503: the store is out of reach, or no policy is loaded; a change may or may not have been made, and is safe to repeat.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [error]
            properties:
              error: {type: string}
              item: {type: integer, description: "The place of the override at fault, from 0."}
    Done:
      description: It is done.
      content:
        application/json:
          schema: {type: object, additionalProperties: false, required: [done], properties: {done: {type: boolean}}}
    Changes:
      description: The counters that were changed. There are none if there was nothing to remove.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [changed]
            properties:
              changed: {type: array, items: {$ref: "#/components/schemas/Entry"}}
              kept: {type: array, items: {$ref: "#/components/schemas/Entry"}, description: The counters that a reset left alone because others share them.}
              cleared: {$ref: "#/components/schemas/AttributeList"}
              warnings: {type: array, items: {type: string}}
              dry_run: {type: boolean}
              undo: {type: string, description: "A token for /v1/undo. A reset, lifting the ladder's ban, and a change of more than 64 entries have none."}
    Listing:
      description: A page, in order of id.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [entries]
            properties:
              entries: {type: array, items: {$ref: "#/components/schemas/Entry"}}
              next: {$ref: "#/components/schemas/ID"}
              warning: {type: string, description: What the list lacks.}

  schemas:
    Domain: {type: string, description: May be left out if the policy has only one.}
    LimitName: {type: string, description: "A limit's name, or the path of a `descriptors:` rule that has none."}
    ID: {type: string, pattern: "^[0-9a-f]{32}$", description: The hash that names a counter or a ban.}
    DryRun: {type: boolean, description: "Answer as usual, and change nothing."}
    For: {type: string, example: 2h, description: "How long it lasts, from 1s. The default is until it is removed."}
    Note: {type: string, maxLength: 200, description: Up to 200 bytes. It is stored and logged as written.}
    Time: {type: string, format: date-time}
    StoreProblem: {type: string, enum: [rejected, unreachable, slow, evicting]}
    Verdict: {type: string, enum: [allow, delay, challenge, refuse]}
    AttributeList:
      type: array
      items:
        type: object
        additionalProperties: false
        required: [key, value]
        properties: {key: {type: string}, value: {type: string}}
    Attributes:
      description: |
        Up to 64 entries of one descriptor. Their order matters to a `descriptors:` tree, and an object is read in the
        order that it is written; use the list if your JSON library sorts keys.
      example: {account: ada, action: search}
      oneOf:
        - {type: object, additionalProperties: {type: string}}
        - {$ref: "#/components/schemas/AttributeList"}

    Who:
      type: object
      additionalProperties: false
      properties:
        domain: {$ref: "#/components/schemas/Domain"}
        attributes: {$ref: "#/components/schemas/Attributes"}
    Reset:
      type: object
      additionalProperties: false
      properties:
        domain: {$ref: "#/components/schemas/Domain"}
        attributes: {$ref: "#/components/schemas/Attributes"}
        limit: {$ref: "#/components/schemas/LimitName"}
        dry_run: {$ref: "#/components/schemas/DryRun"}
    Ban:
      type: object
      additionalProperties: false
      properties:
        domain: {$ref: "#/components/schemas/Domain"}
        attributes: {$ref: "#/components/schemas/Attributes"}
        limit: {$ref: "#/components/schemas/LimitName"}
        for: {$ref: "#/components/schemas/For"}
        note: {$ref: "#/components/schemas/Note"}
        dry_run: {$ref: "#/components/schemas/DryRun"}
    Override:
      type: object
      additionalProperties: false
      required: [quota]
      description: "`limit` may be left out if the attributes give the key of only one, and other callers do not share it."
      properties:
        domain: {$ref: "#/components/schemas/Domain"}
        attributes: {$ref: "#/components/schemas/Attributes"}
        limit: {$ref: "#/components/schemas/LimitName"}
        quota:
          type: number
          minimum: 0
          maximum: 1000000000000000
          description: Replaces the limit and its scale. A bucket's burst keeps its proportion.
        for: {$ref: "#/components/schemas/For"}
        note: {$ref: "#/components/schemas/Note"}
    Removal:
      type: object
      additionalProperties: false
      description: Give attributes, or else ids. An entry that other callers share needs `limit`, or its id.
      properties:
        domain: {$ref: "#/components/schemas/Domain"}
        attributes: {$ref: "#/components/schemas/Attributes"}
        limit: {$ref: "#/components/schemas/LimitName"}
        ids: {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/ID"}}
        dry_run: {$ref: "#/components/schemas/DryRun"}

    Entry:
      type: object
      additionalProperties: false
      required: [id, domain, limit]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        domain: {type: string}
        limit: {type: string, description: Empty for a ban on all of a caller's calls.}
        limits: {type: array, items: {type: string}, description: All the limits of a ban that was stored in format 1.}
        by: {type: array, items: {type: string}, description: The attributes that an operator's ban goes by.}
        name: {type: string, example: account=ada, description: "In a list, the key as text, if a running replica remembers it."}
        ladder: {type: boolean, description: "The limit's ladder gave the ban, and not an operator."}
        shared: {type: boolean, description: Several callers may have the key. Only beside `key`.}
        replaces: {$ref: "#/components/schemas/Entry"}
        key:
          allOf: [{$ref: "#/components/schemas/AttributeList"}]
          description: Only in the answer to a request that gave it. The store does not hold it.
        quota: {type: number}
        note: {type: string}
        set_at: {$ref: "#/components/schemas/Time"}
        expires: {$ref: "#/components/schemas/Time"}
        orphaned: {type: boolean, description: "The limit is gone, or has another name, key, algorithm or window, so the entry has no effect."}
    Quotas:
      type: object
      additionalProperties: false
      required: [blocked, degraded, limits]
      properties:
        blocked: {type: boolean, description: "The caller is denied, or banned by an operator."}
        degraded: {type: boolean, description: The store was out of reach.}
        limits:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [limit, quota, used, remaining, reset_seconds]
            properties:
              limit: {type: string}
              quota: {type: number, description: After any scale or override.}
              per: {type: string, description: Absent for a concurrent limit.}
              used: {type: number}
              remaining: {type: number}
              reset_seconds: {type: integer}
    Usage:
      type: object
      additionalProperties: false
      required: [domain, limit, by, period, start, end, finished, incomplete, rows]
      properties:
        domain: {type: string}
        limit: {type: string}
        by: {type: array, description: The attributes of the limit's key., items: {type: string}}
        period: {type: string}
        start: {$ref: "#/components/schemas/Time"}
        end: {$ref: "#/components/schemas/Time"}
        finished: {type: boolean}
        incomplete: {type: boolean, description: The limit had more keys than are kept.}
        next: {type: integer, description: Absent on the last page.}
        rows:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [key, used]
            properties:
              key: {type: object, additionalProperties: {type: string}}
              used: {type: number, description: In weighted hits.}
    History:
      type: object
      additionalProperties: false
      required: [since, entries, gaps]
      properties:
        since: {$ref: "#/components/schemas/Time"}
        entries: {type: array, description: The latest first., items: {$ref: "#/components/schemas/HistoryEntry"}}
        gaps:
          type: array
          description: Times when more callers were stopped than the history holds, so that entries may be missing.
          items:
            type: object
            additionalProperties: false
            required: [from, to]
            properties: {from: {$ref: "#/components/schemas/Time"}, to: {$ref: "#/components/schemas/Time"}}
    HistoryEntry:
      type: object
      description: A run of calls that one limit gave one verdict. The amounts and signals are those of the first.
      additionalProperties: false
      required: [of, shared, limit, verdict, shadow, degraded, first, last, calls, used, capacity, cost]
      properties:
        of:
          type: object
          description: The attribute that the entry was found by.
          additionalProperties: false
          required: [key, value]
          properties: {key: {type: string}, value: {type: string}}
        shared: {type: boolean, description: "The attribute names no caller, so the calls may be anyone's."}
        limit: {type: string, description: "The limit's name, or `deny`, `ban` or `oversized`."}
        verdict: {type: string, enum: [delay, challenge, refuse, ban]}
        shadow: {type: boolean, description: The verdict was not enforced.}
        degraded: {type: boolean, description: The store was out of reach.}
        first: {$ref: "#/components/schemas/Time"}
        last: {$ref: "#/components/schemas/Time"}
        calls: {type: integer}
        used: {type: number, description: What was used before the call.}
        capacity: {type: number, description: "The limit or the burst, after any scale or override."}
        cost: {type: number}
        banned_until: {$ref: "#/components/schemas/Time"}
        signals: {type: object, additionalProperties: {type: string}}
    Inspection:
      type: object
      additionalProperties: false
      required: [domain, at, verdict, retry_after_seconds, allow_listed, degraded, unseen, history, bans, overrides, assumed, counters]
      properties:
        domain: {type: string}
        at: {$ref: "#/components/schemas/Time"}
        verdict:
          type: string
          enum: [allow, delay, challenge, refuse, unknown]
          description: |
            The strictest that a call with these attributes could get, from the limits that the caller has used. In place of allow it is
            unknown if the store did not answer, or if what last stopped the caller, which is then the `reason`, cannot be checked.
        assuming:
          allOf: [{$ref: "#/components/schemas/AttributeList"}]
          description: The further attributes of the call that would get the verdict. `(new)` stands for a value that a distinct count lacks.
        reason: {type: string, description: "The limit that gave the verdict, `deny` for the deny list, or `ban` for an operator's ban on the caller."}
        latest: {$ref: "#/components/schemas/HistoryEntry"}
        history:
          type: string
          enum: [complete, incomplete, unavailable, "off"]
          description: Only if it is complete does a missing `latest` show that the caller was not stopped in the last day.
        unseen: {type: boolean, description: "Weir holds no use, history, ban or override of the caller, as when a value is mistyped."}
        bans: {type: array, items: {$ref: "#/components/schemas/Entry"}}
        overrides: {type: array, items: {$ref: "#/components/schemas/Entry"}}
        assumed:
          type: array
          description: The attributes that were not given, and would have had a say.
          items:
            type: object
            additionalProperties: false
            required: [attribute]
            properties:
              attribute: {type: string}
              affects: {type: array, items: {type: string}, description: The limits whose verdicts depend on it.}
              unchecked: {type: array, items: {type: string}, description: What cannot be read without it.}
        unread: {type: integer, description: "How many counters were left out, past the 64 that are read with assumed attributes."}
        retry_after_seconds: {type: integer}
        allow_listed: {type: boolean}
        degraded: {type: boolean, description: The store was out of reach.}
        signals: {type: object, additionalProperties: {type: string}}
        counters: {type: array, items: {$ref: "#/components/schemas/Counter"}}
    Counter:
      type: object
      additionalProperties: false
      required: [id, limit, key, shared, verdict, shadow, quota, per, capacity, used, held, remaining, reset_seconds, banned_seconds]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        limit: {type: string}
        key: {$ref: "#/components/schemas/AttributeList"}
        assuming:
          allOf: [{$ref: "#/components/schemas/AttributeList"}]
          description: The verdict and the quota are those of a call that has these too.
        shared: {type: boolean, description: Several callers may have the key.}
        concurrent: {type: boolean, description: "The quota is of calls at once, and `per` is how long a slot lasts if nobody frees it."}
        held: {type: number, description: The part of `used` that belongs to requests which have not ended.}
        verdict: {$ref: "#/components/schemas/Verdict"}
        shadow: {type: boolean}
        quota: {type: number, description: After scale or an override.}
        per: {type: string}
        capacity: {type: number, description: "A bucket's burst, and otherwise the quota."}
        used: {type: number}
        remaining: {type: number}
        reset_seconds: {type: integer}
        banned_seconds: {type: integer, description: What is left of a ban by the ladder or an operator. One with no end shows an hour.}
        override: {$ref: "#/components/schemas/Entry"}
        ban: {$ref: "#/components/schemas/Entry"}

    Status:
      type: object
      additionalProperties: false
      required: [replica, replicas, store, policy, overrides, bans, signals]
      properties:
        drift:
          description: Where this replica's calls show that the proxies do not send what the policy expects. Absent if nowhere.
          type: array
          items:
            type: object
            additionalProperties: false
            required: [domain, message]
            properties:
              domain: {type: string}
              attribute: {type: string, description: What has never arrived or is mostly unread. Absent if a proxy's configuration is stale.}
              message: {type: string}
        replica: {type: string}
        replicas:
          type: array
          description: All that share the store and have reported in the last minute. While the store is out of reach, those last heard of.
          items:
            type: object
            additionalProperties: false
            required: [name, policy_hash, reported_at]
            properties:
              name: {type: string}
              self: {type: boolean, description: It is the one that was asked.}
              policy_hash: {type: string}
              policy_rejected: {type: boolean, description: A later policy failed to load.}
              store_problem: {$ref: "#/components/schemas/StoreProblem"}
              store_detail: {type: string}
              reported_at: {$ref: "#/components/schemas/Time"}
              silent: {type: boolean, description: No report of it has come for 8 s.}
        store:
          type: object
          additionalProperties: false
          required: [kind, healthy]
          properties:
            kind: {type: string, enum: [memory, redis]}
            healthy: {type: boolean}
            problem: {$ref: "#/components/schemas/StoreProblem"}
            synced_at: {$ref: "#/components/schemas/Time"}
            error: {type: string}
        policy:
          type: object
          additionalProperties: false
          required: [hash]
          properties:
            hash: {type: string}
            loaded_at: {$ref: "#/components/schemas/Time"}
            last_error: {type: string}
        overrides: {type: integer}
        bans: {type: integer}
        signals:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [domain, signal, value, available, detail]
            properties:
              domain: {type: string}
              signal: {type: string}
              of: {type: string, description: The action that a surge state is for.}
              value: {type: string}
              available: {type: boolean}
              detail: {type: string}
    Policy:
      type: object
      additionalProperties: false
      required: [hash, warnings, limits, files]
      properties:
        hash: {type: string, description: Empty until a policy is loaded.}
        loaded_at: {$ref: "#/components/schemas/Time"}
        last_error: {type: string, description: "Why the latest attempt to load failed, if it did."}
        warnings: {type: array, items: {type: string}}
        limits:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [domain, name, key, quota, per, algorithm, ladder, shadow, at]
            properties:
              domain: {type: string}
              name: {type: string}
              key: {type: array, items: {type: string}}
              quota: {type: number}
              per: {type: string}
              algorithm: {type: string}
              concurrent: {type: boolean}
              ladder: {type: array, items: {type: string, enum: [delay, challenge, refuse, ban]}}
              shadow: {type: boolean}
              at: {type: string, description: "file:line:column"}
        files:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [name, text]
            properties: {name: {type: string}, text: {type: string}}

    Live:
      type: object
      additionalProperties: false
      required: [step_seconds, verdicts, limits, active_limits, heaviest, most_refused, would_stop, replicas, missing]
      properties:
        replicas: {type: integer, description: How many the figures cover.}
        missing: {type: array, items: {type: string}, description: The replicas whose latest figures are lacking.}
        would_stop: {type: array, items: {$ref: "#/components/schemas/Caller"}, description: Whom shadow limits would slow or stop.}
        step_seconds: {type: number}
        verdicts: {$ref: "#/components/schemas/Series"}
        limits:
          type: array
          description: The 60 busiest.
          items:
            type: object
            additionalProperties: false
            required: [domain, limit, shadow, verdicts]
            properties:
              domain: {type: string}
              limit: {type: string}
              shadow: {type: boolean}
              verdicts: {$ref: "#/components/schemas/Series"}
        active_limits: {type: integer}
        heaviest: {type: array, items: {$ref: "#/components/schemas/Caller"}}
        most_refused: {type: array, items: {$ref: "#/components/schemas/Caller"}}
    Series:
      type: object
      additionalProperties: false
      description: "The count of each verdict in each step, oldest first."
      required: [allow, delay, challenge, refuse, failed]
      properties:
        failed: {type: array, items: {type: integer}, description: Calls that got no verdict. A limit has none.}
        allow: {type: array, items: {type: integer}}
        delay: {type: array, items: {type: integer}}
        challenge: {type: array, items: {type: integer}}
        refuse: {type: array, items: {type: integer}}
    Caller:
      type: object
      additionalProperties: false
      required: [id, domain, name, calls, attributes]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        incomplete: {type: boolean, description: "An attribute was left out for being too long, or not UTF-8."}
        domain: {type: string}
        name: {type: string, example: account=ada}
        calls: {type: integer, description: An estimate.}
        reason: {type: string, description: The limit that stopped or slowed the latest call that was sampled.}
        attributes: {$ref: "#/components/schemas/AttributeList"}
