package history

import (
	"encoding/binary"
	"slices"

	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

// A subject is an attribute and its value. A call is filed under each that an operator might ask about.

// maxSubjects bounds those of one call.
const maxSubjects = 8

// subjectsOf appends the attributes that name a call's caller, and those of the key or the list that stopped it.
func subjectsOf(subjects []policy.Entry, d *engine.Decision, o *engine.Outcome) []policy.Entry {
	domain, a := d.Domain, d.Attributes()
	add := func(name, value string) {
		if len(subjects) < maxSubjects {
			subjects = appendSubject(subjects, domain, policy.Entry{Key: name, Value: value})
		}
	}
	for _, attr := range domain.Callers {
		// Whoever asks about an address is shown its ip too.
		if attr != policy.RemoteAddress || !slices.Contains(domain.Callers, policy.IP) {
			add(domain.AttrName(a.Origin(attr)), a.Value(attr))
		}
	}
	if len(subjects) == 0 {
		// A plain tree reads no attributes, and nor does a call that is oversized.
		for entry := range d.Call.Callers {
			add(entry.Key, entry.Value)
		}
	}
	switch {
	case o == nil:
		for _, clause := range d.Matcher().ListedBy {
			add(domain.AttrName(a.Origin(clause.Attr)), a.Value(clause.Attr))
		}
	case o.Limit.Tree != nil:
		for _, entry := range d.Call.Descriptors[o.Descriptor].Entries {
			add(entry.Key, entry.Value)
		}
	default:
		for part, attr := range o.Limit.By {
			add(domain.AttrName(a.Origin(attr)), o.Key[part])
		}
	}
	return subjects
}

// subjectsAsked lists what an operator gave, and what the domain derives from it. A caller's own subjects hold
// all of its stops, so the network around a caller's address is left out: it would add only other people's.
func subjectsAsked(domain *policy.Domain, call *policy.Call, a *policy.Attributes) (subjects []policy.Entry) {
	for number := range domain.AttrNames() {
		attr := policy.Attr(number)
		widens := func(caller policy.Attr) bool { return a.Value(caller) != "" && a.Root(caller) == a.Root(attr) }
		if !slices.Contains(domain.Callers, attr) && slices.ContainsFunc(domain.Callers, widens) {
			continue
		}
		for _, value := range a.Values(attr) {
			subjects = appendSubject(subjects, domain, policy.Entry{Key: domain.AttrName(a.Origin(attr)), Value: value})
		}
	}
	for _, descriptor := range call.Descriptors {
		for _, entry := range descriptor.Entries {
			subjects = appendSubject(subjects, domain, entry)
		}
	}
	return subjects
}

func appendSubject(subjects []policy.Entry, domain *policy.Domain, subject policy.Entry) []policy.Entry {
	if subject.Value == "" || policy.IsStandIn(subject.Value) || slices.Contains(subjects, subject) || domain.Private(subject.Key) {
		return subjects
	}
	return append(subjects, subject)
}

func subjectID(domain *policy.Domain, subject policy.Entry) uint64 {
	id := policy.Digest(store.ID{}, "history", domain.Name, subject.Key, subject.Value)
	return binary.LittleEndian.Uint64(id[:])
}

func isAddress(name string) bool { return name == "ip" || name == "remote_address" }

func namesCaller(domain *policy.Domain, name string) bool {
	return domain.NamesCaller(name) || isAddress(name)
}
