package ctl

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/weir-rls/weir/internal/operator/admin"
	"github.com/weir-rls/weir/internal/operator/overrides"
)

// Sheet is overrides that were read from CSV.
type Sheet struct {
	Name      string
	Overrides []admin.Override
	lines     []int
}

// ReadSheet reads CSV with a header. The columns quota, for, note, limit and domain are an override's
// fields, with the defaults where they are empty. Every other column is an attribute.
func ReadSheet(name string, in io.Reader, defaults admin.Override) (*Sheet, error) {
	reader := csv.NewReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	reader.TrimLeadingSpace, reader.FieldsPerRecord = true, -1
	sheet := &Sheet{Name: name}
	var header []string
	for {
		cells, err := reader.Read()
		switch {
		case errors.Is(err, io.EOF) && len(sheet.Overrides) == 0:
			return nil, fmt.Errorf("%s holds no overrides: write a header such as account,quota and then a line for each", name)
		case errors.Is(err, io.EOF):
			return sheet, nil
		case err != nil:
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		line, _ := reader.FieldPos(0)
		switch text := strings.Join(cells, ""); {
		case text == "":
		case !utf8.ValidString(text):
			err = errors.New("this line is not UTF-8; save the file as CSV UTF-8")
		case header == nil:
			header, err = cells, checkHeader(cells, defaults)
		default:
			err = sheet.add(line, header, cells, defaults)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, line, err)
		}
	}
}

func checkHeader(header []string, defaults admin.Override) error {
	for i, column := range header {
		if lower := strings.ToLower(column); slices.Contains([]string{"quota", "for", "note", "limit", "domain"}, lower) {
			header[i] = lower
		}
		if column != "" && slices.Contains(header[:i], header[i]) {
			return fmt.Errorf("the header has %q twice", column)
		}
	}
	if !slices.Contains(header, "quota") && defaults.Quota == nil {
		return errors.New("the header has no quota column; it should read like account,quota with commas between the names")
	}
	return nil
}

func (s *Sheet) add(line int, header, cells []string, override admin.Override) error {
	if len(s.Overrides) == overrides.MaxEntries {
		return fmt.Errorf("the store holds at most %d overrides", overrides.MaxEntries)
	}
	if len(cells) != len(header) {
		return fmt.Errorf("the header has %d columns and this line %d; put quotes around a value with a comma", len(header), len(cells))
	}
	for i, cell := range cells {
		switch column := header[i]; {
		case cell == "":
		case column == "":
			return fmt.Errorf("column %d has no name in the header", i+1)
		case column == "quota":
			quota, err := strconv.ParseFloat(cell, 64)
			if err != nil || math.IsNaN(quota) || math.IsInf(quota, 0) {
				return fmt.Errorf("quota %q is not a number such as 5000 or 0.5", cell)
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
			override.Attributes = append(override.Attributes, admin.Attribute{Key: column, Value: cell})
		}
	}
	s.Overrides, s.lines = append(s.Overrides, override), append(s.lines, line)
	return nil
}

// Imported is the outcome of an import.
type Imported struct {
	Overrides int  `json:"overrides"`
	DryRun    bool `json:"dry_run"`
}

// Import has the server check the whole sheet, and only then sets its overrides.
func (c *Client) Import(ctx context.Context, sheet *Sheet, dryRun bool) (Imported, error) {
	// Two spellings can name one counter, so only the server's answer shows a conflict.
	first := map[string]int{}
	err := c.sendSheet(ctx, sheet, true, func(at int, change admin.Change) error {
		earlier, repeated := first[change.ID]
		if !repeated {
			first[change.ID] = at
		} else if a, b := sheet.Overrides[earlier], sheet.Overrides[at]; *a.Quota != *b.Quota || a.For != b.For {
			return fmt.Errorf("%s:%d: line %d gives the same key another override", sheet.Name, sheet.lines[at], sheet.lines[earlier])
		}
		return nil
	})
	if err != nil {
		return Imported{}, fmt.Errorf("%w (nothing was set)", err)
	}
	if dryRun {
		return Imported{len(first), true}, nil
	}
	var done int
	if err := c.sendSheet(ctx, sheet, false, func(int, admin.Change) error { done++; return nil }); err != nil {
		return Imported{}, fmt.Errorf("%w (%d of %d were set; importing again is safe)", err, done, len(sheet.Overrides))
	}
	return Imported{Overrides: len(first)}, nil
}

func (c *Client) sendSheet(ctx context.Context, sheet *Sheet, dryRun bool, each func(at int, change admin.Change) error) error {
	start := 0
	for batch := range slices.Chunk(sheet.Overrides, admin.MaxBatch) {
		changes, err := Post[admin.Changes](ctx, c, "/v1/overrides", admin.SetRequest{Overrides: batch, DryRun: dryRun})
		if problem, found := errors.AsType[*admin.Problem](err); found && problem.Item != nil {
			return fmt.Errorf("%s:%d: %w", sheet.Name, sheet.lines[start+*problem.Item], err)
		}
		for i, change := range changes.Changed {
			err = cmp.Or(err, each(start+i, change))
		}
		if err != nil {
			return err
		}
		start += len(batch)
	}
	return nil
}
