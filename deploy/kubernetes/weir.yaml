# Written by 'make manifests' from deploy/helm/weir. Change the chart, not this file.
---
# Source: weir/templates/networkpolicy.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: weir
  namespace: "weir"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: weir
      app.kubernetes.io/instance: "weir"
      app.kubernetes.io/component: server
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8081}]
      from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: istio-system
          podSelector:
            matchLabels:
              istio: ingressgateway
---
# Source: weir/templates/networkpolicy.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: weir-redis
  namespace: "weir"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: weir
      app.kubernetes.io/instance: "weir"
      app.kubernetes.io/component: redis
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 6379}]
      from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: weir
              app.kubernetes.io/instance: "weir"
              app.kubernetes.io/component: server

---
# Source: weir/templates/availability.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: weir
  namespace: "weir"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: weir
      app.kubernetes.io/instance: "weir"
      app.kubernetes.io/component: server

---
# Source: weir/templates/deployment.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: weir
  namespace: "weir"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
automountServiceAccountToken: false
---
# Source: weir/templates/policy.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: weir-policy
  namespace: "weir"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
data:
  policy.yaml: |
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

---
# Source: weir/templates/redis.yaml
apiVersion: v1
kind: Service
metadata:
  name: weir-redis
  namespace: "weir"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
spec:
  selector:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: redis
  ports:
    - {name: tcp-redis, port: 6379, targetPort: redis}
---
# Source: weir/templates/services.yaml
# For Contour and Istio's own clusters, which read a Service's endpoints and balance each call.
apiVersion: v1
kind: Service
metadata:
  name: weir
  namespace: "weir"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
spec:
  selector:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: server
  ports:
    - {name: grpc, port: 8081, targetPort: grpc, appProtocol: grpc}
    - {name: http, port: 8080, targetPort: http, appProtocol: http}
---
# Source: weir/templates/services.yaml
# For a STRICT_DNS cluster. Through a cluster IP, all the calls of a connection would go to one pod.
apiVersion: v1
kind: Service
metadata:
  name: weir-headless
  namespace: "weir"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: server
  ports:
    - {name: grpc, port: 8081, targetPort: grpc}

---
# Source: weir/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: weir
  namespace: "weir"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: weir
      app.kubernetes.io/instance: "weir"
      app.kubernetes.io/component: server
  template:
    metadata:
      labels:
        app.kubernetes.io/component: server
        app.kubernetes.io/instance: weir
        app.kubernetes.io/name: weir
    spec:
      serviceAccountName: weir
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        fsGroup: 65532
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      terminationGracePeriodSeconds: 55
      containers:
        - name: weir
          image: "weir:dev"
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --policy=/etc/weir/policies
            - "--store=redis://weir-redis:6379"
            - --grpc-addr=:8081
            - --http-addr=:8080
            - --drain-time=40s
            - "--admin-addr=127.0.0.1:6070"
            - "--log-format=json"
            - --store-password-file=/etc/weir/secrets/store-password-file
          ports:
            - {name: grpc, containerPort: 8081}
            - {name: http, containerPort: 8080}
          # No probe depends on Redis: without it, a pod still decides.
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthcheck, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            limits:
              cpu: "2"
              memory: 512Mi
            requests:
              cpu: 250m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            # Whole directories: a subPath mount would never see a change.
            - {name: policies, mountPath: /etc/weir/policies, readOnly: true}
            - {name: secrets, mountPath: /etc/weir/secrets, readOnly: true}
      volumes:
        - name: policies
          configMap: {name: "weir-policy"}
        - name: secrets
          projected:
            sources:
              - secret:
                  name: "weir-redis"
                  items: [{key: "password", path: store-password-file}]
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: weir
              app.kubernetes.io/instance: "weir"
              app.kubernetes.io/component: server
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: weir
              app.kubernetes.io/instance: "weir"
              app.kubernetes.io/component: server

---
# Source: weir/templates/redis.yaml
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: weir-redis
  namespace: "weir"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
spec:
  serviceName: weir-redis
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: weir
      app.kubernetes.io/instance: "weir"
      app.kubernetes.io/component: redis
  template:
    metadata:
      labels:
        app.kubernetes.io/name: weir
        app.kubernetes.io/instance: "weir"
        app.kubernetes.io/component: redis
    spec:
      serviceAccountName: weir
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        fsGroup: 65532
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: redis
          image: "redis:8.2-alpine"
          # The shell trims the password as Weir does, and refuses an empty one, which would ask for none.
          command:
            - sh
            - -c
            - |
              read -r password </etc/redis/secret/password
              password=`printf %s "$password" | tr -d '\r'`
              exec redis-server --requirepass "${password:?the Secret holds no password}" "$@"
            - redis-server
          args:
            - --port
            - "6379"
            - --dir
            - /data
            - --save
            - ""
            - --appendonly
            - "yes"
            - --maxmemory
            - 256mb
            - --maxmemory-policy
            - noeviction
            - --lazyfree-lazy-expire
            - "yes"
          ports:
            - {name: redis, containerPort: 6379}
          readinessProbe:
            tcpSocket: {port: redis}
            periodSeconds: 2
          livenessProbe:
            tcpSocket: {port: redis}
            failureThreshold: 6
          resources:
            limits:
              memory: 640Mi
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: secret, mountPath: /etc/redis/secret, readOnly: true}
      volumes:
        - name: secret
          projected:
            sources:
              - secret:
                  name: "weir-redis"
                  items: [{key: password, path: password}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 2Gi}
