package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/net/netutil"

	"github.com/weir-rls/weir/internal/operator/admin"
	"github.com/weir-rls/weir/internal/operator/overrides"
	"github.com/weir-rls/weir/internal/tlsfiles"
)

const (
	maxAdminConnections = 256
	// firstSyncTime is how long a replica waits for the overrides and bans before it serves without them.
	firstSyncTime = 10 * time.Second
)

// AdminConfig is the operators' port.
type AdminConfig struct {
	// Addr is empty for no port.
	Addr             string
	Token, ReadToken admin.Token
	TLS              tlsfiles.Files
	AuditLog         string
}

func (c *AdminConfig) flags(flags *pflag.FlagSet) {
	flags.StringVar(&c.Addr, "admin-addr", "127.0.0.1:6070", "where the admin API, the live page and pprof are served; empty for nowhere")
	c.Token.Flags(flags)
	c.ReadToken.ReadOnlyFlags(flags)
	c.TLS.ServerFlags(flags, "admin")
	flags.StringVar(&c.AuditLog, "admin-audit-log", "", "a file for JSON records of operators' changes, with the keys that the ordinary log leaves out")
}

// startOverrides runs with no admin port too, so that every replica follows what is set through any.
func (s *server) startOverrides(ctx context.Context) *overrides.Mirror {
	mirror := overrides.NewMirror(s.store.NewTable(overrides.MaxEntries), time.Now, s.log)
	ctx, cancel := context.WithTimeout(ctx, firstSyncTime)
	defer cancel()
	_ = mirror.Sync(ctx) // Follow tries again, and logs
	s.spawnBeforeStore(mirror.Follow)
	return mirror
}

func (s *server) serveAdmin(ctx context.Context, api *admin.API) error {
	config := s.config.Admin
	if config.Addr == "" {
		return nil
	}
	var err error
	if api.Access, err = config.access(); err != nil {
		return err
	}
	if config.AuditLog != "" {
		file, err := os.OpenFile(config.AuditLog, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return fmt.Errorf("--admin-audit-log: %w", err)
		}
		s.closers = append(s.closers, func() { _ = file.Close() })
		api.AuditFile = slog.NewJSONHandler(file, nil)
	}
	listener, err := config.listen(ctx, api.Access, s.log)
	if err != nil {
		return err
	}
	s.serve("admin", listener, api.Handler())
	return nil
}

func (c *AdminConfig) access() (access admin.Access, err error) {
	access.ClientCertificates = c.TLS.CA != ""
	if access.Token, err = c.Token.Read(); err != nil {
		return access, err
	}
	if access.ReadToken, err = c.ReadToken.Read(); err != nil {
		return access, fmt.Errorf("--admin-read-token: %w", err)
	}
	if access.ReadToken != "" && (access.Token == "" || access.Token == access.ReadToken) {
		return access, errors.New("a read-only token needs a different admin token beside it, or its holder could change everything: set WEIR_ADMIN_TOKEN or --admin-token-file")
	}
	return access, nil
}

func (c *AdminConfig) listen(ctx context.Context, access admin.Access, log *slog.Logger) (net.Listener, error) {
	// The address is resolved once, so that what is checked is what is bound.
	addr, err := net.ResolveTCPAddr("tcp", c.Addr)
	if err != nil {
		return nil, fmt.Errorf("--admin-addr: %w", err)
	}
	if !addr.IP.IsLoopback() && !access.Proves() {
		return nil, fmt.Errorf("--admin-addr %s is not a loopback address, so it needs a token or client certificates: "+
			"set WEIR_ADMIN_TOKEN, --admin-token-file or --admin-tls-client-ca", c.Addr)
	}
	var settings *tls.Config
	if c.TLS.Set() {
		if settings, err = c.TLS.Server(log); err != nil {
			return nil, fmt.Errorf("admin TLS: %w", err)
		}
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr.String())
	if err != nil {
		return nil, fmt.Errorf("--admin-addr: %w", err)
	}
	if listener = netutil.LimitListener(listener, maxAdminConnections); settings != nil {
		listener = tls.NewListener(listener, settings)
	}
	return listener, nil
}
