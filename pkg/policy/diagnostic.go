package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Pos is a place in a policy file. Lines and columns count from 1.
type Pos struct {
	File         string
	Line, Column int
}

func (p Pos) String() string {
	return fmt.Sprintf("%s:%d:%d", p.File, max(p.Line, 1), max(p.Column, 1))
}

// Diagnostic is a fault in a policy, with its remedy. A warning does not stop the policy from loading.
type Diagnostic struct {
	Pos     Pos
	Message string
	Warning bool
}

func (d Diagnostic) String() string {
	if d.Warning {
		return d.Pos.String() + ": warning: " + d.Message
	}
	return d.Pos.String() + ": " + d.Message
}

// Diagnostics is every fault that was found.
type Diagnostics []Diagnostic

// Err returns the diagnostics that are not warnings as one error, or nil.
func (ds Diagnostics) Err() error {
	if faults := slices.DeleteFunc(slices.Clone(ds), func(d Diagnostic) bool { return d.Warning }); len(faults) > 0 {
		return Error(faults)
	}
	return nil
}

// Sorted puts diagnostics in file order, each once.
func (ds Diagnostics) Sorted() Diagnostics {
	slices.SortFunc(ds, func(a, b Diagnostic) int {
		return cmp.Or(cmp.Compare(a.Pos.File, b.Pos.File), a.Pos.Line-b.Pos.Line, a.Pos.Column-b.Pos.Column, cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(ds)
}

// Error is the faults that stop a policy from loading.
type Error []Diagnostic

func (e Error) Error() string {
	lines := make([]string, len(e))
	for i, d := range e {
		lines[i] = d.String()
	}
	return strings.Join(lines, "\n")
}

// Nearest finds the candidate that word is most likely a misspelling of, if there is one.
func Nearest(word string, candidates []string) (nearest string, found bool) {
	const longestWord = 64
	if len(word) > longestWord {
		return "", false
	}
	best := min(len(word)/3+1, 3) + 1
	for _, candidate := range candidates {
		if distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate)); distance < best && candidate != word {
			nearest, found, best = candidate, true, distance
		}
	}
	return nearest, found
}

// Few lists names. Of more than most, it gives one fewer and a count of the rest.
func Few(names []string, most int) string {
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most-1], ", "), len(names)-most+1)
	}
	return strings.Join(names, ", ")
}

// Choices is the remedy for a word that is not among the known ones.
func Choices(word string, known []string) string {
	if nearest, found := Nearest(word, known); found {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "use one of " + strings.Join(known, ", ")
}
