package traffic

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/weir-rls/weir/internal/offline/sandbox"
	"github.com/weir-rls/weir/internal/table"
	"github.com/weir-rls/weir/pkg/policy"
)

// The fields that are not attributes.
const (
	fieldAt     = "at"
	fieldDomain = "domain"
	fieldHits   = "hits"
)

// The attributes that tell of the HTTP request.
const (
	Address      = "remote_address"
	Method       = "method"
	Path         = "path"
	UserAgent    = "user_agent"
	forwardedFor = "x_forwarded_for"
	authority    = "authority"
	requestLine  = "request"
	status       = "status"
)

var errNoTime = errors.New(`no time; add "at", or name its field with --map at=FIELD`)

// fieldName gives the one spelling of a header or field: User-Agent and nginx's http_user_agent are user_agent.
func fieldName(text string) string {
	return strings.TrimPrefix(strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToLower(text)), "http_")
}

// standsFor gives the field that one of a log's stands in for, where that one is missing.
func standsFor(field string) string {
	switch name := fieldName(field); name {
	case "time", "timestamp", "start_time", "@timestamp", "time_local", "time_iso8601":
		return fieldAt
	case "hits_addend", "hitsaddend":
		return fieldHits
	case "client", "downstream_remote_address", "remote_addr", "remote_ip", "client_ip":
		return Address
	case "request_method":
		return Method
	case "request_uri", "uri", "url", "x_envoy_origin_path":
		return Path
	case ":authority", "host":
		return authority
	case "response_code", "status_code":
		return status
	case "usage.in":
		return usageIn
	case "usage.out":
		return usageOut
	case "x_api_key":
		return "api_key"
	case "remote_user":
		return "account"
	default:
		return name
	}
}

// setter puts the fields of one input into events.
type setter struct {
	clock clock
	// endings is as in Options.
	endings bool
}

// set takes one field of a log or a table, where a dash is no value.
func (s *setter) set(e *Event, name, value string) (err error) {
	switch {
	case value == "" || value == "-":
	case name == fieldAt:
		e.At, err = s.clock.parse(value)
	case name == fieldDomain:
		e.Domain = value
	case name == fieldHits:
		e.Hits, err = parseCount(fieldHits, value)
	default:
		err = s.note(e, name, value)
		e.Attributes = append(e.Attributes, policy.Entry{Key: name, Value: value})
	}
	return err
}

func parseCount(name, text string) (uint64, error) {
	if count, err := strconv.ParseUint(text, 10, 64); err == nil {
		return count, nil
	}
	if count, err := table.Number(text); err == nil && count >= 0 && count < math.MaxInt64 && count == math.Trunc(count) {
		return uint64(count), nil
	}
	return 0, fmt.Errorf("%s is %s; write a whole number, 0 or more, in digits alone", name, sandbox.Printable(text))
}
