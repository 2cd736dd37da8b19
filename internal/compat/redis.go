package compat

import (
	"cmp"
	"net/url"
	"strings"
	"time"

	"github.com/weir-rls/weir/internal/server"
	"github.com/weir-rls/weir/pkg/store/redis"
)

const redisTimeout = 10 * time.Second

func (v *variables) store(config *server.Config) {
	if v.word("BACKEND_TYPE", "redis", "memcache") == "memcache" {
		v.errorf("BACKEND_TYPE=memcache: Weir counts in Redis, since Memcached cannot check and charge several counters in one step; " +
			"run a Redis or Valkey, and set BACKEND_TYPE=redis, REDIS_SOCKET_TYPE=tcp and REDIS_URL=host:port")
		return
	}
	if v.boolean("REDIS_PERSECOND", false) {
		config.Compat.Warnings = append(config.Compat.Warnings,
			"REDIS_PERSECOND is not used: per-second limits are counted at REDIS_URL too, so that a call is charged to all its limits or none")
	}
	options := &config.Store.Redis
	options.KeyPrefix = v.get("CACHE_KEY_PREFIX")
	options.Timeout = cmp.Or(v.duration("REDIS_TIMEOUT", redisTimeout), redisTimeout)
	options.Auth, options.SentinelAuth = credentials(v.get("REDIS_AUTH")), credentials(v.get("REDIS_SENTINEL_AUTH"))
	if options.URL = v.redisURL(); strings.HasPrefix(options.URL, "rediss") {
		options.TLS = v.clientTLS("REDIS_TLS_CLIENT_CERT", "REDIS_TLS_CLIENT_KEY", "REDIS_TLS_CACERT")
		options.TLS.AnyName = v.boolean("REDIS_TLS_SKIP_HOSTNAME_VERIFICATION", false)
	}
}

// credentials reads a password, or user:password. One that holds a colon is written :pass:word.
func credentials(auth string) redis.Credentials {
	if username, password, found := strings.Cut(auth, ":"); found {
		return redis.Credentials{Username: username, Password: password}
	}
	return redis.Credentials{Password: auth}
}

// redisURL joins the variables into a URL of the store. No fault quotes REDIS_URL, which may hold a password.
func (v *variables) redisURL() string {
	const defaultSocket = "/var/run/nutcracker/ratelimit.sock"
	topology, secure := v.word("REDIS_TYPE", "single", "cluster", "sentinel"), v.boolean("REDIS_TLS", false)
	nodes, path := v.list("REDIS_URL", defaultSocket), ""
	switch topology {
	case "single":
		nodes = []string{v.text("REDIS_URL", defaultSocket)}
	case "sentinel":
		if len(nodes) < 2 {
			v.errorf("REDIS_URL: with REDIS_TYPE=sentinel, give the primary's name and then the Sentinels, as in mymaster,host1:26379,host2:26379")
			return ""
		}
		nodes, path = nodes[1:], "/"+url.PathEscape(nodes[0])
	}

	// An address shows by itself whether it is a socket's, so REDIS_SOCKET_TYPE settles only a bare name.
	isSocket := topology == "single" && (strings.HasPrefix(nodes[0], "/") ||
		!strings.Contains(nodes[0], ":") && v.word("REDIS_SOCKET_TYPE", "unix", "tcp", "tcp4", "tcp6") == "unix")

	// A node may be written as a URL, with credentials and a database.
	for i, node := range nodes {
		scheme, rest, isURL := strings.Cut(node, "://")
		if !isURL {
			continue
		}
		if scheme != "redis" && scheme != "rediss" {
			v.errorf("REDIS_URL: use host:port, a socket's path, or a URL that starts with redis:// or rediss://")
		}
		if nodes[i], secure = rest, secure || scheme == "rediss"; i > 0 {
			nodes[i] = rest[strings.LastIndex(rest, "@")+1:]
		}
	}
	hosts := strings.Join(nodes, ",")
	scheme := map[bool]string{false: "redis", true: "rediss"}[secure]
	switch {
	case topology != "single":
		return scheme + "+" + topology + "://" + hosts + path
	case !isSocket:
		return scheme + "://" + hosts
	case secure:
		v.errorf("REDIS_TLS=true does not work over a Unix socket; turn it off, or set REDIS_URL=host:port")
	}
	return "unix://" + hosts
}
