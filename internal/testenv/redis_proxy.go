package testenv

import (
	"fmt"
	"testing"
)

// StartTwemproxy spreads keys over servers that share a password, with no hash tags, and returns its address.
func StartTwemproxy(t testing.TB, password string, servers ...*Node) string {
	t.Helper()
	addr := FreeAddr(t)
	config := fmt.Sprintf("limits:\n  listen: %s\n  redis: true\n  redis_auth: %s\n  hash: murmur\n  servers:\n", addr, password)
	for _, server := range servers {
		config += "    - " + server.Addr + ":1\n"
	}
	Start(t, Command{
		Path:  Tool(t, "nutcracker"),
		Args:  []string{"--output", "/dev/stderr", "--conf-file", WriteFile(t, "nutcracker.yml", config), "--stats-addr", "127.0.0.1", "--stats-port", Port(t, FreeAddr(t))},
		Ready: Listening(addr),
	})
	return addr
}

// StartRedisProxy is StartTwemproxy with Envoy's redis_proxy filter.
func StartRedisProxy(t testing.TB, password string, servers ...*Node) string {
	t.Helper()
	addr := FreeAddr(t)
	config := fmt.Sprintf(`static_resources:
  listeners:
    - address: {socket_address: {address: 127.0.0.1, port_value: %[1]s}}
      filter_chains:
        - filters:
            - name: envoy.filters.network.redis_proxy
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.redis_proxy.v3.RedisProxy
                stat_prefix: redis
                settings: {op_timeout: 60s}
                downstream_auth_passwords: [{inline_string: %[2]s}]
                prefix_routes: {catch_all_route: {cluster: redis}}
  clusters:
    - name: redis
      lb_policy: MAGLEV
      typed_extension_protocol_options:
        envoy.filters.network.redis_proxy:
          "@type": type.googleapis.com/envoy.extensions.filters.network.redis_proxy.v3.RedisProtocolOptions
          auth_password: {inline_string: %[2]s}
      load_assignment:
        cluster_name: redis
        endpoints:
          - lb_endpoints:
`, Port(t, addr), password)
	for _, server := range servers {
		config += fmt.Sprintf("              - endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: %s}}}\n", Port(t, server.Addr))
	}
	StartEnvoy(t, config)
	return addr
}
