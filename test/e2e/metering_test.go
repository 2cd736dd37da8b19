package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/structpb"
	"pgregory.net/rapid"

	"github.com/weir-rls/weir/internal/testenv"
)

const meteredPolicy = `
domain: edge
request:
  flood: false
  max_body_kib: 64
  actions:
    messages: {path: /v1/messages, llm: anthropic}
    chat: {path: "/v1/*", llm: openai}
limits:
  - {name: tokens, by: [ip], counts: tokens, limit: 1000000, per: 1h, reserve: {from: max_tokens, default: 4096}}
`

// meter stands where Weir would, gives every call a hold, and has an upstream that follows a script.
type meter struct {
	edge    *testenv.Edge
	calls   chan *rlsv3.RateLimitRequest
	scripts chan http.HandlerFunc
}

// startMeter takes pairs of old and new text for Envoy's configuration.
func startMeter(t *testing.T, edits ...string) *meter {
	m := &meter{calls: make(chan *rlsv3.RateLimitRequest, 2), scripts: make(chan http.HandlerFunc, 1)}
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		(<-m.scripts)(w, r)
	}))
	t.Cleanup(upstream.Close)
	config := strings.NewReplacer(edits...).Replace(testenv.GenerateEnvoy(t, meteredPolicy))
	m.edge = testenv.StartEdgeBefore(t, testenv.Patient(t, config), serveRateLimits(t, m), upstream.Listener.Addr().String())
	return m
}

func (m *meter) ShouldRateLimit(_ context.Context, call *rlsv3.RateLimitRequest) (*rlsv3.RateLimitResponse, error) {
	m.calls <- call
	metadata, err := structpb.NewStruct(map[string]any{"hold": "h"})
	return &rlsv3.RateLimitResponse{OverallCode: rlsv3.RateLimitResponse_OK, DynamicMetadata: metadata}, err
}

// exchange gives the two calls of a request.
func (m *meter) exchange(request testenv.Request, script http.HandlerFunc) (first, last *rlsv3.RateLimitRequest) {
	m.scripts <- script
	_, _ = m.edge.TrySend(request) // some scripts break the answer off
	m.edge.WaitUntil("making both calls", func() bool { return len(m.calls) == 2 })
	return <-m.calls, <-m.calls
}

// settlement words the call that ends a hold.
func settlement(call *rlsv3.RateLimitRequest) string {
	var words []string
	for _, descriptor := range call.GetDescriptors() {
		for _, entry := range descriptor.GetEntries() {
			switch key, value := entry.GetKey(), entry.GetValue(); {
			case key == "kind":
				words = append(words, fmt.Sprintf("%s=%d", value, descriptor.GetHitsAddend().GetValue()))
			case key == "partial":
				words = append(words, key)
			case key == "status" && value >= "400":
				words = append(words, value)
			}
		}
	}
	return strings.Join(words, " ")
}

// answering writes each piece in a chunk of its own.
func answering(status int, pieces ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		for _, piece := range pieces {
			_, _ = io.WriteString(w, piece)
			w.(http.Flusher).Flush()
		}
	}
}

