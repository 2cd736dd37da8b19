// Package rls speaks Envoy's rate limit protocol, over gRPC and as JSON. Protobuf stops here.
package rls

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/weir-rls/weir/pkg/engine"
)

// MaxMessageBytes bounds a request. Envoy's headers are at most 60 KiB unless it is told otherwise.
const MaxMessageBytes = 4 << 20

// Options configures a service. The zero value works.
type Options struct {
	// Responder is nil if refusals have no body.
	Responder Responder
	// Shadow answers OK to everything, and delays nothing. Statuses and metadata still tell the verdict.
	Shadow bool
	Compat CompatOptions
	Log    *slog.Logger
}

// Responder writes the HTTP response to a request that is challenged or refused.
type Responder interface {
	// Respond adds to a response that is empty.
	Respond(decision *engine.Decision, response *Response)
}

// Response is the headers and body that go with a 429.
type Response struct {
	Headers []Header
	Body    []byte
}

// Reset empties the response, and keeps its memory.
func (r *Response) Reset() { r.Headers, r.Body = r.Headers[:0], r.Body[:0] }

// Add appends a header.
func (r *Response) Add(name, value string) { r.Headers = append(r.Headers, Header{name, value}) }

// Header is an HTTP header. Its value must be valid UTF-8, with no control characters.
type Header struct{ Name, Value string }

// Service answers rate limit calls.
type Service struct {
	engine    *engine.Engine
	options   Options
	exchanges sync.Pool
	shedder   *shedder
	expired   atomic.Int64
}

// New returns a service that asks the engine.
func New(e *engine.Engine, options Options) *Service {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	return &Service{engine: e, options: options, shedder: newShedder(options.Log), exchanges: sync.Pool{New: func() any { return new(exchange) }}}
}

// exchange is the memory of one call, which the next one uses again.
type exchange struct {
	request  request
	decision engine.Decision
	reply    reply
}

var errPanic = errors.New("internal error")

// answer decides the exchange's request and writes its reply. A panic costs this one call.
func (s *Service) answer(ctx context.Context, x *exchange) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			s.options.Log.Error("a call panicked", "cause", cause, "stack", string(debug.Stack()))
			*x, err = exchange{}, errPanic
		}
	}()
	if err := s.engine.Decide(ctx, &x.request.call, &x.decision); err != nil {
		return err
	}
	return x.reply.encode(&x.decision, &s.options)
}

// callersFault reports whether an error lies in the request.
func callersFault(err error) bool {
	return errors.Is(err, engine.ErrNoDomain) || errors.Is(err, engine.ErrNoDescriptors)
}
