package policy

import (
	"cmp"
	"slices"
	"strings"
)

// Factor is a weight or a scale: a number times what each table gives.
type Factor struct {
	Number float64
	Tables []Table
}

// Table maps one attribute's values to numbers.
type Table struct {
	Attr Attr
	// Rows are in order of precedence, and leave out the default.
	Rows    []Row
	Default float64
	// Complete is set if a row gave the default.
	Complete bool
	compiled Patterns
}

// Row is one line of a table.
type Row struct {
	Pattern string
	Number  float64
}

// NewTable compiles the rows of a table. The pattern "*" gives its default.
func NewTable(attr Attr, rows []Row) Table {
	table := Table{Attr: attr, Default: 1}
	for _, row := range rows {
		if row.Pattern == "*" {
			table.Default, table.Complete = row.Number, true
		} else {
			table.Rows = append(table.Rows, row)
		}
	}
	slices.SortStableFunc(table.Rows, func(a, b Row) int { return specificity(b.Pattern) - specificity(a.Pattern) })
	for i, row := range table.Rows {
		table.compiled.add(row.Pattern, i)
	}
	return table
}

// specificity puts exact values first, then smaller networks, then globs with more text.
func specificity(pattern string) int {
	const networks, exact = 1 << 24, 1 << 25
	if network, isNetwork := ParseNetwork(pattern); isNetwork {
		return networks + network.Bits()
	}
	if stars := strings.Count(pattern, "*"); stars > 0 {
		return len(pattern) - stars
	}
	return exact
}

// Lookup gives the number for one value.
func (t *Table) Lookup(value string) float64 {
	if row, found := t.compiled.first(value); found {
		return t.Rows[row].Number
	}
	return t.Default
}

// extreme is the largest or the smallest number that any value could give.
func (t *Table) extreme(largest bool) float64 {
	chosen := t.Default
	for _, row := range t.Rows {
		if row.Number > chosen == largest {
			chosen = row.Number
		}
	}
	return chosen
}

// Largest is the factor for a call, taking the largest number where an attribute has several values.
// That is the strict reading of a weight.
func (f *Factor) Largest(a *Attributes) float64 { return f.product(a, true) }

// Smallest is the strict reading of a scale.
func (f *Factor) Smallest(a *Attributes) float64 { return f.product(a, false) }

func (f *Factor) product(a *Attributes, largest bool) float64 {
	product := f.Number
	for i := range f.Tables {
		product *= f.Tables[i].choose(a.Values(f.Tables[i].Attr), largest)
	}
	return product
}

func (t *Table) choose(values []string, largest bool) float64 {
	chosen := t.Default
	for i, value := range values {
		number := t.Lookup(value)
		if value == Unreadable {
			number = t.extreme(largest)
		}
		if i == 0 || number > chosen == largest {
			chosen = number
		}
	}
	return chosen
}

// dearest is the largest weight that a call's report could meet, if the report gives one attribute this value.
// An attribute that the call lacks may come with the report, as any row that the policy wrote.
func (f *Factor) dearest(a *Attributes, known Attr, value string) float64 {
	product := f.Number
	for i := range f.Tables {
		table := &f.Tables[i]
		switch values := a.Values(table.Attr); {
		case table.Attr == known:
			product *= table.Lookup(value)
		case len(values) > 0:
			product *= table.choose(values, true)
		case table.Complete || len(table.Rows) == 0:
			product *= table.extreme(true)
		default:
			product *= table.largestRow()
		}
	}
	return product
}

// Most is the largest that the factor can be, for any call.
func (f *Factor) Most() float64 {
	product := f.Number
	for i := range f.Tables {
		product *= f.Tables[i].extreme(true)
	}
	return product
}

// LeastPositive is the smallest that the factor can be without being zero.
func (f *Factor) LeastPositive() float64 {
	product := f.Number
	for _, table := range f.Tables {
		least := table.Default
		for _, row := range table.Rows {
			if row.Number > 0 && (row.Number < least || least == 0) {
				least = row.Number
			}
		}
		product *= least
	}
	return product
}

func (t *Table) largestRow() float64 {
	return slices.MaxFunc(t.Rows, func(a, b Row) int { return cmp.Compare(a.Number, b.Number) }).Number
}
