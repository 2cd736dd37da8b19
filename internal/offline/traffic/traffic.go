// Package traffic reads recorded requests: access logs in text or JSON, JSON Lines and CSV.
package traffic

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/weir-rls/weir/internal/serving/signals"
	"github.com/weir-rls/weir/internal/table"
	"github.com/weir-rls/weir/pkg/policy"
)

// Event is one request. It can be read into again, which keeps its memory.
type Event struct {
	// File is empty unless several are read together.
	File string
	Line int
	// Bytes is the length of the line.
	Bytes int
	At    time.Time
	// Domain is empty if the line names none.
	Domain string
	Hits   uint64
	// Descriptors is set if the line gives them, and Attributes otherwise.
	Attributes  []policy.Entry
	Descriptors []policy.Descriptor
	Ending
	// Load is the protected system's from this line on, if the line tells it.
	Load *signals.Figure
	// Explicit is set if the attributes were written as such, and are not a log's fields.
	Explicit bool
	// dropped is set if the line has attributes that the policy does not read.
	dropped bool
}

// IsRequest is false for a line that only tells the load.
func (e *Event) IsRequest() bool {
	return e.Load == nil || e.dropped || len(e.Attributes)+len(e.Descriptors) > 0
}

// Value gives the first value of one of the line's attributes, or "".
func (e *Event) Value(name string) string { return valueOf(e.Attributes, name) }

// Place words where the line is, as in "line 3 of a.log".
func (e *Event) Place() string {
	if e.File == "" {
		return fmt.Sprint("line ", e.Line)
	}
	return fmt.Sprintf("line %d of %s", e.Line, e.File)
}

func (e *Event) reset(line, bytes int) {
	*e = Event{Line: line, Bytes: bytes, Attributes: e.Attributes[:0], Descriptors: e.Descriptors[:0]}
}

func valueOf(entries []policy.Entry, key string) string {
	for i := range entries {
		if entries[i].Key == key {
			return entries[i].Value
		}
	}
	return ""
}

func hasKey(entries []policy.Entry, key string) bool {
	return slices.ContainsFunc(entries, func(entry policy.Entry) bool { return entry.Key == key })
}

// Reader gives events in the order of their lines.
type Reader interface {
	// Read returns io.EOF at the end. After a *table.LineError it can go on.
	Read(*Event) error
}

// The causes of a *table.LineError that are to be expected in a log.
var (
	ErrNoRequest = errors.New("not an HTTP request, but the proxy's own message or a TCP connection")
	ErrDamaged   = errors.New("not a whole line of an access log")
)

// ErrEmpty is returned for an input with no line in it.
var ErrEmpty = errors.New("there is no traffic in it")

// Options says how the fields of a log or a table are to be taken.
type Options struct {
	// Map takes each Key, an attribute or one of at, domain and hits, from the field that its Value names.
	Map []policy.Entry
	// Known lists attributes as the policy spells them, so that a column "Remote Address" finds its own.
	// If there are any, a log's other fields are dropped.
	Known []string
	// Endings reads durations and usage. Without it, fields of those names may hold anything.
	Endings bool
}

// NewReader tells a log from a table by its first lines. Either may be gzipped.
func NewReader(input io.Reader, options Options) (Reader, error) {
	buffered := bufio.NewReader(input)
	start, _ := buffered.Peek(4)
	for magic, command := range map[string]string{"BZh9": "bzcat", "\xfd7zX": "xzcat", "\x28\xb5\x2f\xfd": "zstdcat", "PK\x03\x04": "unzip -p"} {
		if string(start) == magic {
			return nil, fmt.Errorf("it is compressed, and not with gzip; pipe it through %s, or save a spreadsheet as CSV", command)
		}
	}
	if strings.HasPrefix(string(start), "\x1f\x8b") {
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, fmt.Errorf("gzip: %w", err)
		}
		buffered = bufio.NewReader(unzipped)
	}
	lines := table.NewLines(buffered)
	for first := lines.Peek(1); len(first) == 0 || strings.TrimSpace(first[0]) == ""; first = lines.Peek(1) {
		if _, err := lines.Next(); errors.Is(err, io.EOF) {
			return nil, ErrEmpty
		} else if err != nil {
			return nil, err
		}
	}
	for _, line := range lines.Peek(table.TitleLines) {
		if format := formatOf(unwrap(line)); format != unknownFormat {
			return newLogReader(lines, format, options), nil
		}
		if hasTimeColumn(line, options) {
			break
		}
	}
	return newTableReader(lines, options)
}
