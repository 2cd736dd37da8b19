package e2e

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/weir-rls/weir/internal/testenv"
)

func TestTheOpenAISDKTellsWhyAndRetriesOnlyWhatIsWorthIt(t *testing.T) {
	const policy = `
domain: edge
request: {attributes: {team: {header: x-team}}}
limits:
  - {name: rate, when: {team: hasty}, by: [], limit: 0, per: 1s}
  - {name: budget, when: {team: spent}, by: [], limit: 1, per: 30d, algorithm: sliding_log}
  - {name: size, when: {team: large}, by: [], counts: tokens, limit: 100, per: 1s, reserve: {from: max_tokens, default: 101}}
  - {name: secret, when: {team: hidden}, by: [], limit: 1, per: 30d, algorithm: sliding_log, hidden: true}
  - {name: check, when: {team: suspect}, by: [ip], limit: 1, per: 30d, algorithm: sliding_log, escalate: {challenge: {}}}
`
	shop := startShop(t, testenv.GenerateEnvoy(t, policy), policy)
	for team, want := range map[string]struct {
		code, wait, limit string
		attempts          int
	}{
		"hasty":   {"rate_limit_exceeded", `^1$`, `"rate"`, 2},
		"spent":   {"insufficient_quota", `^259\d{4}$`, `"budget"`, 1},
		"large":   {"request_too_large", `^$`, `"size"`, 1},
		"hidden":  {"rate_limit_exceeded", `^259\d{4}$`, ``, 1},
		"suspect": {"challenge", `^259\d{4}$`, `"check"`, 1},
	} {
		shop.Send(t, testenv.Request{Header: http.Header{"X-Team": {team}}})
		attempts := 0
		client := openai.NewClient(option.WithBaseURL(shop.URL+"/v1"), option.WithHeader("X-Team", team), option.WithMaxRetries(1),
			option.WithMiddleware(func(request *http.Request, next option.MiddlewareNext) (*http.Response, error) {
				attempts++
				return next(request)
			}))
		_, err := client.Chat.Completions.New(t.Context(), openai.ChatCompletionNewParams{Model: "m", Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("Hello")}})
		var refused *openai.Error
		require.ErrorAs(t, err, &refused, team)
		assert.Equal(t, http.StatusTooManyRequests, refused.StatusCode)
		assert.Equal(t, want.code, refused.Code, team)
		assert.NotEmpty(t, refused.Message)
		assert.Regexp(t, want.wait, refused.JSON.ExtraFields["retry_after"].Raw(), team)
		assert.Equal(t, want.limit, refused.JSON.ExtraFields["limit"].Raw(), team)
		assert.Equal(t, want.attempts, attempts, team)
	}
}

// failingWeir fails every call.
type failingWeir struct{}

func (failingWeir) ShouldRateLimit(context.Context, *rlsv3.RateLimitRequest) (*rlsv3.RateLimitResponse, error) {
	return nil, status.Error(codes.Unavailable, "down")
}

func TestEnvoysOwnRefusalOfAFloodHasABody(t *testing.T) {
	longest := "https://*." + strings.Repeat("a", 65) + ".test"
	policy := fmt.Sprintf(`
domain: edge
request: {flood: 1}
responses:
  origins: [https://app.test, %q]
  pages: {en: {help: "100%% <b>%%REQ(cookie)%%"}}
limits: []`, longest)
	edge := testenv.StartEdgeWith(t, testenv.Patient(t, testenv.GenerateEnvoy(t, policy)), serveRateLimits(t, failingWeir{}))
	refused := func(name, value string) (response testenv.Response) {
		edge.WaitUntil("refusing the flood", func() bool {
			response = edge.Send(t, testenv.Request{Header: http.Header{name: {value}}})
			return response.Status == http.StatusTooManyRequests
		})
		assert.Equal(t, "5", response.Header.Get("Retry-After"))
		return response
	}

	page := refused("Accept", "text/html,*/*")
	assert.Equal(t, "text/html; charset=utf-8", page.Header.Get("Content-Type"))
	assert.Contains(t, page.Body, "in 5 seconds")
	assert.Contains(t, page.Body, "100% &lt;b&gt;%REQ(cookie)%")
	script := sha256.Sum256([]byte(regexp.MustCompile(`(?s)<script>(.*)</script>`).FindStringSubmatch(page.Body)[1]))
	assert.Contains(t, page.Header.Get("Content-Security-Policy"), base64.StdEncoding.EncodeToString(script[:]), "the script comes through YAML unchanged")

	subdomain := strings.Replace(longest, "*", "a", 1)
	for origin, reader := range map[string]string{"https://app.test": "https://app.test", subdomain: subdomain, "https://other.test": ""} {
		program := refused("Origin", origin)
		assert.Equal(t, "application/json", program.Header.Get("Content-Type"))
		assert.JSONEq(t, `{"error":{"type":"rate_limit_error","code":"rate_limit_exceeded",
			"message":"Too many requests. Try again in 5 seconds.","retry_after":5}}`, program.Body)
		assert.Equal(t, reader, program.Header.Get("Access-Control-Allow-Origin"))
	}
}
