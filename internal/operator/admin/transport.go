package admin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/weir-rls/weir/internal/serving/challenge"
	"github.com/weir-rls/weir/internal/serving/signals/load"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

const maxBodyBytes = 4 << 20

// query serves a GET.
func query[Reply any](answer func(*http.Request) (Reply, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		reply, err := answer(r)
		if err != nil {
			writeError(w, err)
			return
		}
		writeJSON(w, http.StatusOK, reply)
	}
}

// command serves a POST.
func command[Request, Reply any](run func(context.Context, Request) (Reply, error)) http.HandlerFunc {
	return query(func(r *http.Request) (reply Reply, err error) {
		// A form cannot send this type, which stops cross-site posts in browsers that name no origin.
		if media, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); media != "application/json" {
			return reply, problemf(http.StatusUnsupportedMediaType, "send the header Content-Type: application/json")
		}
		body, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, maxBodyBytes))
		if err != nil {
			return reply, unreadable(err)
		}
		// The decoder would replace such bytes, and so name another caller.
		if !utf8.Valid(body) {
			return reply, invalidf("the body is not UTF-8")
		}
		var request Request
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&request); err != nil {
			return reply, unreadable(err)
		}
		if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
			return reply, invalidf("the body must be one JSON object")
		}
		// A client that hangs up must not part a change from its audit record. The store's own timeout still holds.
		return run(context.WithoutCancel(r.Context()), request)
	})
}

func unreadable(err error) error {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return problemf(http.StatusRequestEntityTooLarge, "the body is over %d MiB", maxBodyBytes>>20)
	}
	if mismatch, found := errors.AsType[*json.UnmarshalTypeError](err); found && mismatch.Field != "" {
		return invalidf("%s cannot be a JSON %s", mismatch.Field[strings.LastIndex(mismatch.Field, ".")+1:], mismatch.Value)
	}
	return invalidf("cannot read the body: %v", err)
}

func problemf(status int, format string, args ...any) *Problem {
	return &Problem{Status: status, Message: fmt.Sprintf(format, args...)}
}

func invalidf(format string, args ...any) error {
	return problemf(http.StatusBadRequest, format, args...)
}

// problemOf is the one place where errors become statuses.
func problemOf(err error) *Problem {
	if problem, found := errors.AsType[*Problem](err); found {
		return problem
	}
	status := http.StatusInternalServerError
	switch {
	case errors.Is(err, store.ErrUnavailable), errors.Is(err, engine.ErrNoPolicy):
		status = http.StatusServiceUnavailable
	case errors.Is(err, store.ErrTableFull), errors.Is(err, challenge.ErrGivenSecret), errors.Is(err, load.ErrOff):
		status = http.StatusConflict
	case errors.Is(err, challenge.ErrNoPass), errors.Is(err, load.ErrBadFigure):
		status = http.StatusBadRequest
	}
	return &Problem{Status: status, Message: err.Error()}
}

func writeError(w http.ResponseWriter, err error) {
	problem := problemOf(err)
	writeJSON(w, problem.Status, problem)
}

func writeJSON[Body any](w http.ResponseWriter, status int, body Body) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
}

// parseLength reads a length of time as a policy spells it, or gives the fallback for none.
func parseLength(field, text string, fallback, least, most time.Duration) (time.Duration, error) {
	if text == "" {
		return fallback, nil
	}
	length, err := policy.ParseDuration(text)
	switch {
	case err != nil:
		return 0, invalidf("%s %s", field, err)
	case length < least || length > most:
		return 0, invalidf("%s must be from %s to %s", field, millis(least), millis(most))
	default:
		return length, nil
	}
}
