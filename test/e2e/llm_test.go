package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/weir-rls/weir/internal/demotoken"
	"github.com/weir-rls/weir/internal/testenv"
)

// modelGateway is the llm starter on one Redis and two replicas, over which one Envoy spreads its calls.
type modelGateway struct {
	*testenv.Edge
	models   *modelServer
	replicas [2]*testenv.Weir
}

// startModelGateway takes pairs of old and new text for the starter's policy.
func startModelGateway(t *testing.T, edits ...string) *modelGateway {
	provider := fmt.Sprintf("jwt: {issuer: %s, jwks: %s, required: true}", demotoken.Issuer, testenv.WriteFile(t, "keys.json", demotoken.JWKS()))
	policy := regexp.MustCompile(`# jwt: .*`).ReplaceAllLiteralString(testenv.ReadFile(t, "configs/starters/llm.yaml"), provider)
	for i := 0; i < len(edits); i += 2 {
		require.Contains(t, policy, edits[i])
		policy = strings.ReplaceAll(policy, edits[i], edits[i+1])
	}
	g, redis := &modelGateway{models: startModelServer(t)}, testenv.StartRedis(t)
	for i := range g.replicas {
		g.replicas[i] = testenv.StartWeir(t, "--policy", testenv.WriteFile(t, "policy.yaml", policy), "--store", redis.URL, "--store-timeout", "15s")
	}
	g.Edge = startEdgeOver(t, policy, g.models.addr, g.replicas[:])
	g.WaitUntil("finding the replicas", func() bool { return g.Stat(t, `^cluster\.weir\.membership_healthy$`) == len(g.replicas) })
	return g
}

// team is a client with a team's API key.
type team struct {
	t       *testing.T
	gateway *modelGateway
	name    string
	client  openai.Client
}

func (g *modelGateway) newTeam(t *testing.T) *team {
	key := sign(t, jwt.SigningMethodHS256, demotoken.Key, jwt.MapClaims{"iss": demotoken.Issuer, "team": t.Name()})
	g.models.reset()
	return &team{t, g, t.Name(), openai.NewClient(option.WithBaseURL(g.URL+"/v1"), option.WithAPIKey(key), option.WithMaxRetries(0))}
}

func question(model string, maxTokens int64) openai.ChatCompletionNewParams {
	return openai.ChatCompletionNewParams{
		Model: model, MaxCompletionTokens: openai.Int(maxTokens),
		Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(strings.Repeat("consider ", 100))},
	}
}

func (c *team) ask(ctx context.Context, question openai.ChatCompletionNewParams) error {
	answer, err := c.client.Chat.Completions.New(ctx, question)
	if err == nil {
		assert.Equal(c.t, "Hello there", answer.Choices[0].Message.Content)
	}
	return err
}

func (c *team) stream(ctx context.Context, question openai.ChatCompletionNewParams) error {
	stream := c.client.Chat.Completions.NewStreaming(ctx, question)
	defer stream.Close()
	var answer openai.ChatCompletionAccumulator
	for stream.Next() {
		answer.AddChunk(stream.Current())
	}
	if stream.Err() == nil {
		assert.Equal(c.t, "Hello there", answer.Choices[0].Message.Content)
	}
	return stream.Err()
}

// refusalCode gives the code of a 429, or "".
func refusalCode(err error) string {
	if failure, answered := errors.AsType[*openai.Error](err); answered && failure.StatusCode == http.StatusTooManyRequests {
		return failure.Code
	}
	return ""
}

// fiftyAtOnce keeps every answer back until all have been admitted or refused. Every other request streams.
func (c *team) fiftyAtOnce(maxTokens int64, code string) (admitted int) {
	var requests sync.WaitGroup
	var refused atomic.Int64
	for i := range 50 {
		requests.Go(func() {
			send, question := c.ask, question("gpt-4o", maxTokens)
			if i%2 == 1 {
				send, question.StreamOptions.IncludeUsage = c.stream, openai.Bool(true)
			}
			if err := send(c.t.Context(), question); err != nil {
				refused.Add(1)
				assert.Equal(c.t, code, refusalCode(err), err)
			}
		})
	}
	c.gateway.WaitUntil("deciding every request", func() bool { return refused.Load()+c.gateway.models.arrived.Load() == 50 })
	c.gateway.models.open()
	requests.Wait()
	return 50 - int(refused.Load())
}

// used gives the team's counts, as weir ctl lookup shows them.
func (c *team) used() (slots int, _ bill) {
	counts := map[string]float64{}
	for _, limit := range gjson.Get(runCtl(c.t, c.gateway.replicas[0], "lookup", "-o", "json", "action=chat", "team="+c.name), "counters").Array() {
		counts[limit.Get("limit").Str] = limit.Get("used").Num
	}
	require.Len(c.t, counts, 3)
	return int(counts["requests-at-once"]), bill{int(counts["tokens-a-minute"]), int(math.Round(counts["dollars-a-month"] * 1e6))}
}

// settled waits until Weir has answered every call, and gives the team's counts.
func (c *team) settled() bill {
	c.gateway.WaitUntil("ending every request and its calls", func() bool {
		return c.gateway.Stat(c.t, `^(http\.edge\.downstream_rq_active|cluster\.weir\.upstream_rq_(pending_)?active)$`) == 0
	})
	slots, used := c.used()
	assert.Zero(c.t, slots)
	return used
}

// No window may end while a test runs.
var longWindows = []string{"per: 1m", "per: 30d", "per: month", "per: 60d"}

