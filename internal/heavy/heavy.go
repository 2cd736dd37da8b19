// Package heavy finds the most frequent keys of a stream in bounded memory, by the method of Misra and Gries.
package heavy

import (
	"maps"
	"slices"
)

// Sketch holds a value for each key that it follows. The zero value is empty and needs only its Size.
type Sketch[K comparable, V any] struct {
	// Size bounds the keys.
	Size int
	// Inexact is set once a key has been dropped. A value covers only what was added since its key last came in.
	Inexact bool
	entries map[K]*entry[V]
}

type entry[V any] struct {
	value  V
	weight uint64
}

// Add counts a key, and gives its value for the caller to update. The value of a new key is zero.
func (s *Sketch[K, V]) Add(key K, weight uint64) (value *V, isNew bool) {
	e := s.entries[key]
	if isNew = e == nil; isNew {
		if s.entries == nil {
			s.entries = map[K]*entry[V]{}
		} else if len(s.entries) >= s.Size {
			s.halve()
		}
		e = new(entry[V])
		s.entries[key] = e
	}
	e.weight += weight
	return &e.value, isNew
}

// halve takes the median weight off every key, and drops those that have none left.
func (s *Sketch[K, V]) halve() {
	weights := make([]uint64, 0, len(s.entries))
	for _, e := range s.entries {
		weights = append(weights, e.weight)
	}
	slices.Sort(weights)
	median := weights[len(weights)/2]
	maps.DeleteFunc(s.entries, func(_ K, e *entry[V]) bool {
		e.weight -= min(e.weight, median)
		return e.weight == 0
	})
	s.Inexact = true
}

// All yields the keys and their values, in no particular order.
func (s *Sketch[K, V]) All(yield func(K, *V) bool) {
	for key, e := range s.entries {
		if !yield(key, &e.value) {
			return
		}
	}
}
