package traffic

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/weir-rls/weir/internal/offline/sandbox"
	"github.com/weir-rls/weir/pkg/policy"
)

// The fields that are not attributes.
const (
	fieldAt     = "at"
	fieldDomain = "domain"
	fieldHits   = "hits"
)

const fieldAddress = "remote_address"

var errNoTime = errors.New(`no time; add "at", or name its field with --map at=FIELD`)

// standsFor gives the field that one of a log's stands in for, where that one is missing.
func standsFor(name string) string {
	switch name {
	case "time", "timestamp", "start_time", "@timestamp":
		return fieldAt
	case "hits_addend", "hitsAddend":
		return fieldHits
	case "client", "downstream_remote_address":
		return fieldAddress
	default:
		return ""
	}
}

// set takes one field of a log or a table, where a dash is no value.
func (e *Event) set(name, value string) (err error) {
	switch {
	case value == "" || value == "-":
	case name == fieldAt:
		e.At, err = parseTime(value)
	case name == fieldDomain:
		e.Domain = value
	case name == fieldHits:
		e.Hits, err = parseCount(fieldHits, value)
	default:
		e.Attributes = append(e.Attributes, policy.Entry{Key: name, Value: value})
	}
	return err
}

// parseCount takes 5, 5.0 and 5e3, but not 5.000, which is five thousand in much of the world.
func parseCount(name, text string) (uint64, error) {
	if strings.ContainsAny(text, "eE") {
		if count, err := strconv.ParseFloat(text, 64); err == nil && count >= 0 && count < math.MaxInt64 && count == math.Trunc(count) {
			return uint64(count), nil
		}
	}
	if whole, fraction, _ := strings.Cut(text, "."); len(fraction) < 3 && strings.Trim(fraction, "0") == "" {
		if count, err := strconv.ParseUint(whole, 10, 64); err == nil {
			return count, nil
		}
	}
	return 0, fmt.Errorf("%s is %s; write a whole number, 0 or more, in digits alone", name, sandbox.Printable(text))
}

func parseTime(text string) (time.Time, error) {
	at, valid := parseEpoch(text)
	if !valid {
		at, valid = parseDate(text)
	}
	if !valid || at.Unix() < 0 || at.Year() > 2250 {
		return time.Time{}, fmt.Errorf("the time is %s; write it as in 2027-01-31T12:00:00.5Z, or as seconds since 1970", sandbox.Printable(text))
	}
	return at, nil
}

// parseDate reads only forms that leave no doubt of day and month. A time with no zone is in UTC.
func parseDate(text string) (time.Time, bool) {
	for _, layout := range [...]string{
		time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04:05Z0700", "2006-01-02 15:04:05", "2006-01-02 15:04:05Z07:00",
		"2006-01-02 15:04:05Z07", "2006-01-02 15:04:05 Z0700", "2006-01-02 15:04:05 UTC", "2006/01/02 15:04:05", "02/Jan/2006:15:04:05 Z0700",
	} {
		if at, err := time.Parse(layout, text); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}

// parseEpoch tells seconds from milli-, micro- and nanoseconds by their size.
func parseEpoch(text string) (time.Time, bool) {
	if strings.ContainsFunc(text, func(r rune) bool { return r != '.' && (r < '0' || r > '9') }) {
		return time.Time{}, false
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || number > math.MaxInt64 {
		return time.Time{}, false
	}
	const latestSeconds = 1e10
	for number > latestSeconds {
		number /= 1000
	}
	return time.UnixMicro(int64(math.Round(number * 1e6))).UTC(), true
}
