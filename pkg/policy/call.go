package policy

import (
	"iter"
	"strings"

	"github.com/weir-rls/weir/pkg/algorithm"
)

// The bounds of a call. One that is past them is refused, since an error would let it through Envoy.
const (
	MaxDescriptors = 256
	MaxEntries     = 2048
)

// Call is a question from a proxy. Its strings may hold any bytes.
type Call struct {
	Domain      string
	Descriptors []Descriptor
	// Hits is the request's hits_addend, where 0 means 1.
	Hits uint64
	// Oversized is set by a reader that stopped at the bounds.
	Oversized bool
}

// Descriptor is an ordered list of entries.
type Descriptor struct {
	Entries []Entry
	// Hits replaces the call's if HasHits is set. Then 0 only checks.
	Hits    uint64
	HasHits bool
	Refund  bool
	// Inline replaces the tree's rule if its window is set.
	Inline InlineLimit
}

// Entry is one attribute as it was sent.
type Entry struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// InlineLimit is a limit that comes with the request, which Envoy calls a limit override.
type InlineLimit struct {
	Limit  uint32
	Window algorithm.Window
}

// TooLarge reports whether the call is past the bounds.
func (c *Call) TooLarge() bool {
	entries := 0
	for i := range c.Descriptors {
		entries += len(c.Descriptors[i].Entries)
	}
	return c.Oversized || len(c.Descriptors) > MaxDescriptors || entries > MaxEntries
}

// Values yields the values that were sent under a key, in any descriptor.
func (c *Call) Values(key string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range c.Descriptors {
			for _, entry := range c.Descriptors[i].Entries {
				if entry.Key == key && !yield(entry.Value) {
					return
				}
			}
		}
	}
}

// Value gives the first value under a key that is not empty, or "".
func (c *Call) Value(key string) string {
	for value := range c.Values(key) {
		if value != "" {
			return value
		}
	}
	return ""
}

// HitsOf gives a descriptor's hits, and whether they were stated and not merely the default.
func (c *Call) HitsOf(descriptor int) (hits uint64, explicit bool) {
	if d := &c.Descriptors[descriptor]; d.HasHits {
		return d.Hits, true
	}
	return max(c.Hits, 1), c.Hits > 1
}

// NewInlineLimit reads the limit that a descriptor carries. One with no known unit is none.
func NewInlineLimit(limit uint32, unit string, multiplier uint32) InlineLimit {
	window, known := UnitWindow(strings.ToLower(unit))
	if !known {
		return InlineLimit{}
	}
	if multiplier > 1 {
		window = algorithm.Window{Length: min(algorithm.Millis(multiplier), algorithm.MaxWindow/window.Length) * window.Length}
	}
	return InlineLimit{Limit: limit, Window: window}
}
