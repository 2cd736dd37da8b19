package tlsfiles_test

import (
	"crypto/tls"
	"log/slog"
	"net"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/internal/tlsfiles"
)

func TestClientChecksTheServer(t *testing.T) {
	ca := testenv.NewCA(t)
	own := ca.Issue(t, "redis.internal")
	settings, err := tlsfiles.Files{Cert: own.Cert, Key: own.Key}.Server(slog.Default())
	require.NoError(t, err)
	listener, err := tls.Listen("tcp", "127.0.0.1:0", settings)
	require.NoError(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.(*tls.Conn).Handshake()
			_ = conn.Close()
		}
	}()

	stranger := testenv.NewCA(t).Path
	for files, trusted := range map[tlsfiles.Files]bool{
		{CA: ca.Path, PeerName: "redis.internal"}:  true,
		{CA: ca.Path, AnyName: true}:               true,
		{CA: ca.Path}:                              false,
		{CA: stranger, PeerName: "redis.internal"}: false,
		{CA: stranger, AnyName: true}:              false,
		{AnyName: true}:                            false,
	} {
		current, err := files.Client(slog.Default())
		require.NoError(t, err)
		conn, err := tls.DialWithDialer(new(net.Dialer), "tcp", listener.Addr().String(), current())
		require.Equal(t, trusted, err == nil, "%+v: %v", files, err)
		if err == nil {
			_ = conn.Close()
		}
	}
}

func TestIncompleteServerSettingsAreRefused(t *testing.T) {
	ca := testenv.NewCA(t)
	own := ca.Issue(t, "weir")
	for files, message := range map[tlsfiles.Files]string{
		{CA: ca.Path}:    "needs a certificate",
		{Cert: own.Cert}: "given together",
		{Cert: own.Cert, Key: own.Key, PeerName: "envoy"}: "needs a client CA",
		{Cert: own.Cert, Key: ca.Issue(t, "weir").Key}:    "does not match",
		{Cert: own.Cert, Key: own.Key, CA: own.Key}:       "holds no PEM certificate",
	} {
		_, err := files.Server(slog.Default())
		require.ErrorContains(t, err, message)
	}
}
