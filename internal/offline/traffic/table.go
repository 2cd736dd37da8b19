package traffic

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/weir-rls/weir/internal/offline/sandbox"
)

// titleLines is how far down a table's header is looked for.
const titleLines = 20

type tableReader struct {
	lines  *lines
	rows   *csv.Reader
	header []string
	// headerLine is where the rows' own count of lines starts.
	headerLine int
	columns    []column
	// unread is the rest of the line that the rows are being fed, and rowBytes the size of the row so far.
	unread   string
	rowBytes int
}

// column says which field a cell gives. One cell may give several.
type column struct {
	index int
	name  string
}

// newTableReader takes for the header the first line that has a time column, with whichever separator shows it.
func newTableReader(text *lines, options Options) (Reader, error) {
	for range titleLines {
		if _, err := text.next(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		for _, separator := range ",;\t|" {
			header, _ := newRows(strings.NewReader(text.last), separator).Read() // a title need not be a valid row
			columns := findColumns(header, options)
			if !slices.ContainsFunc(columns, func(c column) bool { return c.name == fieldAt }) {
				continue
			}
			for _, pair := range options.Map {
				if columnOf(header, pair.Value) < 0 {
					return nil, fmt.Errorf("line %d: the header has no column %s, which --map names", text.number, sandbox.Printable(pair.Value))
				}
			}
			r := &tableReader{lines: text, header: header, headerLine: text.number, columns: columns}
			r.rows = newRows(feed{r}, separator)
			return r, nil
		}
	}
	return nil, errors.New(`line 1: neither a JSON object nor a CSV header with a time column; call that column "at", or name it with --map at=COLUMN`)
}

func newRows(text io.Reader, separator rune) *csv.Reader {
	rows := csv.NewReader(text)
	rows.Comma, rows.FieldsPerRecord, rows.ReuseRecord, rows.TrimLeadingSpace = separator, -1, true, separator != '\t'
	return rows
}

// fold makes the spellings of a heading alike: Remote Address, remote-address and remoteAddress.
func fold(heading string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '_' || r == '-' || unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, heading)
}

func columnOf(header []string, name string) int {
	if exact := slices.Index(header, name); exact >= 0 {
		return exact
	}
	return slices.IndexFunc(header, func(heading string) bool { return fold(heading) == fold(name) })
}

func findColumns(header []string, options Options) (columns []column) {
	has := func(name string) bool {
		return slices.ContainsFunc(columns, func(c column) bool { return c.name == name })
	}
	for _, pair := range options.Map {
		if index := columnOf(header, pair.Value); index >= 0 {
			columns = append(columns, column{index, pair.Key})
		}
	}
	known := append([]string{fieldAt, fieldDomain, fieldHits}, options.Known...)
	for index, heading := range header {
		name := strings.TrimSpace(heading)
		if at := columnOf(known, name); at >= 0 {
			name = known[at]
		}
		if name != "" && !hasKey(options.Map, name) {
			columns = append(columns, column{index, name})
		}
	}
	for index, heading := range header {
		name := standsFor(strings.ToLower(strings.Join(strings.Fields(heading), "_")))
		if name != "" && !has(name) && !hasKey(options.Map, name) {
			columns = append(columns, column{index, name})
		}
	}
	return columns
}

func (r *tableReader) Read(e *Event) error {
	for {
		r.rowBytes = 0
		row, err := r.rows.Read()
		if fault, malformed := errors.AsType[*csv.ParseError](err); malformed {
			return &LineError{r.headerLine + fault.StartLine, fmt.Errorf("%w; put the cell in quotes, and double those within it", fault.Err)}
		} else if err != nil {
			return err
		}
		for len(row) > 0 && strings.TrimSpace(row[len(row)-1]) == "" {
			row = row[:len(row)-1]
		}
		// Files that were joined repeat the header.
		if len(row) == 0 || len(row) > 1 && len(row) <= len(r.header) && slices.Equal(row[1:], r.header[1:len(row)]) {
			continue
		}
		line, _ := r.rows.FieldPos(0)
		e.reset(r.headerLine+line, r.rowBytes)
		if err := r.parse(row, e); err != nil {
			return &LineError{e.Line, err}
		}
		return nil
	}
}

func (r *tableReader) parse(row []string, e *Event) (err error) {
	if len(row) > len(r.header) {
		return fmt.Errorf("%d cells under a header of %d; put a cell that holds %q in quotes", len(row), len(r.header), r.rows.Comma)
	}
	for _, c := range r.columns {
		if c.index < len(row) {
			err = cmp.Or(err, e.set(c.name, strings.TrimSpace(row[c.index])))
		}
	}
	if err == nil && e.At.IsZero() {
		return errors.New("the time is empty")
	}
	return err
}

// feed hands the rows one line at a time, so that a quote that never closes cannot swallow the file.
type feed struct{ *tableReader }

func (f feed) Read(buffer []byte) (int, error) {
	if f.unread == "" {
		if err := f.lines.advance(); err != nil {
			return 0, err
		}
		if f.unread, f.rowBytes = f.lines.last+"\n", f.rowBytes+len(f.lines.last); f.rowBytes > MaxLineBytes {
			return 0, fmt.Errorf("the row that reaches line %d is longer than %d MiB; close its quote", f.lines.number, MaxLineBytes>>20)
		}
	}
	n := copy(buffer, f.unread)
	f.unread = f.unread[n:]
	return n, nil
}
