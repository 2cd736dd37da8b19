package testenv

import (
	"cmp"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/demotoken"
)

// The example Envoy file and the ports that it fixes.
const (
	EdgeConfig       = "examples/envoy/envoy.yaml"
	EdgeListenerPort = 10000
	EdgeWeirPort     = 8081
	EdgeBackendPort  = 9000
)

// Edge is Envoy in front of an application.
type Edge struct {
	*Envoy
	Backend *Backend
	Addr    string
	// URL is http://Addr.
	URL string
}

// StartEdge runs EdgeConfig against the rate limit service at weirAddr.
func StartEdge(t testing.TB, weirAddr string) *Edge {
	t.Helper()
	return StartEdgeWith(t, PatientEdgeConfig(t), weirAddr)
}

// StartEdgeWith runs a bootstrap that has the example's ports, on free ones, in front of a new Backend.
func StartEdgeWith(t testing.TB, config, weirAddr string) *Edge {
	t.Helper()
	backend := StartBackend(t)
	e := StartEdgeBefore(t, config, weirAddr, backend.Addr)
	e.Backend = backend
	return e
}

// StartEdgeBefore is StartEdgeWith for an application of the test's own.
func StartEdgeBefore(t testing.TB, config, weirAddr, backendAddr string) *Edge {
	t.Helper()
	e := &Edge{Addr: FreeAddr(t)}
	e.URL = "http://" + e.Addr
	e.Envoy = StartEnvoy(t, swapPorts(t, config, map[int]string{
		EdgeListenerPort: e.Addr,
		EdgeWeirPort:     weirAddr,
		EdgeBackendPort:  backendAddr,
	}))
	return e
}

// PatientEdgeConfig is EdgeConfig, made Patient.
func PatientEdgeConfig(t testing.TB) string {
	t.Helper()
	return Patient(t, ReadFile(t, EdgeConfig))
}

// Patient gives the calls to Weir long timeouts. On a loaded machine the real
// ones pass, and Envoy admits the request uncounted.
func Patient(t testing.TB, config string) string {
	t.Helper()
	require.True(t, askTimeout.MatchString(config), "no rate limit filter has a timeout")
	return askTimeout.ReplaceAllString(config, "${1}20s")
}

var askTimeout = regexp.MustCompile(`(\bdomain: .*\n(?:\s*#.*\n)*\s*timeout: )[\d.]+s`)

// GenerateEnvoy gives what `weir envoy` prints for the text of a policy.
func GenerateEnvoy(t testing.TB, policy string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	command := exec.Command(WeirBinary(t), append([]string{"envoy", "--policy", "policy.yaml"}, args...)...)
	command.Dir, command.Stderr = filepath.Dir(WriteFile(t, "policy.yaml", policy)), &stderr
	command.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	config, err := command.Output()
	require.NoError(t, err, stderr.String())
	return string(config)
}

// Request is one request to an Edge. The zero value is an anonymous GET of /.
type Request struct {
	Method string
	// Path, with any query, goes on the wire as written.
	Path string
	// From is the source address, in 127.0.0.0/8.
	From string
	// Account is sent as a valid bearer token.
	Account string
	// Host replaces the edge's address.
	Host   string
	Header http.Header
	Body   string
	// Chunked sends the body without its length.
	Chunked bool
}

// Response is a whole answer from an Edge.
type Response struct {
	Status  int
	Header  http.Header
	Body    string
	Elapsed time.Duration
}

// Send makes a request on a new connection and follows no redirect. Where the
// source address cannot be used, as on macOS, the test is skipped.
func (e *Edge) Send(t testing.TB, r Request) Response {
	t.Helper()
	if r.From != "" {
		listener, err := net.Listen("tcp", net.JoinHostPort(r.From, "0"))
		if err != nil {
			unavailable(t, "cannot send from %s: %v", r.From, err)
		}
		require.NoError(t, listener.Close())
	}
	response, err := e.TrySend(r)
	require.NoError(t, err)
	return response
}

// TrySend is Send for goroutines other than the test's own.
func (e *Edge) TrySend(r Request) (Response, error) {
	request, err := http.NewRequest(r.Method, e.URL, strings.NewReader(r.Body))
	if err != nil {
		return Response{}, err
	}
	// An opaque URL is neither cleaned nor escaped, and with the host in it a path may begin with "//".
	request.URL = &url.URL{Scheme: "http", Host: e.Addr, Opaque: "//" + cmp.Or(r.Host, e.Addr) + cmp.Or(r.Path, "/")}
	if request.Host = r.Host; r.Chunked {
		request.ContentLength = -1
	}
	if r.Header != nil {
		request.Header = r.Header.Clone()
	}
	if r.Account != "" {
		token, err := demotoken.Sign(r.Account)
		if err != nil {
			return Response{}, err
		}
		request.Header.Set("Authorization", "Bearer "+token)
	}
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(r.From)}}
	transport := http.Transport{DialContext: dialer.DialContext, ResponseHeaderTimeout: patience}
	defer transport.CloseIdleConnections()

	start := time.Now()
	response, err := transport.RoundTrip(request)
	if err != nil {
		return Response{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return Response{Status: response.StatusCode, Header: response.Header, Body: string(body), Elapsed: time.Since(start)}, err
}

// AccessLogEntry is a line of the example's access log.
type AccessLogEntry struct {
	Client, Method, Path, Action, Flags string
	Verdict, Limit                      string
	Status                              int
	DurationMillis                      int `json:"duration_ms"`
}

// AccessLog waits until count requests are logged and returns all that are.
func (e *Edge) AccessLog(t testing.TB, count int) []AccessLogEntry {
	t.Helper()
	var entries []AccessLogEntry
	e.WaitUntil("logging the requests", func() bool {
		entries = nil
		for line := range strings.Lines(e.Output()) {
			var entry AccessLogEntry
			// Envoy's own messages, which are not JSON, share the output.
			if json.Unmarshal([]byte(line), &entry) == nil {
				entries = append(entries, entry)
			}
		}
		return len(entries) >= count
	})
	return entries
}
