package live

import (
	"slices"
	"strings"

	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

const (
	maxText       = 128
	maxAttributes = 8
)

// Caller is one row of a ranking.
type Caller struct {
	Domain string `json:"domain"`
	// Name is the attribute that names the caller, or else a limit's key, as key=value.
	Name string `json:"name"`
	// Calls is an estimate.
	Calls uint64 `json:"calls"`
	// Reason is the limit that stopped or slowed the latest call that was sampled.
	Reason string `json:"reason,omitempty"`
	// Attributes are those of that call which a look-up needs.
	Attributes []Attribute `json:"attributes"`
}

// Attribute is an entry of a descriptor.
type Attribute struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// Clip copies the start of a caller's text.
func Clip(text string) string {
	if len(text) > maxText {
		return text[:maxText] + "…"
	}
	return strings.Clone(text)
}

// Describe writes attributes as key=value.
func Describe(attributes []Attribute) string {
	pairs := make([]string, len(attributes))
	for i, attribute := range attributes {
		pairs[i] = attribute.Key + "=" + attribute.Value
	}
	return strings.Join(pairs, " ")
}

// KeyOf gives a counter's key with the names of its parts, clipped, and with private values left out.
func KeyOf(match *policy.Match, call *policy.Call) []Attribute {
	key := make([]Attribute, len(match.Key))
	for i, value := range match.Key {
		name := match.KeyName(i, call)
		if key[i] = (Attribute{Clip(name), "(hidden)"}); !match.Limit.Domain.Private(name) {
			key[i].Value = Clip(value)
		}
	}
	return key
}

// identify names who made a call: by the domain's first attribute that tells callers apart, or else
// by the key of the limit that gave the verdict or of the first that applied.
func identify(d *engine.Decision) (id store.ID, caller Caller, known bool) {
	if d.Domain == nil {
		return id, caller, false
	}
	caller = Caller{Domain: d.Domain.Name, Reason: d.Reason, Attributes: []Attribute{}}
	var wanted []policy.Attr
	at := slices.IndexFunc(d.Outcomes, func(o engine.Outcome) bool {
		return o.Limit.Name == d.Reason && o.Verdict == d.Verdict && len(o.Key) > 0
	})
	if at < 0 {
		at = slices.IndexFunc(d.Outcomes, func(o engine.Outcome) bool { return len(o.Key) > 0 })
	}
	var treeEntries []policy.Entry
	if at >= 0 {
		o := &d.Outcomes[at]
		id, caller.Name, wanted = o.ID, Describe(KeyOf(o.Match, d.Call)), slices.Clone(o.Limit.By)
		for _, clause := range o.Limit.When {
			wanted = append(wanted, clause.Attr)
		}
		if o.Limit.Tree != nil {
			treeEntries = d.Call.Descriptors[o.Descriptor].Entries
		}
	}
	for _, attr := range d.Domain.Callers {
		if value := d.Attributes().Value(attr); value != "" && !d.Domain.Private(d.Domain.AttrName(attr)) {
			name := d.Domain.AttrName(attr)
			id, caller.Name, wanted = policy.Digest(store.ID{}, d.Domain.Name, name, value), name+"="+Clip(value), append(wanted, attr)
			break
		}
	}

	if treeEntries != nil {
		caller.keep(d.Domain, treeEntries, func(string) bool { return true })
	} else {
		for _, descriptor := range d.Call.Descriptors {
			caller.keep(d.Domain, descriptor.Entries, func(key string) bool { return d.Domain.Feeds(key, wanted...) })
		}
	}
	return id, caller, caller.Name != ""
}

func (c *Caller) keep(domain *policy.Domain, entries []policy.Entry, wanted func(key string) bool) {
	for _, entry := range entries {
		if len(c.Attributes) < maxAttributes && !domain.Private(entry.Key) && entry.Key != policy.FingerprintKey && wanted(entry.Key) {
			c.Attributes = append(c.Attributes, Attribute{Clip(entry.Key), Clip(entry.Value)})
		}
	}
}
