// Package tlsfiles makes TLS settings from PEM files, and follows the files when they are replaced.
package tlsfiles

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/pflag"
)

// Files names one side's certificate, and what it asks of the other side's.
type Files struct {
	Cert, Key string
	// CA holds the only authorities that are trusted. Without it a server asks for no certificate,
	// and a client trusts the system's authorities.
	CA string
	// PeerName is the DNS name or IP address that the other side's certificate must carry. A server
	// also takes a URI, such as a SPIFFE ID. A client's default is the host that it dials.
	PeerName string
	// AnyName makes a client check the server's chain but not its name.
	AnyName bool
}

// Set reports whether anything was asked for.
func (f Files) Set() bool { return f != Files{} }

// ServerFlags declares a port's flags, such as grpc-tls-cert for the prefix grpc.
func (f *Files) ServerFlags(flags *pflag.FlagSet, prefix string) {
	flags.StringVar(&f.Cert, prefix+"-tls-cert", "", "a PEM certificate chain; turns on TLS for this port")
	flags.StringVar(&f.Key, prefix+"-tls-key", "", "the certificate's PEM key")
	flags.StringVar(&f.CA, prefix+"-tls-client-ca", "", "PEM authorities; clients must show a certificate from one")
	flags.StringVar(&f.PeerName, prefix+"-tls-client-san", "", "the DNS name or URI that clients' certificates must carry")
}

// Server returns a listener's settings. Each handshake uses the files as they then are.
func (f Files) Server(log *slog.Logger) (*tls.Config, error) {
	switch {
	case f.Cert == "":
		return nil, errors.New("serving TLS needs a certificate and its key")
	case f.PeerName != "" && f.CA == "":
		return nil, errors.New("a name for clients' certificates needs a client CA")
	}
	current, err := f.follow(log, f.serverConfig)
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		MinVersion:         tls.VersionTLS12,
		GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return current(), nil },
	}, nil
}

// Client returns a function to call before each dial, for the settings that the files then give.
func (f Files) Client(log *slog.Logger) (func() *tls.Config, error) {
	return f.follow(log, f.clientConfig)
}

func (f Files) serverConfig(own []tls.Certificate, trusted *x509.CertPool) *tls.Config {
	// A resumed session would outlive the certificates that it was made with.
	config := &tls.Config{MinVersion: tls.VersionTLS12, Certificates: own, ClientCAs: trusted, SessionTicketsDisabled: true}
	if trusted != nil {
		config.ClientAuth = tls.RequireAndVerifyClientCert
	}
	if f.PeerName != "" {
		config.VerifyConnection = func(state tls.ConnectionState) error {
			leaf := state.PeerCertificates[0]
			for _, uri := range leaf.URIs {
				if uri.String() == f.PeerName {
					return nil
				}
			}
			return leaf.VerifyHostname(f.PeerName)
		}
	}
	return config
}

func (f Files) clientConfig(own []tls.Certificate, trusted *x509.CertPool) *tls.Config {
	config := &tls.Config{MinVersion: tls.VersionTLS12, Certificates: own, RootCAs: trusted, ServerName: f.PeerName}
	if f.AnyName {
		// crypto/tls checks chain and name together or not at all, so the chain is checked here.
		config.InsecureSkipVerify = true
		config.VerifyConnection = func(state tls.ConnectionState) error {
			options := x509.VerifyOptions{Roots: trusted, Intermediates: x509.NewCertPool()}
			for _, intermediate := range state.PeerCertificates[1:] {
				options.Intermediates.AddCert(intermediate)
			}
			_, err := state.PeerCertificates[0].Verify(options)
			return err
		}
	}
	return config
}

// builder makes settings from a certificate and authorities, either of which may be nil.
type builder func(own []tls.Certificate, trusted *x509.CertPool) *tls.Config

// follower keeps the settings from the last good files, so that a renewal caught halfway does no harm.
type follower struct {
	files Files
	build builder

	mu       sync.Mutex
	contents [3][]byte
	config   *tls.Config
	// fault is the last one logged.
	fault string
}

func (f Files) follow(log *slog.Logger, build builder) (func() *tls.Config, error) {
	if (f.Cert == "") != (f.Key == "") {
		return nil, errors.New("a TLS certificate and its key must be given together")
	}
	w := &follower{files: f, build: build}
	if err := w.refresh(); err != nil {
		return nil, err
	}
	return func() *tls.Config {
		w.mu.Lock()
		defer w.mu.Unlock()
		if err := w.refresh(); err == nil {
			w.fault = ""
		} else if err.Error() != w.fault {
			w.fault = err.Error()
			log.Warn("the TLS files are unusable; keeping the last good ones", "error", err)
		}
		return w.config
	}, nil
}

// refresh reads the files, which costs far less than the handshake that follows.
func (w *follower) refresh() (err error) {
	var contents [3][]byte
	for i, path := range [...]string{w.files.Cert, w.files.Key, w.files.CA} {
		if path == "" {
			continue
		}
		if contents[i], err = readPEM(path); err != nil {
			return err
		}
	}
	if w.config != nil && slices.EqualFunc(contents[:], w.contents[:], bytes.Equal) {
		return nil
	}
	var own []tls.Certificate
	if w.files.Cert != "" {
		pair, err := tls.X509KeyPair(contents[0], contents[1])
		if err != nil {
			return fmt.Errorf("%s and %s: %w", w.files.Cert, w.files.Key, err)
		}
		own = append(own, pair)
	}
	var trusted *x509.CertPool
	if w.files.CA != "" {
		if trusted = x509.NewCertPool(); !trusted.AppendCertsFromPEM(contents[2]) {
			return fmt.Errorf("%s holds no PEM certificate", w.files.CA)
		}
	}
	w.contents, w.config = contents, w.build(own, trusted)
	return nil
}

func readPEM(path string) ([]byte, error) {
	if strings.Contains(path, "-----BEGIN") {
		// The error from opening it would print the key.
		return nil, errors.New("a TLS setting holds PEM text; give the path of a file")
	}
	return os.ReadFile(path)
}

// ClientFlags declares the flags of a connection to a peer, each starting with the prefix.
func (f *Files) ClientFlags(flags *pflag.FlagSet, prefix, peer string) {
	flags.StringVar(&f.CA, prefix+"tls-ca", "", "PEM authorities to trust for "+peer+", in place of the system's")
	flags.StringVar(&f.Cert, prefix+"tls-cert", "", "a PEM client certificate to show "+peer)
	flags.StringVar(&f.Key, prefix+"tls-key", "", "the client certificate's PEM key")
	flags.StringVar(&f.PeerName, prefix+"tls-server-name", "", "the name in "+peer+"'s certificate, if not the host that is dialled")
}