func TestAModelGatewayKeepsEachTeamToItsBudget(t *testing.T) {
	gateway := startModelGateway(t, append([]string{"limit: 100\n", "limit: 1\n"}, longWindows...)...)
	// The question's input is estimated at this many tokens, and is billed as 200.
	const input = 254
	estimate := func(t *testing.T, output int, got bill) {
		t.Helper()
		assert.InDelta(t, input+output, got.tokens, 10)
		assert.InDelta(t, billFor(got.tokens-output, output).microdollars, got.microdollars, 1)
	}

	t.Run("fifty at once spend no more than there is", func(t *testing.T) {
		team := gateway.newTeam(t)
		assert.Equal(t, 6, team.fiftyAtOnce(16000, "rate_limit_exceeded"), "each may cost 16 cents of the dollar")
		assert.Equal(t, bill{87600, 867000}, gateway.models.billed())
		assert.Equal(t, gateway.models.billed(), team.settled())

		gateway.models.reset()
		assert.Equal(t, 3, team.fiftyAtOnce(4000, "rate_limit_exceeded"), "what the first did not use is there again")
		assert.Equal(t, bill{87600 + gateway.models.billed().tokens, 867000 + gateway.models.billed().microdollars}, team.settled())
		assert.Equal(t, "insufficient_quota", refusalCode(team.ask(t.Context(), question("gpt-4o", 4000))))
	})

	t.Run("fifty small ones are held to the slots", func(t *testing.T) {
		team := gateway.newTeam(t)
		assert.Equal(t, 20, team.fiftyAtOnce(100, "concurrency_limit_exceeded"))
		assert.Equal(t, gateway.models.billed(), team.settled())
	})

	t.Run("a stream with no usage pays the estimate", func(t *testing.T) {
		team := gateway.newTeam(t)
		gateway.models.open()
		require.NoError(t, team.stream(t.Context(), question("gpt-4o", 1000)))
		estimate(t, 1000, team.settled())
	})

	t.Run("a stream is not delayed, and a hang-up pays the estimate", func(t *testing.T) {
		team := gateway.newTeam(t)
		stream := team.client.Chat.Completions.NewStreaming(t.Context(), question("gpt-4o", 1000))
		require.True(t, stream.Next(), "the first word comes while the server still holds the rest")
		require.NoError(t, stream.Close())
		estimate(t, 1000, team.settled())
	})

	t.Run("so does a hang-up before any answer, for each choice", func(t *testing.T) {
		team, question := gateway.newTeam(t), question("gpt-4o", 1000)
		question.N = openai.Int(3)
		ctx, hangUp := context.WithCancel(t.Context())
		ended := make(chan error)
		go func() { ended <- team.ask(ctx, question) }()
		gateway.WaitUntil("reaching the model", func() bool { return gateway.models.arrived.Load() == 1 })
		hangUp()
		require.ErrorIs(t, <-ended, context.Canceled)
		estimate(t, 3000, team.settled())
	})

	t.Run("an error costs nothing", func(t *testing.T) {
		team := gateway.newTeam(t)
		require.ErrorContains(t, team.ask(t.Context(), question("retired", 1000)), "404")
		assert.Zero(t, team.settled())
	})

	t.Run("an unknown model is dear, and an odd max_tokens is the default", func(t *testing.T) {
		team := gateway.newTeam(t)
		gateway.models.open()
		require.NoError(t, team.stream(t.Context(), question("GPT-4o-mini ", -1)))
		used := team.settled()
		assert.InDelta(t, input+4096, used.tokens, 10)
		assert.InEpsilon(t, 6*billFor(input, 4096).microdollars, used.microdollars, 0.001)
	})

	t.Run("what can never fit is refused", func(t *testing.T) {
		team := gateway.newTeam(t)
		require.Equal(t, "request_too_large", refusalCode(team.ask(t.Context(), question("gpt-4o", math.MaxInt64))))
		assert.Zero(t, team.settled())
	})

	t.Run("a key is required, in either SDK's header", func(t *testing.T) {
		gateway.newTeam(t)
		gateway.models.open()
		body, err := json.Marshal(question("gpt-4o", 10))
		require.NoError(t, err)
		request, key := postJSON("/v1/messages", string(body)), sign(t, jwt.SigningMethodHS256, demotoken.Key, jwt.MapClaims{"iss": demotoken.Issuer})
		assert.Equal(t, http.StatusUnauthorized, gateway.Send(t, request).Status)
		assert.Equal(t, http.StatusOK, gateway.Send(t, with(request, "X-Api-Key", key)).Status)
	})

	for _, replica := range gateway.replicas {
		assert.NotContains(t, replica.Output(), "stale")
	}
}

func TestASlotThatNobodyEndsExpires(t *testing.T) {
	gateway := startModelGateway(t, append([]string{"concurrent: 20", "concurrent: 2\n    hold_for: 2s"}, longWindows...)...)
	team := gateway.newTeam(t)
	freed := func() bool {
		slots, _ := team.used()
		return slots == 0
	}
	// These clients never read on, nor hang up.
	vanish := func() {
		for range 2 {
			stream := team.client.Chat.Completions.NewStreaming(t.Context(), question("gpt-4o", 1000))
			require.True(t, stream.Next(), stream.Err())
		}
	}

	vanish()
	gateway.WaitUntil("freeing the vanished clients' slots", freed)
	vanish()
	gateway.Kill()
	gateway.replicas[0].WaitUntil("freeing the killed Envoy's slots", freed)
	_, used := team.used()
	assert.Greater(t, used.tokens, 4*1000, "the estimates stay charged")
}
