// Package perlimit keeps a value for each limit of a policy, and carries the values over a reload.
package perlimit

import "github.com/weir-rls/weir/pkg/policy"

// Table holds the values for one policy. Limits with the same key share one. It does not change once
// it is in use, and a nil table is empty.
type Table[K comparable, T any] struct {
	// ByKey must not be changed.
	ByKey map[K]*T
	// limits and values are parallel, and spare the deciding path a map.
	limits []*policy.Limit
	values []*T
}

// Next returns the table for another policy, and for some extra keys. It shares the values of the keys
// that stay, so a call that is decided during the reload loses nothing.
func (t *Table[K, T]) Next(p *policy.Policy, keyOf func(*policy.Limit) K, extra ...K) *Table[K, T] {
	next := &Table[K, T]{ByKey: make(map[K]*T, len(p.Limits)), limits: p.Limits, values: make([]*T, len(p.Limits))}
	keep := func(key K) *T {
		if t != nil && t.ByKey[key] != nil {
			next.ByKey[key] = t.ByKey[key]
		} else if next.ByKey[key] == nil {
			next.ByKey[key] = new(T)
		}
		return next.ByKey[key]
	}
	for i, limit := range p.Limits {
		next.values[i] = keep(keyOf(limit))
	}
	for _, key := range extra {
		keep(key)
	}
	return next
}

// Of gives a limit's value. It is nil for a limit that came with a request, or that is another policy's.
func (t *Table[K, T]) Of(limit *policy.Limit) *T {
	if t != nil && uint(limit.Index) < uint(len(t.limits)) && t.limits[limit.Index] == limit {
		return t.values[limit.Index]
	}
	return nil
}

// All yields the limits and their values, in the policy's order.
func (t *Table[K, T]) All(yield func(*policy.Limit, *T) bool) {
	for i := 0; t != nil && i < len(t.limits); i++ {
		if !yield(t.limits[i], t.values[i]) {
			return
		}
	}
}
