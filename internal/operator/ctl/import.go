package ctl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-rls/weir/internal/operator/admin"
	"github.com/weir-rls/weir/internal/table"
	"github.com/weir-rls/weir/pkg/policy"
)

// Imported is the outcome of an import.
type Imported struct {
	// Overrides counts the counters, which two rows may share.
	Overrides int           `json:"overrides"`
	DryRun    bool          `json:"dry_run"`
	Rows      []ImportedRow `json:"rows"`
}

// ImportedRow is what one line of a sheet sets.
type ImportedRow struct {
	Line int `json:"line"`
	admin.Change
}

// Import has the server check the whole sheet, and only then sets its overrides.
func (c *Client) Import(ctx context.Context, sheet *Sheet, dryRun bool) (Imported, error) {
	imported, err := c.checkSheet(ctx, sheet)
	if err != nil {
		return Imported{}, fmt.Errorf("%w (nothing was set)", err)
	}
	if imported.DryRun = dryRun; dryRun {
		return imported, nil
	}
	var done int
	err = c.sendSheet(ctx, sheet, false, func(at int, change admin.Change) error {
		imported.Rows[at].Change, done = change, done+1
		return nil
	})
	if err != nil {
		return Imported{}, fmt.Errorf("%w (%d of %d were set; importing again is safe)", err, done, len(sheet.Overrides))
	}
	return imported, nil
}

func (c *Client) checkSheet(ctx context.Context, sheet *Sheet) (imported Imported, err error) {
	current, err := Get[admin.Policy](ctx, c, "/v1/policy")
	if err != nil {
		return imported, err
	}
	unknown := sheet.respell(current)
	// Two spellings can name one counter, so only the server's answer shows a conflict.
	first := map[string]int{}
	err = c.sendSheet(ctx, sheet, true, func(at int, change admin.Change) error {
		imported.Rows = append(imported.Rows, ImportedRow{sheet.lines[at], change})
		earlier, repeated := first[change.ID]
		if !repeated {
			first[change.ID] = at
		} else if a, b := sheet.Overrides[earlier], sheet.Overrides[at]; *a.Quota != *b.Quota || a.For != b.For {
			return fmt.Errorf("%s:%d: line %d gives the same key another override", sheet.Name, sheet.lines[at], sheet.lines[earlier])
		}
		return nil
	})
	if _, refused := errors.AsType[*admin.Problem](err); refused && len(unknown) > 0 {
		return imported, fmt.Errorf("%w; no key has the column %q", err, unknown[0])
	}
	for _, column := range sheet.attributes {
		if err == nil {
			err = c.checkColumn(ctx, sheet, column, imported.Rows)
		}
	}
	imported.Overrides = len(first)
	return imported, err
}

// respell gives each attribute's column the policy's spelling, so that Account finds account. It returns those
// that no key names, though a key may be derived from one.
func (s *Sheet) respell(current admin.Policy) (unknown []string) {
	known := append(policy.DefaultCallers(), "target")
	for _, limit := range current.Limits {
		for _, entry := range limit.Key {
			name, _, _ := strings.Cut(entry, "=")
			known = append(known, name)
		}
	}
	for i, heading := range s.attributes {
		if s.attributes[i] = table.Respell(heading, known); !slices.Contains(known, s.attributes[i]) {
			unknown = append(unknown, heading)
		}
		for _, override := range s.Overrides {
			if at := columnIn(override, heading); at >= 0 {
				override.Attributes[at].Key = s.attributes[i]
			}
		}
	}
	return unknown
}

func columnIn(override admin.Override, column string) int {
	return slices.IndexFunc(override.Attributes, func(a admin.Attribute) bool { return a.Key == column })
}

// checkColumn fails if a column has values and the sheet names the same counters without them. Such a
// column, expires for one, would otherwise be ignored.
func (c *Client) checkColumn(ctx context.Context, sheet *Sheet, column string, rows []ImportedRow) error {
	without, ids := &Sheet{}, []string{}
	for i, override := range sheet.Overrides {
		if at := columnIn(override, column); at >= 0 {
			override.Attributes = slices.Delete(slices.Clone(override.Attributes), at, at+1)
			without.Overrides, without.lines, ids = append(without.Overrides, override), append(without.lines, sheet.lines[i]), append(ids, rows[i].ID)
		}
	}
	errNeeded := errors.New("the column is needed")
	err := c.sendSheet(ctx, without, true, func(at int, change admin.Change) error {
		if change.ID != ids[at] {
			return errNeeded
		}
		return nil
	})
	if problem, refused := errors.AsType[*admin.Problem](err); len(ids) == 0 || errors.Is(err, errNeeded) || refused && problem.Item != nil {
		return nil
	}
	return cmp.Or(err, fmt.Errorf("%s:%d: the column %q is no part of a key; remove it, or call it one of quota, for, note, limit and domain", sheet.Name, sheet.headerLine, column))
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

// ImportedText shows each row, so that one that was not meant is seen, and then counts them.
func ImportedText(imported Imported) string {
	rows, sum, note := columns{{"LINE", "LIMIT", "KEY", "QUOTA", "EXPIRES", "NOTE"}}, 0.0, ""
	for i, row := range imported.Rows {
		rows.add(fmt.Sprint(row.Line), row.Limit, row.Key.String(), quota(row.Entry), instant(row.Expires), row.Note)
		if i > 1 && i == len(imported.Rows)-1 && *row.Quota == sum && sum > 0 {
			note = fmt.Sprintf("The quota on line %d is the sum of those above it. A row of totals counts as one more key, so leave it out.\n", row.Line)
		}
		sum += *row.Quota
	}
	what := "Overrides set"
	if imported.DryRun {
		what = "Overrides that would be set"
	}
	return fmt.Sprintf("%s\n%s%s: %d\n", rows, note, what, imported.Overrides)
}
