package e2e

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/weir-rls/weir/internal/testenv"
)

// Windows here are far longer than a test, so no result depends on the machine's speed.

// startReplicas starts that many pairs of Envoy and Weir on one Redis.
func startReplicas(t *testing.T, count int, limits string) []*testenv.Edge {
	t.Helper()
	redis := testenv.StartRedis(t)
	policy := testenv.WriteFile(t, "edge.yaml", "domain: edge\nlimits:\n"+limits)
	edges := make([]*testenv.Edge, count)
	for i := range edges {
		weir := testenv.StartWeir(t, "--policy", policy, "--store", redis.URL, "--store-timeout", "15s")
		edges[i] = testenv.StartEdge(t, weir.GRPCAddr)
	}
	return edges
}

func startWithLimits(t *testing.T, limits string) *testenv.Edge {
	t.Helper()
	return startReplicas(t, 1, limits)[0]
}

// admitted sends count requests in turn and returns how many passed. The rest
// must get 429 and stay away from the backend.
func admitted(t *testing.T, edge *testenv.Edge, count int, request func(i int) testenv.Request) int {
	t.Helper()
	before, passed := len(edge.Backend.Requests()), 0
	for i := range count {
		if status := edge.Send(t, request(i)).Status; status == http.StatusOK {
			passed++
		} else {
			require.Equal(t, http.StatusTooManyRequests, status)
		}
	}
	require.Len(t, edge.Backend.Requests(), before+passed)
	return passed
}

// admittedAtOnce is admitted for simultaneous requests, spread over the edges.
func admittedAtOnce(t *testing.T, edges []*testenv.Edge, count int, request testenv.Request) int {
	t.Helper()
	responses := make([]testenv.Response, count)
	var group errgroup.Group
	for i := range responses {
		group.Go(func() (err error) {
			responses[i], err = edges[i%len(edges)].TrySend(request)
			return err
		})
	}
	require.NoError(t, group.Wait())
	statuses := map[int]int{}
	for _, response := range responses {
		statuses[response.Status]++
	}
	require.Equal(t, count, statuses[http.StatusOK]+statuses[http.StatusTooManyRequests], statuses)
	return statuses[http.StatusOK]
}

func always(request testenv.Request) func(int) testenv.Request {
	return func(int) testenv.Request { return request }
}

// ownNetwork gives each number a source address in a different /24.
func ownNetwork(i int) string { return fmt.Sprintf("127.1.%d.1", i) }

func numberedAccount(i int) string { return "account-" + strconv.Itoa(i) }

const accountsAndAddresses = `
  - {name: account, by: [account], limit: 5, per: 30d}
  - {name: anonymous, unless: {account: "*"}, by: [ip], limit: 3, per: 30d}
`

func TestOneAccountFromTenAddressesIsLimited(t *testing.T) {
	edge := startWithLimits(t, accountsAndAddresses)
	assert.Equal(t, 5, admitted(t, edge, 10, func(i int) testenv.Request {
		return testenv.Request{Account: "ada", From: ownNetwork(i)}
	}))
}

func TestTenAccountsBehindOneAddressAreNot(t *testing.T) {
	edge := startWithLimits(t, accountsAndAddresses)
	require.Equal(t, 3, admitted(t, edge, 5, always(testenv.Request{})), "the address's own limit is used up")
	assert.Equal(t, 50, admitted(t, edge, 50, func(i int) testenv.Request {
		return testenv.Request{Account: numberedAccount(i % 10)}
	}))
}

func TestDisguisesDoNotEscapeTheAddressLimit(t *testing.T) {
	edge := startWithLimits(t, accountsAndAddresses)
	require.Equal(t, 3, admitted(t, edge, 3, always(testenv.Request{})))
	for name, request := range map[string]testenv.Request{
		"no headers":             {Header: http.Header{"User-Agent": {""}}},
		"a made-up token":        {Header: http.Header{"Authorization": {"Bearer ada"}}},
		"a forwarded address":    {Header: http.Header{"X-Forwarded-For": {"203.0.113.7"}}},
		"an empty device":        {Header: http.Header{"X-Device-Id": {""}}},
		"a huge device":          {Header: http.Header{"X-Device-Id": {strings.Repeat("d", 50_000)}}},
		"a device not in UTF-8":  {Header: http.Header{"X-Device-Id": {"\xff\xfe"}}},
		"a cookie not in UTF-8":  {Header: http.Header{"Cookie": {"a=\xff"}}},
		"a target not in UTF-8":  {Path: "/sms?to=%ff%00"},
		"a token sent for login": {Method: http.MethodPost, Path: "/login?user=bob", Account: "ada"},
	} {
		assert.Equal(t, http.StatusTooManyRequests, edge.Send(t, request).Status, name)
	}
}

