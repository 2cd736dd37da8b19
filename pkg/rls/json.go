package rls

import (
	"errors"
	"io"
	"net/http"
	"strconv"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// ServeHTTP answers the same call as protojson: 200 for OK, and 429 for OVER_LIMIT.
func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := s.exchanges.Get().(*exchange)
	defer s.exchanges.Put(x)
	if err := x.request.decodeJSON(http.MaxBytesReader(w, r.Body, MaxMessageBytes)); err != nil {
		code := http.StatusBadRequest
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			code = http.StatusRequestEntityTooLarge
		}
		http.Error(w, "the body is not a RateLimitRequest in JSON: "+err.Error(), code)
		return
	}
	if err := s.answer(r.Context(), x); err != nil {
		code := http.StatusServiceUnavailable
		if callersFault(err) || s.options.Compat.BadRequestOnError {
			code = http.StatusBadRequest
		}
		http.Error(w, err.Error(), code)
		return
	}

	var response rlsv3.RateLimitResponse
	var body []byte
	err := proto.Unmarshal(x.reply.data, &response)
	if err == nil {
		body, err = protojson.Marshal(&response)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	if response.GetOverallCode() == rlsv3.RateLimitResponse_OVER_LIMIT {
		w.Header().Set("Retry-After", strconv.FormatInt(x.decision.RetryAfter.Seconds(), 10))
		w.WriteHeader(http.StatusTooManyRequests)
	}
	_, _ = w.Write(body) // a client that has left needs no answer
}

// decodeJSON goes by way of the wire format, so that a request is interpreted in one place.
func (r *request) decodeJSON(body io.Reader) error {
	text, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	var message rlsv3.RateLimitRequest
	if err := protojson.Unmarshal(text, &message); err != nil {
		return err
	}
	data, err := proto.Marshal(&message)
	if err != nil {
		return err
	}
	return r.decode(data)
}
