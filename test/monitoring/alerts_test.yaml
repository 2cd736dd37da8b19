# Input for promtool test rules.
rule_files: [../../deploy/monitoring/alerts.yaml]

tests:
  - name: a healthy service under ordinary refusals raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="weir", instance="good"}', values: 1x30}
      - {series: 'up{job="another", instance="other"}', values: 0x30}
      - {series: 'weir_policy_loads_total{job="weir", instance="good"}', values: 1x30}
      - {series: 'weir_policy_last_load_successful{job="weir", instance="good"}', values: 1x30}
      - {series: 'weir_policy_info{job="weir", instance="good", hash="a"}', values: 1x30}
      - {series: 'weir_policy_info{job="weir", instance="twin", hash="a"}', values: 1x30}
      - {series: 'weir_store_problem{job="weir", instance="good", problem="slow"}', values: 0x28 1 0}
      - {series: 'weir_store_evicted_keys_total{job="weir", instance="good"}', values: 7x30}
      - {series: 'weir_shed_calls_total{job="weir", instance="good", reason="expired"}', values: 0+1x30}
      - {series: 'weir_store_memory_evictions_total{job="weir", instance="good"}', values: 7x30}
      - {series: 'weir_degraded_decisions_total{job="weir", instance="good"}', values: 0+1x30}
      - {series: 'weir_decision_errors_total{job="weir", instance="good", reason="store"}', values: 0+1x30}
      - {series: 'weir_decision_duration_seconds_count{job="weir", instance="good"}', values: 0+1000x30}
      - {series: 'weir_decision_duration_seconds_bucket{job="weir", instance="good", le="0.02"}', values: 0+995x30}
      - {series: 'weir_decision_duration_seconds_bucket{job="weir", instance="good", le="0.05"}', values: 0+1000x30}
      - {series: 'weir_decision_duration_seconds_bucket{job="weir", instance="good", le="+Inf"}', values: 0+1000x30}
      - {series: 'weir_decisions_total{job="weir", instance="good", domain="edge", verdict="allow"}', values: 0+900x30}
      - {series: 'weir_decisions_total{job="weir", instance="good", domain="edge", verdict="refuse"}', values: 0+100x30}
      - {series: 'weir_decisions_total{job="weir", instance="good", domain="quiet", verdict="refuse"}', values: 0+2x30}
      - {series: 'weir_unmatched_calls_total{job="weir", instance="good", domain="edge"}', values: 0+100x30}
      - {series: 'weir_signal_unavailable_total{job="weir", instance="good", domain="edge", signal="load"}', values: 0+1000x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 30m, exp_samples: []}

  - name: each fault raises its alert
    interval: 1m
    input_series:
      - {series: 'up{job="weir", instance="gone"}', values: 1x5 0x24}
      - {series: 'weir_policy_loads_total{job="weir", instance="gone"}', values: 1x5 stale}
      - {series: 'weir_policy_last_load_successful{job="weir", instance="bad"}', values: 0x30}
      - {series: 'weir_policy_info{job="weir", instance="bad", hash="a"}', values: 1x30}
      - {series: 'weir_policy_info{job="weir", instance="good", hash="b"}', values: 1x30}
      - {series: 'weir_store_problem{job="weir", instance="bad", problem="unreachable"}', values: 1x30}
      - {series: 'weir_store_problem{job="weir", instance="far", problem="slow"}', values: 1x30}
      - {series: 'weir_store_evicted_keys_total{job="weir", instance="bad"}', values: 0+1x30}
      - {series: 'weir_envoy_config_stale{job="weir", instance="bad", domain="edge"}', values: 1x30}
      - {series: 'weir_attribute_mostly_unread{job="weir", instance="bad", domain="edge", attribute="account"}', values: 1x30}
      - {series: 'weir_store_dropped_counters_total{job="weir", instance="bad"}', values: 0+1x30}
      - {series: 'weir_shed_calls_total{job="weir", instance="bad", reason="overloaded"}', values: 0+500x30}
      - {series: 'weir_store_memory_evictions_total{job="weir", instance="bad"}', values: 0+10x30}
      - {series: 'weir_degraded_decisions_total{job="weir", instance="bad"}', values: 0+50x30}
      - {series: 'weir_decision_errors_total{job="weir", instance="bad", reason="store"}', values: 0+50x30}
      - {series: 'weir_decision_duration_seconds_count{job="weir", instance="bad"}', values: 0+1000x30}
      - {series: 'weir_decision_duration_seconds_bucket{job="weir", instance="bad", le="0.02"}', values: 0+950x30}
      - {series: 'weir_decision_duration_seconds_bucket{job="weir", instance="bad", le="0.05"}', values: 0+1000x30}
      - {series: 'weir_decision_duration_seconds_bucket{job="weir", instance="bad", le="+Inf"}', values: 0+1000x30}
      - {series: 'weir_decisions_total{job="weir", instance="bad", domain="edge", verdict="allow"}', values: 0+500x30}
      - {series: 'weir_decisions_total{job="weir", instance="bad", domain="edge", verdict="refuse"}', values: 0+500x30}
      - {series: 'weir_unmatched_calls_total{job="weir", instance="bad", domain="(unknown)"}', values: 0+1x30}
      - {series: 'weir_signal_unavailable_total{job="weir", instance="bad", domain="edge", signal="reputation"}', values: 0+500x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="WeirDown"}', value: 1}
          - {labels: '{alertname="WeirStoreUnreachable"}', value: 1}
          - {labels: '{alertname="WeirEnvoyConfigStale"}', value: 1}
          - {labels: '{alertname="WeirStoreSlow"}', value: 1}
          - {labels: '{alertname="WeirStoreEvicting"}', value: 1}
          - {labels: '{alertname="WeirCountsDropped"}', value: 1}
          - {labels: '{alertname="WeirOverloaded"}', value: 1}
          - {labels: '{alertname="WeirDecisionsDegraded"}', value: 1}
          - {labels: '{alertname="WeirCallsFailing"}', value: 1}
          - {labels: '{alertname="WeirDecisionsSlow"}', value: 1}
          - {labels: '{alertname="WeirPolicyRejected"}', value: 1}
          - {labels: '{alertname="WeirPoliciesDiffer"}', value: 1}
          - {labels: '{alertname="WeirAttributeUnread"}', value: 1}
          - {labels: '{alertname="WeirUnknownDomain"}', value: 1}
          - {labels: '{alertname="WeirRefusingMuch"}', value: 1}
          - {labels: '{alertname="WeirMemoryStoreFull"}', value: 1}
          - {labels: '{alertname="WeirSignalUnavailable"}', value: 1}
