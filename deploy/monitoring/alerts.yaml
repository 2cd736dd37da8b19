# Prometheus alert rules for Weir. They find Weir by its metrics, so the job may have any name.
groups:
  - name: weir
    rules:
      - alert: WeirDown
        expr: up == 0 and on (job, instance) max_over_time(weir_policy_loads_total[1d])
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer. Envoy admits calls that fail, unless failure_mode_deny is set."

      - alert: WeirStoreUnreachable
        expr: weir_store_problem{problem=~"rejected|unreachable"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot use Redis, so limits follow on_store_failure. Its log has the cause."

      - alert: WeirStoreSlow
        expr: weir_store_problem{problem="slow"} == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Redis answers {{ $labels.instance }} too late for callers' deadlines, so those calls follow on_store_failure."

      - alert: WeirStoreEvicting
        expr: increase(weir_store_evicted_keys_total[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "Redis is evicting keys, so budgets and bans are being lost. Set maxmemory-policy to noeviction, and raise maxmemory."

      - alert: WeirCountsDropped
        expr: increase(weir_store_dropped_counters_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} admitted more callers without Redis than it can remember, so some go uncharged."

      - alert: WeirOverloaded
        expr: |
          sum by (job, instance) (rate(weir_shed_calls_total[5m]))
            / sum by (job, instance) (rate(weir_decision_duration_seconds_count[5m])) > 0.01
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is short of processor time, and leaves calls to Envoy's failure mode. Add replicas."

      - alert: WeirDecisionsDegraded
        expr: |
          sum by (job) (rate(weir_degraded_decisions_total[5m]))
            / sum by (job) (rate(weir_decision_duration_seconds_count[5m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of decisions are made without Redis, which is slow or out of reach."

      - alert: WeirCallsFailing
        expr: |
          sum by (job, reason) (rate(weir_decision_errors_total[5m]))
            / on (job) group_left sum by (job) (rate(weir_decision_duration_seconds_count[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls end in an error ({{ $labels.reason }}), and are left to Envoy's failure mode."

      # Envoy gives up on a call after 20 ms unless its filter has another timeout.
      - alert: WeirDecisionsSlow
        expr: histogram_quantile(0.99, sum by (job, le) (rate(weir_decision_duration_seconds_bucket[5m]))) > 0.02
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One decision in a hundred takes over 20 ms. See whether Redis or Weir is short of CPU."

      - alert: WeirPolicyRejected
        expr: weir_policy_last_load_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} rejected the latest policy and keeps the one before. Run weir check on it."

      - alert: WeirPoliciesDiffer
        expr: count by (job) (count by (job, hash) (weir_policy_info)) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Replicas enforce {{ $value }} different policies."

      - alert: WeirEnvoyConfigStale
        expr: max by (job, domain) (weir_envoy_config_stale) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "An Envoy reads requests for {{ $labels.domain }} by an older policy. Run weir envoy again, and apply its output."

      - alert: WeirAttributeUnread
        expr: max by (job, domain, attribute) (weir_attribute_mostly_unread) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Envoy cannot read {{ $labels.attribute }} in most requests for {{ $labels.domain }}, so they share one counter. Check the field's name under request:."

      - alert: WeirUnknownDomain
        expr: sum by (job) (rate(weir_unmatched_calls_total{domain="(unknown)"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Calls name a domain that the policy lacks, and go unlimited. Compare Envoy's domain with the policy's."

      - alert: WeirRefusingMuch
        expr: |
          sum by (job, domain) (rate(weir_decisions_total{verdict=~"challenge|refuse"}[5m]))
            / (sum by (job, domain) (rate(weir_decisions_total[5m])) > 1) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls in {{ $labels.domain }} are turned away: an attack, or a limit that is too low."

      - alert: WeirMemoryStoreFull
        expr: rate(weir_store_memory_evictions_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} forgets live counters for want of room. Raise --store-memory-mib, or use Redis."

      # The load signal is also unavailable whenever nobody pushes a figure, which need not be a fault.
      - alert: WeirSignalUnavailable
        expr: |
          sum by (job, domain, signal) (rate(weir_signal_unavailable_total{signal!="load"}[5m]))
            / on (job, domain) group_left sum by (job, domain) (rate(weir_decisions_total[5m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.signal }} signal in {{ $labels.domain }} lacks its data, so limits do not adapt to it."
