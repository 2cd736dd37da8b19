# No image is published. Build the Dockerfile, and push it where your cluster can pull from.
image:
  repository: weir
  tag: ""  # the chart's appVersion if empty
  pullPolicy: IfNotPresent
  pullSecrets: []

replicas: 2

# A change reaches running pods with no restart. To use a file: --set-file policy=policy.yaml
policy: |
  domain: edge
  request:
    attributes:
      account: {claim: sub}  # of a token that the gateway has verified
  attributes:
    path: {path: path}  # without its query, escapes and dot segments
  limits:
    - name: account
      by: [account]
      limit: 1200
      per: 1m
      algorithm: token_bucket
      escalate: &ladder
        delay: {for: 200ms, jitter: 100ms, up_to: 150%}
        challenge: {up_to: 300%, requests: 300, page: 100}

    - name: anonymous-address
      unless: {account: "*"}
      by: [ip]
      limit: 600
      per: 1m
      algorithm: token_bucket
      escalate: *ladder

    # To see a 429: ask for /weir-test four times.
    - name: weir-test
      when: {path: /weir-test}
      by: [ip]
      limit: 3
      per: 1m
      algorithm: sliding_log
# Further domains, as NAME: text. Each becomes the file NAME.yaml.
extraPolicies: {}
# A ConfigMap of your own, in place of both. Its keys must end in .yaml.
policyConfigMap: ""

store:
  # Empty for the bundled Redis. Else any value of --store, with no password in it.
  # "memory" needs replicas: 1 and no autoscaler.
  url: ""
  # A Secret with the key "password". The bundled Redis needs one, named RELEASE-redis unless
  # set here (RELEASE-weir-redis if the release's name lacks "weir").
  passwordSecret: ""

# Other flags of `weir serve`, such as log-level: debug.
settings:
  log-format: json
# Flags whose value is a secret, such as admin-token: {name: weir-admin, key: token}. Read at start.
secretSettings: {}
# Flags that name a file, such as grpc-tls-cert: {name: weir-tls, key: tls.crt}. The Secret's key is
# mounted, and follows the Secret when that changes.
secretFiles: {}

extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# How long a stopping pod goes on answering, while the proxies learn that it is going.
# CoreDNS caches for 30 s, and Envoy asks it every 5.
drainSeconds: 40

# The Go runtime reads both limits from the container's cgroup.
resources:
  requests: {cpu: 250m, memory: 256Mi}
  limits: {cpu: "2", memory: 512Mi}

autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 10
  cpuPercent: 70

disruptionBudget:
  enabled: true
  maxUnavailable: 1

# Replicas are spread over these node labels where there is room.
spreadOver: [topology.kubernetes.io/zone, kubernetes.io/hostname]

# Weir believes its callers. Both lists hold NetworkPolicy peers, and an empty one admits nobody.
networkPolicy:
  enabled: true
  # Who may call gRPC. A proxy that is not listed cannot reach Weir, and so limits nothing.
  proxies:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: istio-system}
      podSelector:
        matchLabels: {istio: ingressgateway}
  # Who may call HTTP, which serves /json as well as /metrics.
  scrapers: []

# For the Prometheus Operator. List your Prometheus in networkPolicy.scrapers too.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

# One Redis with no failover, used when store.url is empty.
redis:
  image: redis:8.2-alpine
  maxMemory: 256mb
  # Rewriting the append-only file can take twice maxMemory.
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 640Mi}
  # Without it, quotas, bans and overrides are lost with the pod.
  persistence:
    enabled: true
    size: 2Gi
    storageClass: ""

# For Weir's pods and the bundled Redis. On OpenShift, set the three ids to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}

# For Weir's pods.
podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
