package table

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxLineBytes bounds a line, and a row that spans several.
const MaxLineBytes = 1 << 20

// LineError is a line that cannot be understood. Reading can go on after it.
type LineError struct {
	Line int
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *LineError) Unwrap() error { return e.Err }

// Lines reads UTF-8, or UTF-16 with a byte-order mark, whatever its line endings.
type Lines struct {
	// Number is that of the line last read, from 1.
	Number  int
	scanner *bufio.Scanner
	peeked  []string
}

// NewLines does not read yet.
func NewLines(input io.Reader) *Lines {
	scanner := bufio.NewScanner(transform.NewReader(input, unicode.BOMOverride(transform.Nop)))
	scanner.Buffer(make([]byte, 64<<10), MaxLineBytes)
	scanner.Split(splitLines)
	return &Lines{scanner: scanner}
}

// Next returns the next line, blank or not, or io.EOF.
func (l *Lines) Next() (string, error) {
	l.Number++
	switch {
	case len(l.peeked) > 0:
		line := l.peeked[0]
		l.peeked = l.peeked[1:]
		return line, nil
	case l.scan():
		return l.text(), nil
	case errors.Is(l.scanner.Err(), bufio.ErrTooLong):
		return "", fmt.Errorf("line %d is longer than %d MiB; write one record a line", l.Number, MaxLineBytes>>20)
	default:
		return "", cmp.Or(l.scanner.Err(), io.EOF)
	}
}

// Peek returns up to n of the lines that Next will. A failure to read is left for Next to report.
func (l *Lines) Peek(n int) []string {
	for len(l.peeked) < n && l.scan() {
		l.peeked = append(l.peeked, l.text())
	}
	return l.peeked[:min(n, len(l.peeked))]
}

// scan stops at an error, after which the scanner would give what it holds of an overlong line.
func (l *Lines) scan() bool {
	return !errors.Is(l.scanner.Err(), bufio.ErrTooLong) && l.scanner.Scan()
}

// text drops the byte-order mark that joined files keep at each seam.
func (l *Lines) text() string { return strings.TrimPrefix(l.scanner.Text(), "\ufeff") }

// splitLines is bufio.ScanLines, with a bare carriage return ending a line too.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	head, _, _ := bytes.Cut(data, []byte("\n"))
	if end := bytes.IndexByte(head, '\r'); end >= 0 && end+1 < len(data) && data[end+1] != '\n' {
		return end + 1, data[:end], nil
	}
	return bufio.ScanLines(data, atEOF)
}
