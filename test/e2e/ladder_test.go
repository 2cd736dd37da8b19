package e2e

import (
	"encoding/json"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/weir-rls/weir/internal/serving/challenge"
	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/rls"
)

// ladderLimit allows each key one request a day before it escalates.
func ladderLimit(name, fields, escalate string) string {
	return "  - {name: " + name + ", " + fields + ", limit: 1, per: 1d, algorithm: sliding_log, escalate: " + escalate + "}\n"
}

// challengeIn reads the challenge in a body of JSON.
func challengeIn(t *testing.T, text string) challenge.Form {
	t.Helper()
	var body struct {
		challenge.Form
		Error struct{ Code string } `json:"error"`
	}
	require.NoError(t, json.Unmarshal([]byte(text), &body), text)
	require.Equal(t, "challenge", body.Error.Code)
	return body.Form
}

func TestEnvoyHoldsADelayedRequestWhateverHeadersItBrings(t *testing.T) {
	edge := startWithLimits(t, ladderLimit("slow", "by: [account]", "{delay: {for: 200ms, jitter: 50ms, up_to: 1000%}}"))
	// Were this obeyed, the request would time out.
	first := edge.Send(t, testenv.Request{Account: "a", Header: http.Header{rls.DelayHeader: {"3600000"}}})
	require.Equal(t, http.StatusOK, first.Status)

	spoofs := []http.Header{
		nil,
		{rls.DelayHeader: {"0"}},
		{rls.DelayHeader: {"1", "junk"}},
		{rls.DelayHeader + "-percentage": {"0"}},
	}
	for _, header := range spoofs {
		response := edge.Send(t, testenv.Request{Account: "a", Header: header})
		assert.Equal(t, http.StatusOK, response.Status)
		assert.GreaterOrEqual(t, response.Elapsed, 200*time.Millisecond-testenv.TimerSlack, header)
		t.Log("on the wire:", response.Elapsed)
	}
	log := edge.AccessLog(t, 1+len(spoofs))
	assert.NotContains(t, log[0].Flags, "DI")
	for _, entry := range log[1:] {
		assert.Equal(t, []string{"DI", "delay", "slow"}, []string{entry.Flags, entry.Verdict, entry.Limit})
	}
	for _, request := range edge.Backend.Requests() {
		assert.Empty(t, request.Header.Get(rls.DelayHeader))
	}
}

func TestAScriptThatIgnoresTheChallengeIsBannedAndItsNeighbourNoticesNothing(t *testing.T) {
	edges := startReplicas(t, 2, `
  - name: budget
    by: [account]
    limit: 2
    per: 1m
    algorithm: sliding_log
    escalate: {delay: {for: 1ms}, challenge: {}, ban: {after: 4, within: 1h, for: 2h}}
  - {name: trial, by: [ip], limit: 1, per: 1d, shadow: true, escalate: {delay: {for: 1m, up_to: 10000%}}}`)
	var steps []string
	for i := range 9 {
		switch response := edges[i%2].Send(t, testenv.Request{Account: "script"}); {
		case response.Status == http.StatusOK:
			steps = append(steps, "in")
		case response.Header.Get(challenge.Header) != "":
			assert.Equal(t, "application/json", response.Header.Get("Content-Type"))
			assert.NotEmpty(t, challengeIn(t, response.Body).Seed)
			steps = append(steps, "challenged")
		default:
			assert.Regexp(t, `^7[12]\d\d$`, response.Header.Get("Retry-After"))
			steps = append(steps, "banned")
		}
	}
	assert.Equal(t, "in in in challenged challenged challenged banned banned banned", strings.Join(steps, " "))

	assert.Equal(t, 2, admitted(t, edges[1], 2, always(testenv.Request{Account: "neighbour"})))
	for _, entry := range edges[1].AccessLog(t, 6)[4:] {
		assert.Empty(t, entry.Verdict)
		assert.NotContains(t, entry.Flags, "DI")
	}
}

