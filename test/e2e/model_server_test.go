package e2e

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"
)

// modelServer speaks OpenAI's chat completions, and keeps its own bill.
type modelServer struct {
	addr    string
	arrived atomic.Int64

	mu sync.Mutex
	// gate holds every answer back until it is closed. A stream has sent its first word by then.
	gate chan struct{}
	bill bill
}

// bill is in tokens, and in millionths of a dollar at the starter's prices for gpt-4o.
type bill struct{ tokens, microdollars int }

func billFor(input, output int) bill { return bill{input + output, input*5/2 + output*10} }

func startModelServer(t *testing.T) *modelServer {
	s := &modelServer{gate: make(chan struct{})}
	s.open()
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	t.Cleanup(server.CloseClientConnections)
	s.addr = server.Listener.Addr().String()
	return s
}

// reset starts a new bill, and holds answers back until open is called.
func (s *modelServer) reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gate, s.bill = make(chan struct{}), bill{}
	s.arrived.Store(0)
}

func (s *modelServer) open() { close(s.gate) }

func (s *modelServer) billed() bill {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.bill
}

// ServeHTTP takes two tokens for each word of the prompt, and writes nine tenths of what it may.
func (s *modelServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	request := gjson.ParseBytes(body)
	if request.Get("model").Str == "retired" {
		http.Error(w, `{"error": {"message": "no such model"}}`, http.StatusNotFound)
		return
	}
	input, output := 2*len(strings.Fields(request.Get("messages.0.content").Str)), int(request.Get("max_completion_tokens").Int()*9/10)
	usage, _ := json.Marshal(map[string]int{"prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output})
	s.mu.Lock()
	gate, cost := s.gate, billFor(input, output)
	s.bill = bill{s.bill.tokens + cost.tokens, s.bill.microdollars + cost.microdollars}
	s.mu.Unlock()

	event := func(data string) {
		fmt.Fprintf(w, "data: %s\n\n", data)
		w.(http.Flusher).Flush()
	}
	streams := request.Get("stream").Bool()
	if streams {
		w.Header().Set("Content-Type", "text/event-stream")
		event(`{"choices": [{"index": 0, "delta": {"role": "assistant", "content": "Hello"}}], "usage": null}`)
	}
	s.arrived.Add(1)
	select {
	case <-gate:
	case <-r.Context().Done():
		return
	}
	if streams {
		event(`{"choices": [{"index": 0, "delta": {"content": " there"}, "finish_reason": "stop"}], "usage": null}`)
		if request.Get("stream_options.include_usage").Bool() {
			event(`{"choices": [], "usage": ` + string(usage) + `}`)
		}
		event("[DONE]")
		return
	}
	answer := io.Writer(w)
	if w.Header().Set("Content-Type", "application/json"); strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.Header().Set("Content-Encoding", "gzip")
		compressor := gzip.NewWriter(w)
		defer compressor.Close()
		answer = compressor
	}
	fmt.Fprintf(answer, `{"choices": [{"index": 0, "message": {"role": "assistant", "content": "Hello there"}}], "usage": %s}`, usage)
}
