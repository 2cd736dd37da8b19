package ctl

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/weir-rls/weir/internal/operator/admin"
	"github.com/weir-rls/weir/internal/operator/overrides"
	"github.com/weir-rls/weir/internal/table"
)

// Sheet is overrides that were read from CSV.
type Sheet struct {
	Name      string
	Overrides []admin.Override
	lines     []int
	// attributes lists the columns that are not fields of an override.
	attributes []string
	headerLine int
}

// ReadSheet reads CSV with a header. The columns quota, for, note, limit and domain are an override's
// fields, with the defaults where they are empty. Every other column is an attribute.
func ReadSheet(name string, in io.Reader, defaults admin.Override) (*Sheet, error) {
	sheet := &Sheet{Name: name}
	err := sheet.read(table.NewLines(in), defaults)
	if bad, hasLine := errors.AsType[*table.LineError](err); hasLine {
		return nil, fmt.Errorf("%s:%d: %w", name, bad.Line, bad.Err)
	}
	switch {
	case !errors.Is(err, io.EOF):
		return nil, fmt.Errorf("%s: %w", name, err)
	case len(sheet.Overrides) == 0:
		return nil, fmt.Errorf("%s holds no overrides: write a header such as account,quota and then a line for each", name)
	default:
		return sheet, nil
	}
}

// read returns io.EOF if it read every line.
func (s *Sheet) read(lines *table.Lines, defaults admin.Override) error {
	if len(lines.Peek(1)) == 0 {
		_, err := lines.Next()
		return err
	}
	rows, err := table.Open(lines, func(cells []string) bool { return defaults.Quota != nil || table.Index(cells, "quota") >= 0 })
	if errors.Is(err, table.ErrNoHeader) {
		return &table.LineError{Line: 1, Err: errors.New("the header has no quota column; it should read like account,quota")}
	} else if err != nil {
		return err
	}
	s.headerLine = rows.HeaderLine
	header, err := s.nameColumns(rows.Header)
	if err != nil {
		return &table.LineError{Line: s.headerLine, Err: err}
	}
	for {
		row, err := rows.Next()
		if err != nil {
			return err
		}
		if err := s.add(header, row, defaults); err != nil {
			return &table.LineError{Line: row.Line, Err: err}
		}
	}
}

func (s *Sheet) nameColumns(headings []string) (header []string, err error) {
	fields := []string{"quota", "for", "note", "limit", "domain"}
	for _, heading := range headings {
		column := table.Respell(heading, fields)
		if column != "" && slices.Contains(header, column) {
			return nil, fmt.Errorf("the header has %q twice", heading)
		}
		if header = append(header, column); column != "" && !slices.Contains(fields, column) {
			s.attributes = append(s.attributes, column)
		}
	}
	return header, nil
}

var thousands = regexp.MustCompile(`^\d{3}(\.\d+)?$`)

func (s *Sheet) add(header []string, row table.Row, override admin.Override) error {
	if len(s.Overrides) == overrides.MaxEntries {
		return fmt.Errorf("the store holds at most %d overrides", overrides.MaxEntries)
	}
	for i, column := range header {
		switch cell := row.Cell(i); {
		case cell == "":
		case !utf8.ValidString(cell):
			return errors.New("this line is not UTF-8; save the file as CSV UTF-8")
		case column == "":
			return fmt.Errorf("column %d has no name in the header", i+1)
		case column == "quota" && len(row.Cells) != len(header) && thousands.MatchString(row.Cell(i+1)):
			return fmt.Errorf("the header has %d columns and this line %d; write the quota in digits alone", len(header), len(row.Cells))
		case column == "quota":
			quota, err := table.Number(cell)
			if err != nil {
				return fmt.Errorf("quota %q %w", cell, err)
			}
			override.Quota = &quota
		case column == "for":
			override.For = cell
		case column == "note":
			override.Note = cell
		case column == "limit":
			override.Limit = cell
		case column == "domain":
			override.Domain = cell
		default:
			if err := table.CheckIdentifier(cell); err != nil {
				return fmt.Errorf("%s %q %w", column, cell, err)
			}
			override.Attributes = append(override.Attributes, admin.Attribute{Key: column, Value: cell})
		}
	}
	if override.Quota == nil {
		return errors.New("the quota is empty; fill it in, or give --quota for such lines")
	}
	s.Overrides, s.lines = append(s.Overrides, override), append(s.lines, row.Line)
	return nil
}