func events(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

func TestWhatAModelRequestIsEstimatedAt(t *testing.T) {
	m := startMeter(t)
	const chat, unsure = "/v1/chat/completions", "(unreadable)"
	ask := func(request testenv.Request, key string) string {
		first, _ := m.exchange(request, answering(http.StatusOK))
		return strings.Join(valuesOf(first, key), " ")
	}

	t.Run("output", func(t *testing.T) {
		for _, test := range []struct{ path, fields, want string }{
			{chat, `"max_tokens": 100`, "100"},
			{chat, `"max_tokens": null, "max_completion_tokens": 200`, "200"},
			{chat, `"max_tokens": 1, "max_completion_tokens": 2e2`, "200"},
			{chat, `"max_tokens": "300"`, "300"},
			{chat, `"max_tokens": 1, "MAX_TOKENS": 900, "max_\u0074okens": 950`, "950"},
			{chat, `"max_tokens": 1e999`, "1000000000000000"},
			{chat, `"max_tokens": null`, ""},
			{chat, `"metadata": {"max_tokens": 1}, "": {"max_tokens": 1}, "max": {"tokens": 1}`, ""},
			{chat + "?max_tokens=1", `"a": 1`, ""},
			{chat, `"max_tokens": 0`, unsure},
			{chat, `"max_tokens": -1`, unsure},
			{chat, `"max_tokens": 0.5`, unsure},
			{chat, `"max_tokens": true`, unsure},
			{chat, `"max_tokens": 1, "max_tokens": null`, unsure + " 1"},
			{chat, `"max_tokens": 1, "n_predict": -1`, unsure + " 1"},
			{chat, `"max_tokens": 1, "a": NaN`, unsure + " 1"},
			{chat, `"a": 1} {"max_tokens": 1`, unsure + " 1"},
			{chat, `"Max_Tokens": 1`, unsure + " 1"},
			{chat, `"max_output_tokens": 1`, unsure + " 1"},
			{chat + ";/embeddings", `"max_tokens": 1`, unsure + " 1"},
			{"/v1/completions", `"max_completion_tokens": 1`, unsure + " 1"},
			{"/v1/responses", `"max_output_tokens": 50`, "50"},
			{"/v1/responses/", `"max_tokens": 1`, unsure + " 1"},
			{"/v1/messages", `"max_tokens": 60`, "60"},
			{"/v1/messages", `"max_completion_tokens": 1`, unsure + " 1"},
			{"/v1/embeddings", `"input": "a"`, "1"},
		} {
			assert.Equal(t, test.want, ask(postJSON(test.path, "{"+test.fields+"}"), "max_tokens"), test)
		}
		assert.Equal(t, "1", ask(testenv.Request{Path: "/v1/models"}, "max_tokens"))
		assert.Equal(t, "7", ask(chunked(postJSON(chat, "\ufeff"+`{"max_tokens": 7}`)), "max_tokens"))
	})

	t.Run("choices", func(t *testing.T) {
		for fields, want := range map[string]string{
			`"n": 1`: "", `"n": 8`: "8", `"n": 2, "best_of": 5`: "5", `"n": 3, "prompt": ["a", "b"]`: "6", `"prompt": [1, 2, 3]`: "",
		} {
			assert.Equal(t, want, ask(postJSON("/v1/completions", "{"+fields+"}"), "choices"), fields)
		}
	})

	t.Run("input", func(t *testing.T) {
		words, image := strings.Repeat("the cat ", 1000), strings.Repeat("iVBORw0K", 5000)
		for name, test := range map[string]struct {
			request testenv.Request
			want    int
		}{
			"words":              {postJSON(chat, `{"content": "`+words+`"}`), 2000},
			"another script":     {postJSON(chat, `{"content": "`+strings.Repeat("猫", 1000)+`"}`), 1500},
			"an image":           {postJSON(chat, `{"image_url": {"url": "data:image/png;base64,`+image+`"}}`), 2000},
			"Anthropic's image":  {postJSON(chat, `{"source": {"data": "`+image+`"}}`), 2000},
			"text like an image": {postJSON(chat, `{"content": "\"url\": \"data:a;base64,`+image+`"}`), 11250},
			"a text document":    {postJSON(chat, `{"source": {"data": "`+words+words+`"}}`), 4000},
			"an upload":          {postParts("/v1/audio/transcriptions", "model", "a", "file", image), 2000},
			"too long":           {postJSON(chat, strings.Repeat(words, 10)), 20000},
			"too long, chunked":  {chunked(postJSON(chat, strings.Repeat(words, 10))), 16384},
			"compressed":         {with(postJSON(chat, words), "Content-Encoding", "gzip"), 8000},
		} {
			got, err := strconv.Atoi(ask(test.request, "input_tokens"))
			require.NoError(t, err, name)
			assert.InDelta(t, test.want, got, 30, name)
		}
	})

	t.Run("model", func(t *testing.T) {
		first, last := m.exchange(postJSON(chat, `{"model": "small", "Model": "large", "messages": [{"content": "a secret"}]}`), answering(http.StatusOK))
		for _, call := range []*rlsv3.RateLimitRequest{first, last} {
			assert.Equal(t, []string{"small", "large"}, valuesOf(call, "model"))
			assert.NotContains(t, call.String(), "secret")
		}
	})
}

func TestWhatAModelsAnswerIsReportedAs(t *testing.T) {
	// Envoy would wait a second before it closed the connection of an answer that was broken off.
	m := startMeter(t, "stream_idle_timeout: 600s", "delayed_close_timeout: 0.001s")
	// Its input is estimated at 6.
	request := postJSON("/v1/chat/completions", `{"model": "abc"}`)
	const (
		word         = `{"choices": [{"delta": {"content": "a"}}], "usage": null}`
		running      = `{"choices": [{"delta": {"content": "a"}}], "usage": {"prompt_tokens": 11, "completion_tokens": 3}}`
		totals       = `{"choices": [], "usage": {"prompt_tokens": 11, "completion_tokens": 22, "total_tokens": 33, "completion_tokens_details": {"total_tokens": 9}}}`
		messageStart = `{"type": "message_start", "message": {"usage": {"input_tokens": 10, "cache_read_input_tokens": 100, "cache_creation_input_tokens": 1000, "output_tokens": 1}}}`
		textDelta    = `{"type": "content_block_delta", "delta": {"type": "text_delta", "text": "twenty-four bytes of it."}}`
	)
	whole := map[string]string{
		totals: "in=11 out=22",
		"{\n  \"usage\" : {\n    \"input_tokens\" : 4,\n    \"output_tokens\" : 6\n  }\n}":                                                                    "in=4 out=6",
		`{"data": [{"embedding": [0.1, -2e-3]}], "usage": {"prompt_tokens": 8, "total_tokens": 8}}`:                                                           "in=8 out=0",
		`{"usage": {"prompt_tokens": 1, "completion_tokens": 2, "total_tokens": 50}}`:                                                                         "in=1 out=49",
		`{"usage": {"total_tokens": 5000000000}}`:                                                                                                             "in=0 out=1000000000",
		`{"usage": {"input_tokens": 7, "output_tokens": 9}, "metadata": {"usage": {"output_tokens": 1}}, "text": "\\\"}, \"usage\": {\"output_tokens\": 1}"}`: "in=7 out=9",
		`{"choices": [{"message": {"content": "sixteen bytes.. "}}]}`:                                                                                         "partial in=6 out=2",
		"<html>":                           "partial in=6 out=0",
		events(word, totals, "[DONE]"):     "in=11 out=22",
		events(word, running, "[DONE]"):    "in=11 out=3",
		events(word, word, word, "[DONE]"): "partial in=6 out=3",
		": ping\r\n\r\nevent: message_start\r\n" + events(messageStart, textDelta, `{"type": "message_delta", "usage": {"input_tokens": null, "output_tokens": 15}}`): "in=1110 out=15",
		events(messageStart, textDelta, `{"type": "error"}`): "partial in=1110 out=3",
		events(`{"response": {"usage": null}}`, `{"delta": "a"}`, `{"response": {"usage": {"input_tokens": 3, "output_tokens": 4}, "tools": [{"usage": {"output_tokens": 0}}]}}`): "in=3 out=4",
	}
	report := func(script http.HandlerFunc) string {
		_, last := m.exchange(request, script)
		return settlement(last)
	}

	t.Run("in one piece, or a byte at a time", func(t *testing.T) {
		for answer, want := range whole {
			assert.Equal(t, want, report(answering(http.StatusOK, answer)), answer)
			assert.Equal(t, want, report(answering(http.StatusOK, strings.Split(answer, "")...)), answer)
		}
	})

	t.Run("whatever the model writes", func(t *testing.T) {
		rapid.Check(t, func(t *rapid.T) {
			text, err := json.Marshal(strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{`"`, `\`, "{", "}", "]", ":", "7", "usage", "\n", "é"})).Draw(t, "text"), ""))
			require.NoError(t, err)
			answer := events(fmt.Sprintf(`{"choices": [{"delta": {"content": %s, %[1]s: %[1]s}}]}`, text), totals)
			cut := rapid.IntRange(0, len(answer)).Draw(t, "cut")
			require.Equal(t, "in=11 out=22", report(answering(http.StatusOK, answer[:cut], answer[cut:])))
		})
	})

	t.Run("longer than any buffer", func(t *testing.T) {
		assert.Equal(t, "in=8 out=0", report(answering(http.StatusOK, `{"data": [`+strings.Repeat("0.12345,", 1<<19)+`0], "usage": {"prompt_tokens": 8}}`)))
	})

	t.Run("broken off", func(t *testing.T) {
		for answer, want := range map[string]string{
			events(word, word):        "partial in=6 out=2",
			events(running):           "partial in=11 out=3",
			events(running, "[DONE]"): "in=11 out=3",
			events(word, totals):      "in=11 out=22",
			totals[:60]:               "partial in=11 out=0",
		} {
			assert.Equal(t, want, report(func(w http.ResponseWriter, r *http.Request) {
				answering(http.StatusOK, answer)(w, r)
				panic(http.ErrAbortHandler)
			}), answer)
		}
	})

	t.Run("compressed though nobody asked", func(t *testing.T) {
		assert.Equal(t, "partial in=6 out=0", report(func(w http.ResponseWriter, r *http.Request) {
			assert.Empty(t, r.Header.Values("Accept-Encoding"))
			w.Header().Set("Content-Encoding", "br")
			answering(http.StatusOK, totals)(w, r)
		}))
	})

	t.Run("a timeout is not an error of the upstream's, which may have done the work", func(t *testing.T) {
		_, last := startMeter(t, "timeout: 0s", "timeout: 0.05s").exchange(request, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		assert.Equal(t, []string{"h"}, valuesOf(last, "hold"))
		assert.Empty(t, settlement(last))
	})

	t.Run("errors", func(t *testing.T) {
		assert.Equal(t, "400", report(answering(http.StatusBadRequest, `{"error": {"message": "no"}}`)))
		assert.Equal(t, "429", report(answering(http.StatusTooManyRequests)))
		assert.Equal(t, "500 in=11 out=22", report(answering(http.StatusInternalServerError, totals)))
		assert.Equal(t, "503", report(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	})
}

func TestABodyThatIsSlowToReadIsStillDecided(t *testing.T) {
	policy := strings.Replace(meteredPolicy, "max_body_kib: 64", "max_body_kib: 16384", 1)
	config := testenv.GenerateEnvoy(t, policy)
	assert.Contains(t, config, "timeout: 4s")
	tap := startTap(t, config)
	for _, padding := range []string{`[` + strings.Repeat("1,", 300_000) + `1]`, `"` + strings.Repeat(`\"`, 600_000) + `"`} {
		request := postJSON("/v1/chat/completions", `{"max_tokens": 1, "padding": `+padding+`}`)
		assert.Equal(t, []string{"(unreadable)", "1"}, tap.values(t, request, "max_tokens"), "the script stops reading")
	}
}
