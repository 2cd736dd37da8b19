package traffic

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-rls/weir/internal/offline/sandbox"
	"github.com/weir-rls/weir/internal/table"
)

type tableReader struct {
	rows    *table.Reader
	columns []column
	setter
}

// column says which field a cell gives. One cell may give several.
type column struct {
	index int
	name  string
	// read is set for an attribute that the policy reads.
	read bool
}

// openTable takes for the header the first line that has a time column.
func openTable(lines *table.Lines, options Options) (*table.Reader, error) {
	return table.Open(lines, func(cells []string) bool { return hasColumn(findColumns(cells, options), fieldAt) })
}

func hasTimeColumn(line string, options Options) bool {
	_, err := openTable(table.NewLines(strings.NewReader(line)), options)
	return err == nil
}

func newTableReader(lines *table.Lines, options Options) (Reader, error) {
	first := lines.Number + 1
	rows, err := openTable(lines, options)
	if errors.Is(err, table.ErrNoHeader) {
		return nil, fmt.Errorf("line %d: neither an access log (Envoy's, Istio's, common or combined), a JSON object nor a CSV header with a time column; "+
			`call that column "at", or name it with --map at=COLUMN`, first)
	} else if err != nil {
		return nil, err
	}
	for _, pair := range options.Map {
		if table.Index(rows.Header, pair.Value) < 0 {
			return nil, fmt.Errorf("line %d: the header has no column %s, which --map names", rows.HeaderLine, sandbox.Printable(pair.Value))
		}
	}
	return &tableReader{rows: rows, columns: findColumns(rows.Header, options), setter: setter{clock{inTable: true}, options.Endings}}, nil
}

func hasColumn(columns []column, name string) bool {
	return slices.ContainsFunc(columns, func(c column) bool { return c.name == name })
}

func findColumns(header []string, options Options) (columns []column) {
	add := func(index int, name string) {
		columns = append(columns, column{index, name, slices.Contains(options.Known, name)})
	}
	for _, pair := range options.Map {
		if index := table.Index(header, pair.Value); index >= 0 {
			add(index, pair.Key)
		}
	}
	known := append([]string{fieldAt, fieldDomain, fieldHits}, options.Known...)
	for index, heading := range header {
		if name := table.Respell(heading, known); name != "" && !hasKey(options.Map, name) {
			add(index, name)
		}
	}
	for index, heading := range header {
		if name := standsFor(heading); slices.Contains(known, name) && !hasColumn(columns, name) && !hasKey(options.Map, name) {
			add(index, name)
		}
	}
	return columns
}

func (r *tableReader) Read(e *Event) error {
	row, err := r.rows.Next()
	if bad, malformed := errors.AsType[*table.LineError](err); malformed {
		row.Line = bad.Line
	}
	if e.reset(row.Line, row.Bytes); err != nil {
		return err
	}
	for _, c := range r.columns {
		cell := row.Cell(c.index)
		if fault := table.CheckIdentifier(cell); c.read && fault != nil {
			err = cmp.Or(err, fmt.Errorf("%s %s %w", c.name, cell, fault))
		}
		err = cmp.Or(err, r.set(e, c.name, cell))
	}
	if err == nil && e.At.IsZero() {
		err = errors.New("the time is empty")
	}
	if err != nil {
		return &table.LineError{Line: e.Line, Err: err}
	}
	e.moveToStart()
	return nil
}