func TestAHundredSlowSourcesAreCaughtByALimitOnTheAction(t *testing.T) {
	edge := startWithLimits(t, accountsAndAddresses+`
  - {name: logins, when: {action: login}, by: [], limit: 30, per: 30d}
`)
	from := func(path string) func(int) testenv.Request {
		return func(i int) testenv.Request {
			return testenv.Request{Method: http.MethodPost, Path: path, From: ownNetwork(i)}
		}
	}
	assert.Equal(t, 30, admitted(t, edge, 100, from("/login")))
	assert.Equal(t, 100, admitted(t, edge, 100, from("/")), "other actions go on")
}

func TestABudgetBuys100Pages10SearchesOr1SMS(t *testing.T) {
	edge := startWithLimits(t, `
  - {name: budget, by: [account], limit: 100, per: 30d, weight: {action: {search: 10, sms: 100}}}
`)
	spend := func(account, path string, count int) int {
		return admitted(t, edge, count, always(testenv.Request{Account: account, Path: path}))
	}
	assert.Equal(t, 100, spend("reader", "/", 105))
	assert.Equal(t, 10, spend("searcher", "/search?q=weir", 15))
	assert.Equal(t, 1, spend("texter", "/sms?to=555", 3))

	assert.Equal(t, 9, spend("mixed", "/search", 9))
	assert.Equal(t, 0, spend("mixed", "/sms?to=555", 1))
	assert.Equal(t, 10, spend("mixed", "/", 15), "the refused SMS cost nothing")
}

func TestSMSToOneNumberAreLimitedWhoeverSendsThem(t *testing.T) {
	edge := startWithLimits(t, `
  - {name: per-number, when: {action: sms}, by: [target], limit: 5, per: 1h, algorithm: sliding_log, hidden: true}
`)
	assert.Equal(t, 5, admitted(t, edge, 12, func(i int) testenv.Request {
		request := []testenv.Request{{Path: "/sms?to=555"}, {Path: "/SMS/?To=%3555"}, postForm("/sms", "to=555")}[i%3]
		request.Account, request.From = numberedAccount(i), ownNetwork(i)
		return request
	}))

	other := edge.Send(t, testenv.Request{Path: "/sms?to=556"})
	assert.Equal(t, http.StatusOK, other.Status)
	assert.Empty(t, other.Header.Values("RateLimit"), "a hidden limit tells nobody how busy a number is")
	assert.Empty(t, other.Header.Values("RateLimit-Policy"))
}

func TestAPagesBurstOf40PassesATokenBucket(t *testing.T) {
	edges := startReplicas(t, 1, `
  - {name: network, by: [subnet], limit: 1, per: 1h, algorithm: token_bucket, burst: 50}
`)
	assert.Equal(t, 40, admittedAtOnce(t, edges, 40, testenv.Request{Path: "/asset.css"}))
	assert.Equal(t, 10, admittedAtOnce(t, edges, 40, testenv.Request{Path: "/asset.css"}), "a second burst finds what is left")
}

func TestTwoReplicasShareOneCount(t *testing.T) {
	algorithms := []string{"sliding_counter", "sliding_log", "token_bucket", "fixed_window"}
	var limits strings.Builder
	for _, name := range algorithms {
		fmt.Fprintf(&limits, "  - {name: %s, when: {account: %[1]s}, by: [account], limit: 5, per: 30d, algorithm: %[1]s}\n", name)
	}
	edges := startReplicas(t, 2, limits.String())
	for _, name := range algorithms {
		assert.Equal(t, 5, admittedAtOnce(t, edges, 50, testenv.Request{Account: name}), name)
	}
}

func TestARefusalIsExplainedToTheClientAndInTheAccessLog(t *testing.T) {
	edge := startWithLimits(t, `
  - {name: hourly, by: [ip], limit: 1, per: 1h, algorithm: sliding_log}
`)
	allowed := edge.Send(t, testenv.Request{Path: "/sms?to=4155550100"})
	refused := edge.Send(t, testenv.Request{Path: "/sms?to=4155550100"})

	assert.Equal(t, `"hourly";q=1;w=3600`, allowed.Header.Get("RateLimit-Policy"))
	assert.Regexp(t, `^"hourly";r=0;t=\d+$`, allowed.Header.Get("RateLimit"))
	assert.Empty(t, allowed.Header.Values("Retry-After"))
	require.Equal(t, http.StatusTooManyRequests, refused.Status)
	wait, err := strconv.Atoi(refused.Header.Get("Retry-After"))
	require.NoError(t, err)
	assert.InDelta(t, 3600, wait, 60)

	log := edge.AccessLog(t, 2)
	assert.Empty(t, log[0].Verdict)
	log[1].DurationMillis = 0
	assert.Equal(t, testenv.AccessLogEntry{
		Client: "127.0.0.1", Method: "GET", Path: "/sms", Action: "sms",
		Status: http.StatusTooManyRequests, Flags: "RL", Verdict: "refuse", Limit: "hourly",
	}, log[1])
	assert.NotContains(t, edge.Output(), "4155550100")
}

func TestRequestsPassWhileWeirIsUnreachable(t *testing.T) {
	edge := testenv.StartEdge(t, testenv.FreeAddr(t))
	assert.Equal(t, http.StatusOK, edge.Send(t, testenv.Request{}).Status)
}
