package engine

import (
	"iter"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
)

// bannedFor is what is left of an operator's ban on whoever made the call.
func (e *Engine) bannedFor(d *Decision) algorithm.Millis {
	if d.Domain == nil || e.options.Overrides == nil || d.Reason != "" {
		return 0
	}
	return e.options.Overrides.BannedFor(d)
}

// bannable reports whether a ban decides a call that has been matched. The lists come first, and a report is always charged.
func (d *Decision) bannable() bool {
	return !d.Report && d.Listing == policy.Unlisted && d.Reason == ""
}

// ValuesOf yields the call's values of an attribute, or of a key that only a tree reads.
func (d *Decision) ValuesOf(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if attr, known := d.Domain.Attr(name); known && len(d.Attributes().Values(attr)) > 0 {
			for _, value := range d.Attributes().Values(attr) {
				if !yield(value) {
					return
				}
			}
			return
		}
		d.Call.Values(name)(yield)
	}
}
