# Envoy, two Weir replicas, Redis and a backend. docs/deployment.md has the tour.
#
#   docker compose up --build --wait                        http://localhost:10000/
#   docker compose --profile monitoring up --build --wait   and Grafana, at http://127.0.0.1:3000/
name: weir

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

x-often: &often {interval: 2s, timeout: 3s, retries: 15}

services:
  envoy:
    <<: *confined
    image: &envoy envoyproxy/envoy:v1.40.2
    user: &nobody "65532:65532"
    entrypoint: [envoy, --disable-hot-restart, --log-level, warning, -c, /etc/weir/envoy.yaml]
    volumes: ["./deploy/compose/envoy.yaml:/etc/weir/envoy.yaml:ro"]
    ports: ["10000:10000"]
    networks: [site, limits]
    depends_on:
      weir: {condition: service_healthy}
      backend: {condition: service_healthy}
    healthcheck:
      <<: *often
      # The image has no curl.
      test:
        - CMD
        - bash
        - -c
        - exec 3<>/dev/tcp/127.0.0.1/9901 && printf 'GET /ready HTTP/1.1\r\nhost:localhost\r\n\r\n' >&3 && head -n 1 <&3 | grep -q ' 200 '

  weir:
    <<: *confined
    build: .
    command:
      - serve
      - --policy=/etc/weir/policies
      - --store=redis://redis:6379
      - --grpc-addr=:8081
      - --http-addr=:8080
      - --admin-addr=127.0.0.1:6070
    # The directory, since an editor that replaces a file would break a mount of that file.
    volumes: ["./configs/policies:/etc/weir/policies:ro"]
    networks: [limits, store]
    depends_on:
      redis: {condition: service_healthy}
    deploy:
      replicas: 2
      resources:
        limits: {memory: 512M}
    stop_grace_period: 15s
    healthcheck:
      <<: *often
      test: [CMD, /bin/weir, probe, "http://127.0.0.1:8080/readyz"]

  # Only Weir shares its network.
  redis:
    <<: *confined
    image: redis:8.2-alpine
    user: redis
    command: >-
      redis-server --port 6379 --protected-mode no --dir /data --save "" --appendonly yes
      --maxmemory 256mb --maxmemory-policy noeviction --lazyfree-lazy-expire yes
    volumes: ["redis:/data"]
    networks: [store]
    healthcheck:
      <<: *often
      test: [CMD, redis-cli, -e, -p, "6379", ping]

  # Stands for your application.
  backend:
    <<: *confined
    image: *envoy
    user: *nobody
    entrypoint: [envoy, --disable-hot-restart, --concurrency, "1", --log-level, warning, -c, /etc/weir/backend.yaml]
    volumes: ["./deploy/compose/backend.yaml:/etc/weir/backend.yaml:ro"]
    networks: [site]
    healthcheck:
      <<: *often
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/9000"]

  prometheus:
    <<: *confined
    profiles: [monitoring]
    image: prom/prometheus:v3.5.0
    volumes:
      - ./deploy/compose/prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/monitoring/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]
    networks: [limits, monitoring]
    healthcheck:
      <<: *often
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  # Anyone on this host can look, and nobody can sign in.
  grafana:
    <<: *confined
    profiles: [monitoring]
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/weir.json
    volumes:
      - ./deploy/compose/grafana-datasource.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro
      - ./deploy/monitoring/dashboard.json:/etc/grafana/weir.json:ro
      - grafana:/var/lib/grafana
    tmpfs: [/tmp]
    ports: ["127.0.0.1:3000:3000"]
    networks: [monitoring]
    healthcheck:
      <<: *often
      start_period: 1m
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]

networks:
  site: {}
  monitoring: {}
  limits: {internal: true}
  store: {internal: true}

volumes:
  redis: {}
  prometheus: {}
  grafana: {}
