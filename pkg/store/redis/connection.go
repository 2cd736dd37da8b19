package redis

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/weir-rls/weir/internal/tlsfiles"
)

// poolSize bounds the connections to one node: one for each shard, and some for upkeep and records.
const poolSize = 64

// TLSFiles names certificates, which are read for each new connection.
type TLSFiles = tlsfiles.Files

// Connection says how to reach Redis.
type Connection struct {
	// URL may hold a password, so it is never logged.
	URL string
	// Auth replaces the URL's user or password.
	Auth Credentials
	// SentinelAuth is for the Sentinels themselves.
	SentinelAuth Credentials
	// TLS needs a rediss scheme.
	TLS TLSFiles
}

// Credentials are a password, with the name of its ACL user unless that is the default one.
type Credentials struct {
	Username, Password string
	// PasswordFile replaces Password. It is read for each new connection, so it can rotate.
	PasswordFile string
}

func (c Credentials) current(context.Context) (username, password string, err error) {
	if c.PasswordFile == "" {
		return c.Username, c.Password, nil
	}
	content, err := os.ReadFile(c.PasswordFile)
	if err != nil {
		return "", "", fmt.Errorf("reading a Redis password: %w", err)
	}
	if password = strings.TrimSpace(string(content)); password == "" {
		return "", "", fmt.Errorf("%s holds no password", c.PasswordFile)
	}
	return c.Username, password, nil
}

// authenticateSentinel stands in for the credentials provider that go-redis lacks for Sentinels. It
// sees connections to the primary too, but those are authenticated already and pass the ping.
func (c Credentials) authenticateSentinel(ctx context.Context, conn *goredis.Conn) error {
	if conn.Ping(ctx).Err() == nil {
		return nil
	}
	username, password, err := c.current(ctx)
	if err != nil {
		return err
	}
	return conn.AuthACL(ctx, cmp.Or(username, "default"), password).Err()
}

// dial makes a client, which connects when it is first used.
func (c Connection) dial(timeout time.Duration, log *slog.Logger) (goredis.UniversalClient, error) {
	t, err := parseTarget(c.URL)
	if err != nil {
		return nil, fmt.Errorf("the store's URL: %w", err)
	}
	c.Auth.Username, c.Auth.Password = cmp.Or(c.Auth.Username, t.username), cmp.Or(c.Auth.Password, t.password)
	for _, credentials := range []Credentials{c.Auth, c.SentinelAuth} {
		if _, _, err := credentials.current(context.Background()); err != nil {
			return nil, err
		}
	}
	options := &goredis.UniversalOptions{
		Addrs: t.addrs, DB: t.database, MasterName: t.masterName, CredentialsProviderContext: c.Auth.current,
		// RESP3 adds only notifications, and a look for them before each command.
		Protocol: 2, DisableIdentity: true,
		// The shards do the retrying, since only they know what is safe to send twice.
		MaxRetries: -1, DialerRetries: 1,
		// A dial through Sentinel must outlast three waits for one that is frozen, to try the others.
		ContextTimeoutEnabled: true, ReadTimeout: timeout, DialTimeout: max(4*timeout, connectTime),
		PoolSize: poolSize, PipelinePoolSize: -1,
	}
	if err := c.setDialer(options, t, log); err != nil {
		return nil, err
	}

	switch t.topology {
	case sentinel:
		switch {
		case c.SentinelAuth.PasswordFile != "":
			options.OnConnect = c.SentinelAuth.authenticateSentinel
		case c.SentinelAuth.Password == "" && t.password != "":
			// A password before the Sentinels' addresses is theirs too, if they ask for one.
			options.OnConnect = Credentials{Username: t.username, Password: t.password}.authenticateSentinel
		default:
			options.SentinelUsername, options.SentinelPassword = c.SentinelAuth.Username, c.SentinelAuth.Password
		}
		return goredis.NewFailoverClient(options.Failover()), nil
	case cluster:
		clustered := options.Cluster()
		// Every command here names keys of one slot, so nothing needs the server's table of commands.
		clustered.DisableRoutingPolicies = true
		return goredis.NewClusterClient(clustered), nil
	default:
		client := goredis.NewClient(options.Simple())
		client.AddHook(withoutHello{})
		return client, nil
	}
}

// withoutHello keeps go-redis from sending HELLO, on which twemproxy closes the connection. Told that
// the server lacks the command, go-redis sends AUTH, which is all that RESP2 needs.
type withoutHello struct{}

func (withoutHello) DialHook(next goredis.DialHook) goredis.DialHook { return next }

func (withoutHello) ProcessPipelineHook(next goredis.ProcessPipelineHook) goredis.ProcessPipelineHook {
	return next
}

func (withoutHello) ProcessHook(next goredis.ProcessHook) goredis.ProcessHook {
	return func(ctx context.Context, cmd goredis.Cmder) error {
		if cmd.Name() == "hello" {
			return noHelloError{}
		}
		return next(ctx, cmd)
	}
}

type noHelloError struct{}

func (noHelloError) Error() string { return "ERR HELLO is not sent" }
func (noHelloError) RedisError()   {}

func (c Connection) setDialer(options *goredis.UniversalOptions, t target, log *slog.Logger) error {
	if !t.secure {
		if c.TLS.Set() {
			return errors.New("the store has TLS settings, but its URL does not start with rediss")
		}
		options.Dialer = func(ctx context.Context, _, addr string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, t.network, addr)
		}
		return nil
	}
	current, err := c.TLS.Client(log)
	if err != nil {
		return fmt.Errorf("the store's TLS: %w", err)
	}
	// The Cluster client chooses between its nodes' two ports by whether this is set.
	options.TLSConfig = current()
	options.Dialer = func(ctx context.Context, _, addr string) (net.Conn, error) {
		return (&tls.Dialer{Config: current()}).DialContext(ctx, t.network, addr)
	}
	return nil
}

// RouteClientLog sends go-redis's messages, for the whole process, to a logger. They are at debug
// level because they repeat with each probe, and the store reports an outage itself.
func RouteClientLog(log *slog.Logger) { goredis.SetLogger(clientLog{log}) }

type clientLog struct{ *slog.Logger }

func (l clientLog) Printf(ctx context.Context, format string, values ...any) {
	l.DebugContext(ctx, "Redis client", "detail", fmt.Sprintf(format, values...))
}
