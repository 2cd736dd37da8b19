# Values of the Weir chart for sidecar.yaml.
extraPolicies:
  mesh: |
    domain: mesh
    request:
      attributes:
        service: {value: httpbin}
        workload: {peer: uri}  # the caller's SPIFFE ID; absent without mutual TLS
    attributes:
      caller: {first_of: [workload, ip]}
    limits:
      - name: each-caller
        by: [service, caller]
        limit: 100
        per: 1s
        algorithm: token_bucket
        escalate:
          delay: {for: 200ms, up_to: 150%}

# This list replaces the chart's, so it names the gateway again.
networkPolicy:
  proxies:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: istio-system}}
      podSelector: {matchLabels: {istio: ingressgateway}}
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: default}}
      podSelector: {matchLabels: {app: httpbin}}
