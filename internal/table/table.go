// Package table reads CSV as people and spreadsheets save it, and writes cells that a spreadsheet takes as text.
package table

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
)

// TitleLines is how far down a header is looked for.
const TitleLines = 20

// ErrNoHeader is returned by Open.
var ErrNoHeader = errors.New("no header")

// Reader gives the rows under a header.
type Reader struct {
	Header     []string
	HeaderLine int

	rows *csv.Reader
	feed feed
}

// Row is a row that is not blank. It may have fewer cells than the header, or more that are empty.
type Row struct {
	// Cells are trimmed. The slice lasts until the next row is read.
	Cells []string
	// Line is where the row starts, and Bytes its size.
	Line, Bytes int
}

// Cell is empty past the end of the row.
func (r Row) Cell(index int) string {
	if index >= len(r.Cells) {
		return ""
	}
	return r.Cells[index]
}

// Open takes for the header the first line that isHeader accepts, split by whichever of comma, semicolon,
// tab and bar gives the most cells. The lines above it are titles.
func Open(lines *Lines, isHeader func(cells []string) bool) (*Reader, error) {
	for range TitleLines {
		line, err := lines.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		r := &Reader{HeaderLine: lines.Number, feed: feed{lines: lines}}
		for _, separator := range ",;\t|" {
			cells, _ := newRows(strings.NewReader(line), separator).Read() // a title need not be a valid row
			// Excel takes a first line such as sep=; for the separator.
			if trim(cells) > 0 && len(cells) > len(r.Header) && !strings.HasPrefix(line, "sep=") && isHeader(cells) {
				r.Header, r.rows = cells, newRows(&r.feed, separator)
			}
		}
		if r.Header != nil {
			return r, nil
		}
	}
	return nil, ErrNoHeader
}

func newRows(text io.Reader, separator rune) *csv.Reader {
	rows := csv.NewReader(text)
	rows.Comma, rows.FieldsPerRecord, rows.ReuseRecord, rows.TrimLeadingSpace = separator, -1, true, separator != '\t'
	return rows
}

// trim removes the space around each cell, and returns the width without the empty cells at the end.
func trim(cells []string) (width int) {
	for i, cell := range cells {
		if cells[i] = strings.TrimFunc(cell, invisible); cells[i] != "" {
			width = i + 1
		}
	}
	return width
}

func invisible(r rune) bool {
	return unicode.IsSpace(r) || r > unicode.MaxASCII && unicode.Is(unicode.Cf, r)
}

// Next returns io.EOF at the end, and a *LineError for a malformed row.
func (r *Reader) Next() (Row, error) {
	for {
		r.feed.rowBytes = 0
		cells, err := r.rows.Read()
		if fault, malformed := errors.AsType[*csv.ParseError](err); malformed {
			return Row{}, &LineError{r.HeaderLine + fault.StartLine, fmt.Errorf("%w; put the cell in quotes, and double those within it", fault.Err)}
		} else if err != nil {
			return Row{}, err
		}
		line, _ := r.rows.FieldPos(0)
		switch row, width := (Row{cells, r.HeaderLine + line, r.feed.rowBytes}), trim(cells); {
		// Files that were joined repeat the header.
		case width == 0, slices.Equal(cells, r.Header):
		case width > len(r.Header):
			return Row{}, &LineError{row.Line, fmt.Errorf("%d cells under a header of %d; put a cell that holds %q in quotes", width, len(r.Header), r.rows.Comma)}
		default:
			return row, nil
		}
	}
}

// feed hands the rows one line at a time, so that a quote that never closes cannot swallow the file.
type feed struct {
	lines *Lines
	// unread is the rest of the current line, and rowBytes the size of the row so far.
	unread   string
	rowBytes int
}

func (f *feed) Read(buffer []byte) (int, error) {
	if f.unread == "" {
		line, err := f.lines.Next()
		if err != nil {
			return 0, err
		}
		if f.unread, f.rowBytes = line+"\n", f.rowBytes+len(line); f.rowBytes > MaxLineBytes {
			return 0, fmt.Errorf("the row that reaches line %d is longer than %d MiB; close its quote", f.lines.Number, MaxLineBytes>>20)
		}
	}
	n := copy(buffer, f.unread)
	f.unread = f.unread[n:]
	return n, nil
}

// Index finds a name among others, or gives -1. Remote Address, remote-address and remoteAddress are one
// name, but an exact match comes first.
func Index(names []string, name string) int {
	if exact := slices.Index(names, name); exact >= 0 {
		return exact
	}
	folded := fold(name)
	return slices.IndexFunc(names, func(other string) bool { return fold(other) == folded })
}

// Respell gives a heading as it is spelt among the known names, or else unchanged.
func Respell(heading string, known []string) string {
	if index := Index(known, heading); index >= 0 {
		return known[index]
	}
	return heading
}

func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if invisible(r) || r == '_' || r == '-' {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}
