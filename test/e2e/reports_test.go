package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/testenv"
)

func startExamplePolicy(t *testing.T, name string) *testenv.Weir {
	t.Helper()
	return testenv.StartWeir(t, "--policy", filepath.Join(testenv.Root(t), "examples/policies", name), "--store", testenv.StartRedis(t).URL, "--store-timeout", "15s")
}

// reportingEdge is an example's Envoy file and policy in front of an application.
type reportingEdge struct {
	*testenv.Edge
	t *testing.T
	// calls is how many Envoy should have made to Weir.
	calls int
}

func startReporting(t *testing.T, name string, application http.HandlerFunc) *reportingEdge {
	t.Helper()
	backend := httptest.NewServer(application)
	t.Cleanup(backend.Close)
	config := testenv.Patient(t, testenv.ReadFile(t, "examples/envoy/"+name))
	return &reportingEdge{Edge: testenv.StartEdgeBefore(t, config, startExamplePolicy(t, name).GRPCAddr, backend.Listener.Addr().String()), t: t}
}

// send waits until Weir has answered the calls that the request should cause, and fails if there were more.
func (e *reportingEdge) send(request testenv.Request, status, calls int) testenv.Response {
	e.t.Helper()
	response := e.Send(e.t, request)
	require.Equal(e.t, status, response.Status, response.Body)
	e.calls += calls
	e.WaitUntil("ending the request and its calls", func() bool {
		return e.Stat(e.t, `^http\.edge\.downstream_rq_active$`) == 0 && e.Stat(e.t, `^cluster\.weir\.upstream_rq_active$`) == 0 &&
			e.Stat(e.t, `^cluster\.weir\.upstream_rq_total$`) >= e.calls
	})
	require.Equal(e.t, e.calls, e.Stat(e.t, `^cluster\.weir\.upstream_rq_total$`))
	return response
}

// The calls to Weir that one request makes.
const (
	noCall         = 0
	checkOnly      = 1
	checkAndReport = 2
)

func totalsServer(w http.ResponseWriter, r *http.Request) {
	usage := fmt.Sprintf(`{"usage": {"total_tokens": %s}}`, r.FormValue("tokens"))
	switch {
	case r.Header.Get("Accept-Encoding") != "":
		http.Error(w, "the answer would be compressed", http.StatusNotAcceptable)
	case r.URL.Path == "/stream":
		w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
		for _, event := range []string{`{"choices": [], "usage": null}`, `{"usage": {"total_tokens": 1}}`, usage, "[DONE]"} {
			fmt.Fprintf(w, "data: %s\n\n", event)
			w.(http.Flusher).Flush()
		}
	default:
		w.Header().Set("Content-Type", "application/json; charset=utf-8")
		fmt.Fprint(w, usage)
	}
}

func remaining(t *testing.T, response testenv.Response, limit string) int {
	t.Helper()
	header := strings.Join(response.Header.Values("RateLimit"), ",")
	found := regexp.MustCompile(`"` + limit + `";r=(\d+)`).FindStringSubmatch(header)
	require.NotNil(t, found, header)
	left, err := strconv.Atoi(found[1])
	require.NoError(t, err)
	return left
}

func TestModelTokensAreChargedAfterTheAnswerAndNotForRefusals(t *testing.T) {
	edge := startReporting(t, "tokens.yaml", totalsServer)
	chat := func(account, path string) testenv.Request {
		return testenv.Request{Account: account, Path: path, Header: http.Header{"Accept-Encoding": {"gzip"}}}
	}
	left := func(response testenv.Response) int { return remaining(t, response, "tokens-a-month") }

	assert.Equal(t, 2_000_000, left(edge.send(chat("ada", "/whole?tokens=30000"), http.StatusOK, checkAndReport)))
	assert.Equal(t, 1_970_000, left(edge.send(chat("ada", "/stream?tokens=20000"), http.StatusOK, checkAndReport)))
	assert.Equal(t, 1_950_000, left(edge.send(chat("ada", "/whole?tokens=1000000"), http.StatusOK, checkAndReport)), "admitted while anything is left")
	for range 3 {
		refused := edge.send(chat("ada", "/whole?tokens=500"), http.StatusTooManyRequests, checkOnly)
		assert.Equal(t, 950_000, left(refused), "the overdraft is charged in full, and a refusal not at all")
	}
	assert.Equal(t, 2_000_000, left(edge.send(chat("bob", "/whole?tokens=1"), http.StatusOK, checkAndReport)))
	edge.send(chat("", "/whole?tokens=1"), http.StatusUnauthorized, noCall)
}

func TestOnlyFailedLoginsCount(t *testing.T) {
	edge := startReporting(t, "failed-logins.yaml", func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && r.FormValue("password") != "right" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	login := func(form string) testenv.Request { return postForm("/login", form) }

	for range 7 {
		edge.send(login("user=ada&password=right"), http.StatusOK, checkOnly)
	}
	for _, spelling := range []string{"ada", "ADA", "%61da", "ada+", "Ada"} {
		edge.send(login("user="+spelling+"&password=wrong"), http.StatusUnauthorized, checkAndReport)
	}
	// Were these reported, they would use up the address's 50 failures, and bob could not sign in.
	for range 50 {
		edge.send(login("user=ada&password=right"), http.StatusTooManyRequests, checkOnly)
	}
	edge.send(login("user=bob&password=right"), http.StatusOK, checkOnly)

	elsewhere := login("user=ada&password=right")
	elsewhere.From = ownNetwork(1)
	edge.send(elsewhere, http.StatusOK, checkOnly)
	edge.send(testenv.Request{Path: "/login"}, http.StatusOK, checkOnly)

	edge.send(login("user=bob&user=ada&password=right"), http.StatusTooManyRequests, checkOnly)
	for range 5 {
		edge.send(login("user=cy&%75ser=dee"), http.StatusUnauthorized, checkAndReport)
	}
	for _, name := range []string{"cy", "dee"} {
		edge.send(login("password=right&user="+name), http.StatusTooManyRequests, checkOnly)
	}
}

func TestSMSArePricedByDestinationAgainstASum(t *testing.T) {
	edge := testenv.StartEdge(t, startExamplePolicy(t, "sms-budget.yaml").GRPCAddr)
	text := func(account, format string, count int) int {
		return admitted(t, edge, count, func(i int) testenv.Request {
			return testenv.Request{Account: account, Path: "/sms?to=" + url.QueryEscape(fmt.Sprintf(format, i))}
		})
	}
	assert.Equal(t, 25, text("ada", "+44 20 7946 0%03d", 30), "100 cents at 4")
	assert.Equal(t, 5, text("bob", "+1 876 555 01%02d", 8), "the longer prefix wins")
	assert.Equal(t, 3, text("cy", "+61 2 5550 1%03d", 5), "100 cents at 30")
	assert.Equal(t, 12, text("cy", "(415) 555-01%02d", 15), "the last 10 cents at 0.8, as the refusals cost nothing")
}