func TestTheExampleClientSolvesOnceAndItsPassHoldsOnEveryReplicaUpToTheCeiling(t *testing.T) {
	redis := testenv.StartRedis(t)
	policy := testenv.WriteFile(t, "edge.yaml", "domain: edge\nlimits:\n"+ladderLimit("all", "by: []", "{challenge: {up_to: 500%, difficulty: 10}}"))
	var weirs [2]*testenv.Weir
	var edges [2]*testenv.Edge
	for i := range edges {
		weirs[i] = testenv.StartWeir(t, "--policy", policy, "--store", redis.URL, "--store-timeout", "15s", "--log-level", "debug")
		edges[i] = testenv.StartEdge(t, weirs[i].GRPCAddr)
	}
	client := filepath.Join(testenv.Root(t), "examples/challenge/client.py")
	output, err := exec.CommandContext(t.Context(), testenv.Tool(t, "python3"), client, edges[0].URL, edges[0].URL, edges[0].URL).CombinedOutput()
	require.NoError(t, err, string(output))
	assert.Equal(t, 3, strings.Count(string(output), testenv.BackendPage))
	assert.Len(t, edges[0].AccessLog(t, 4), 4, "three requests and one challenge")

	pass := edges[0].Backend.Requests()[2].Header.Get("Cookie")
	withPass := testenv.Request{Header: http.Header{"Cookie": {pass}}}
	borrowed := withPass
	borrowed.From = ownNetwork(1)
	challengeIn(t, edges[1].Send(t, borrowed).Body)
	assert.Equal(t, 2, admitted(t, edges[1], 4, always(withPass)))
	assert.Empty(t, edges[1].Send(t, withPass).Header.Get(challenge.Header), "past the ceiling, solving would not help")

	for i := range edges {
		assert.NotContains(t, weirs[i].Output()+edges[i].Output(), strings.Split(pass, ".")[1])
	}
}

func TestAGRPCCallerGetsTheShortForm(t *testing.T) {
	edge := startWithLimits(t, ladderLimit("l", "by: [ip]", "{challenge: {}}"))
	edge.Send(t, testenv.Request{})
	connection, err := grpc.NewClient(edge.Addr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	defer connection.Close()
	_, err = healthv1.NewHealthClient(connection).Check(t.Context(), &healthv1.HealthCheckRequest{})
	assert.NotEmpty(t, challengeIn(t, status.Convert(err).Message()).Seed)
}

func TestATicketApprovedByOneReplicaHoldsOnAnotherUntilTheSecretIsRevoked(t *testing.T) {
	redis := testenv.StartRedis(t)
	policy := testenv.WriteFile(t, "edge.yaml", "domain: edge\nlimits:\n"+ladderLimit("own", "by: [ip]", "{challenge: {url: /verify, up_to: 10000%}}"))
	start := func() *testenv.Weir {
		return testenv.StartWeir(t, "--policy", policy, "--store", redis.URL, "--store-timeout", "15s")
	}
	edge, other := testenv.StartEdge(t, start().GRPCAddr), start()
	post := func(path, body string) (cookie string) {
		response, err := http.Post("http://"+other.AdminAddr+path, "application/json", strings.NewReader(body))
		require.NoError(t, err)
		defer response.Body.Close()
		require.Less(t, response.StatusCode, 300)
		var answer struct{ Cookie string }
		_ = json.NewDecoder(response.Body).Decode(&answer) // a rotation has no cookie to give
		return answer.Cookie
	}
	edge.Send(t, testenv.Request{})
	ticket := challengeIn(t, edge.Send(t, testenv.Request{}).Body).Ticket
	withPass := testenv.Request{Header: http.Header{"Cookie": {post("/v1/passes", `{"url": "/verify", "ticket": "`+ticket+`"}`)}}}
	assert.Equal(t, http.StatusOK, edge.Send(t, withPass).Status)

	post("/v1/secret/rotate", `{"grace": "0s"}`)
	assert.Eventually(t, func() bool {
		response, err := edge.TrySend(withPass)
		return err == nil && response.Header.Get(challenge.Header) != ""
	}, 20*time.Second, 250*time.Millisecond)
}
