package live

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

const (
	// A text that is longer than maxText is shown by its start and its last clippedEnd bytes.
	maxText, clippedEnd = 128, 24
	// maxKeptBytes bounds the attributes of one caller. They are kept whole or not at all, since a part names someone else.
	maxKeptBytes  = 2048
	maxAttributes = 12
)

// Caller is one row of a ranking.
type Caller struct {
	ID     string `json:"id"`
	Domain string `json:"domain"`
	// Name is the attribute that names the caller, or else a limit's key, as key=value.
	Name string `json:"name"`
	// Calls is an estimate.
	Calls uint64 `json:"calls"`
	// Reason is the limit that stopped or slowed the latest call that was sampled.
	Reason string `json:"reason,omitempty"`
	// Attributes are those of that call which a look-up needs.
	Attributes []policy.Entry `json:"attributes"`
	// Incomplete is set if one was left out for being too long, or not UTF-8.
	Incomplete bool `json:"incomplete,omitempty"`
}

// Clip copies a caller's text for showing, without the middle of a long one.
func Clip(text string) string {
	if len(text) > maxText {
		return strings.ToValidUTF8(text[:maxText-clippedEnd]+"…"+text[len(text)-clippedEnd:], "")
	}
	return strings.Clone(text)
}

// Describe writes attributes as key=value.
func Describe(attributes []policy.Entry) string {
	pairs := make([]string, len(attributes))
	for i, attribute := range attributes {
		pairs[i] = attribute.Key + "=" + attribute.Value
	}
	return strings.Join(pairs, " ")
}

// nameOf is Describe with long values clipped.
func nameOf(key []policy.Entry) string {
	clipped := make([]policy.Entry, len(key))
	for i, attribute := range key {
		clipped[i] = policy.Entry{Key: Clip(attribute.Key), Value: Clip(attribute.Value)}
	}
	return Describe(clipped)
}

// Shown is an attribute as operators see it. A credential gives way to its hash, and a private value is left out.
func Shown(domain *policy.Domain, name, value string) policy.Entry {
	switch hash := domain.HashFedBy(name); {
	case hash == policy.NoAttr && !domain.Private(name):
		return policy.Entry{Key: name, Value: value}
	case !domain.Private(name) && domain.AttrName(domain.Sources(hash)[0]) == name:
		return policy.Entry{Key: domain.AttrName(hash), Value: domain.Derivation(hash).Convert(value, nil)}
	default:
		return policy.Entry{Key: name, Value: "(hidden)"}
	}
}

// KeyOf gives a counter's key with the names of its parts.
func KeyOf(match *policy.Match, call *policy.Call) []policy.Entry {
	key := make([]policy.Entry, len(match.Key))
	for i, value := range match.Key {
		key[i] = Shown(match.Limit.Domain, match.KeyName(i, call), value)
	}
	return key
}

// SubjectOf is KeyOf with the caller whom a ladder's ban on the counter is for, if the key does not name them.
func SubjectOf(match *policy.Match, call *policy.Call, attributes *policy.Attributes) []policy.Entry {
	key, domain, callers := KeyOf(match, call), match.Limit.Domain, match.Limit.Ladder.By
	if caller := attributes.Caller(domain.Callers); callers == nil && caller != policy.NoAttr && match.Limit.Ladder.Key != policy.PersonalKey {
		callers = []policy.Attr{caller}
	}
	for _, attr := range callers {
		if caller := Shown(domain, domain.AttrName(attr), attributes.Value(attr)); !slices.Contains(key, caller) {
			key = append(key, caller)
		}
	}
	return key
}

// identify names who made a call: by the domain's first attribute that tells callers apart, or else
// by the key of the limit that is the reason, or of the first that applied.
func identify(d *engine.Decision, reason string) (id store.ID, caller Caller, known bool) {
	if d.Domain == nil {
		return id, caller, false
	}
	caller = Caller{Domain: d.Domain.Name, Reason: reason, Attributes: []policy.Entry{}}
	var wanted []policy.Attr
	for _, attr := range d.Domain.Callers {
		if value, name := d.Attributes().Value(attr), d.Domain.AttrName(attr); value != "" && !d.Domain.Private(name) {
			id, caller.Name, wanted = policy.Digest(store.ID{}, d.Domain.Name, name, value), nameOf([]policy.Entry{Shown(d.Domain, name, value)}), append(wanted, attr)
			break
		}
	}
	at := slices.IndexFunc(d.Outcomes, func(o engine.Outcome) bool { return o.Limit.Name == reason && o.Verdict != engine.Allow })
	if at < 0 || caller.Name == "" && len(d.Outcomes[at].Key) == 0 {
		at = slices.IndexFunc(d.Outcomes, func(o engine.Outcome) bool { return len(o.Key) > 0 })
	}
	if at >= 0 {
		o := &d.Outcomes[at]
		if caller.Name == "" {
			id, caller.Name = o.ID, nameOf(KeyOf(o.Match, d.Call))
		}
		if o.Limit.Tree != nil {
			caller.keep(d, d.Call.Descriptors[o.Descriptor].Entries, func(string) bool { return true })
			return id, caller, true
		}
		wanted = append(wanted, o.Limit.Inputs()...)
	} else if reason != "" {
		// A list or a ban may have gone by any of the caller's attributes.
		wanted = append(wanted, d.Domain.Callers...)
	}
	for _, descriptor := range d.Call.Descriptors {
		caller.keep(d, descriptor.Entries, func(key string) bool { return d.Domain.Feeds(key, wanted...) })
	}
	return id, caller, caller.Name != ""
}

func (c *Caller) keep(d *engine.Decision, entries []policy.Entry, wanted func(key string) bool) {
	for _, entry := range entries {
		if d.Domain.Private(entry.Key) || entry.Key == policy.FingerprintKey || !wanted(entry.Key) {
			continue
		}
		if hash := d.Domain.HashFedBy(entry.Key); hash != policy.NoAttr {
			if entry = (policy.Entry{Key: d.Domain.AttrName(hash), Value: d.Attributes().Value(hash)}); entry.Value == "" || slices.Contains(c.Attributes, entry) {
				continue
			}
		}
		size := len(entry.Key) + len(entry.Value)
		for _, kept := range c.Attributes {
			size += len(kept.Key) + len(kept.Value)
		}
		if len(c.Attributes) == maxAttributes || size > maxKeptBytes || !utf8.ValidString(entry.Value) {
			c.Incomplete = true
		} else {
			c.Attributes = append(c.Attributes, policy.Entry{Key: strings.Clone(entry.Key), Value: strings.Clone(entry.Value)})
		}
	}
}
