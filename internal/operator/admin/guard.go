package admin

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/weir-rls/weir/internal/operator/live"
)

// Access says what a request must show. With neither proof, the port must be on loopback.
type Access struct {
	Token string
	// ReadToken, which needs a Token beside it, opens only the routes that show quotas and usage.
	ReadToken string
	// ClientCertificates is set if the listener lets in only clients with a certificate that it trusts.
	ClientCertificates bool
}

// Proves reports whether requests must prove anything.
func (a Access) Proves() bool { return a.Token != "" || a.ClientCertificates }

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// guardBrowser keeps a page elsewhere from using the operator's browser to reach the port.
func (a Access) guardBrowser(next http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		// Even a GET can start a profile, so every method is checked as a POST would be. A link may open the page.
		opensPage := r.Method == http.MethodGet && r.URL.Path == "/"
		switch {
		// A rebound name has no token and cannot complete a handshake, so only an open port depends on this.
		case !a.Proves() && !namesLoopback(r.Host):
			writeError(w, problemf(http.StatusForbidden, "without a token or client certificates, the admin port answers only as localhost or a loopback address"))
		case !opensPage && origins.Check(&http.Request{Method: http.MethodPost, Host: r.Host, URL: r.URL, Header: r.Header}) != nil:
			writeError(w, problemf(http.StatusForbidden, "the admin port refuses requests from other sites"))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func namesLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && addr.IsLoopback()
}

// operator is who made a request, for the audit log.
type operator struct {
	// proof is what the port verified, and claimed what the client says.
	proof, claimed, addr string
}

type operatorKey struct{}

// OperatorHeader carries the name that a client gives for the audit log.
const OperatorHeader = "Weir-Operator"

// bears reports whether a request has a token that is not empty.
func bears(r *http.Request, token string) bool {
	scheme, text, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	given, wanted := sha256.Sum256([]byte(strings.TrimSpace(text))), sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(given[:], wanted[:]) == 1 && strings.EqualFold(scheme, "Bearer") && token != ""
}

// forReaders lists what the read-only token opens, so that a new route is closed to it.
func forReaders(r *http.Request) bool {
	return r.Method == http.MethodPost && r.URL.Path == "/v1/quota" || r.Method == http.MethodGet && r.URL.Path == "/v1/usage"
}

// authenticate checks the token, and notes the operator in the context.
func (a Access) authenticate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		who := operator{proof: "loopback", claimed: live.Clip(r.Header.Get(OperatorHeader)), addr: r.RemoteAddr}
		switch {
		case a.Token == "":
		case bears(r, a.Token):
			who.proof = "token"
		case !bears(r, a.ReadToken):
			w.Header().Set("WWW-Authenticate", `Bearer realm="weir"`)
			writeError(w, problemf(http.StatusUnauthorized, "the admin token is missing or wrong"))
			return
		case !forReaders(r):
			writeError(w, problemf(http.StatusForbidden, "the read-only token opens only POST /v1/quota and GET /v1/usage; this needs the admin token"))
			return
		}
		if r.TLS != nil && len(r.TLS.PeerCertificates) > 0 {
			who.proof = "certificate " + r.TLS.PeerCertificates[0].Subject.String()
		}
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), operatorKey{}, who)))
	})
}
