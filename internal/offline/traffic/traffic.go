// Package traffic reads recorded requests: JSON Lines, access logs in JSON, and CSV.
package traffic

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/weir-rls/weir/internal/serving/signals"
	"github.com/weir-rls/weir/pkg/policy"
)

// MaxLineBytes bounds a line.
const MaxLineBytes = 1 << 20

// Event is one request. It can be read into again, which keeps its memory.
type Event struct {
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
	// Load is the protected system's from this line on, if the line tells it.
	Load *signals.Figure
	// dropped is set if the line has attributes that the policy does not read.
	dropped bool
}

// IsRequest is false for a line that only tells the load.
func (e *Event) IsRequest() bool {
	return e.Load == nil || e.dropped || len(e.Attributes)+len(e.Descriptors) > 0
}

func (e *Event) reset(line, bytes int) {
	*e = Event{Line: line, Bytes: bytes, Attributes: e.Attributes[:0], Descriptors: e.Descriptors[:0]}
}

// Reader gives events in the order of their lines.
type Reader interface {
	// Read returns io.EOF at the end. After a *LineError it can go on.
	Read(*Event) error
}

// LineError is a line that cannot be understood.
type LineError struct {
	Line int
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *LineError) Unwrap() error { return e.Err }

// Options says how the fields of a log or a table are to be taken.
type Options struct {
	// Map takes each Key, an attribute or one of at, domain and hits, from the field that its Value names.
	Map []policy.Entry
	// Known lists attributes as the policy spells them, so that a column "Remote Address" finds its own.
	// If there are any, a log's other fields are dropped.
	Known []string
}

// NewReader reads JSON if the text starts with a brace or a bracket, and otherwise CSV.
func NewReader(input io.Reader, options Options) (Reader, error) {
	text := &lines{scanner: bufio.NewScanner(transform.NewReader(input, unicode.BOMOverride(transform.Nop)))}
	text.scanner.Buffer(make([]byte, 64<<10), MaxLineBytes)
	text.scanner.Split(splitLines)
	first, err := text.next()
	text.again = err == nil
	switch {
	case errors.Is(err, io.EOF):
		return nil, errors.New("there is no traffic in it")
	case err != nil:
		return nil, err
	// Envoy's own messages start with a bracket, and may come before its access log.
	case strings.HasPrefix(first, "{") || strings.HasPrefix(first, "["):
		return newJSONReader(text, options), nil
	default:
		return newTableReader(text, options)
	}
}

// lines numbers the lines of a text, and leaves out blank ones.
type lines struct {
	scanner *bufio.Scanner
	number  int
	last    string
	// again makes next repeat the last line.
	again bool
}

func (l *lines) next() (string, error) {
	if l.again {
		l.again = false
		return strings.TrimSpace(l.last), nil
	}
	for {
		if err := l.advance(); err != nil {
			return "", err
		}
		// Files that were joined keep a byte-order mark at each seam.
		if line := strings.TrimSpace(strings.TrimPrefix(l.last, "\ufeff")); line != "" {
			return line, nil
		}
	}
}

// advance reads one line, blank or not, into last.
func (l *lines) advance() error {
	if l.number++; l.scanner.Scan() {
		l.last = l.scanner.Text()
		return nil
	}
	if errors.Is(l.scanner.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is longer than %d MiB; write one request a line", l.number, MaxLineBytes>>20)
	}
	return cmp.Or(l.scanner.Err(), io.EOF)
}

// splitLines is bufio.ScanLines, with a bare carriage return ending a line too.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	head, _, _ := bytes.Cut(data, []byte("\n"))
	if end := bytes.IndexByte(head, '\r'); end >= 0 && end+1 < len(data) && data[end+1] != '\n' {
		return end + 1, data[:end], nil
	}
	return bufio.ScanLines(data, atEOF)
}
