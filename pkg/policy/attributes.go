package policy

import (
	"net/netip"
	"slices"
)

// Attr is an attribute's number in its domain.
type Attr int

// The attributes that every domain knows.
const (
	NoAttr Attr = iota - 1
	RemoteAddress
	IP
	Subnet
	ASN
	Country
	Report
	// Cookie, Method, Accept and ContentType are what a challenge reads of the HTTP request.
	Cookie
	Method
	Accept
	ContentType
)

// maxValues bounds the different values of one attribute in a call.
const maxValues = 64

// Geography places addresses. Either result is empty if it is unknown.
type Geography interface {
	ASN(netip.Addr) string
	Country(netip.Addr) string
}

// Attributes is what is known of one call: the entries of all its descriptors, and whatever is
// derived from them, which is worked out when first asked for. Empty values count as absent.
type Attributes struct {
	domain    *Domain
	geography Geography
	slots     []slot
	touched   []Attr
	overflow  bool
}

type slot struct {
	values []string
	// descriptor is the first that carried the attribute, or its source.
	descriptor int
	// origin is the attribute that a first_of took its values from.
	origin           Attr
	touched, settled bool
}

// Load replaces the attributes with a call's. The geography may be nil.
func (a *Attributes) Load(domain *Domain, call *Call, geography Geography) {
	for _, attr := range a.touched {
		clear(a.slots[attr].values)
		a.slots[attr] = slot{values: a.slots[attr].values[:0]}
	}
	a.domain, a.geography, a.touched, a.overflow = domain, geography, a.touched[:0], false
	if missing := len(domain.attributes.names) - len(a.slots); missing > 0 {
		a.slots = append(a.slots, make([]slot, missing)...)
	}
	if !domain.attributes.used {
		return
	}
	for i := range call.Descriptors {
		a.addEntries(call, i, nil)
	}
}

func (a *Attributes) addEntries(call *Call, descriptor int, except []Attr) {
	for _, entry := range call.Descriptors[descriptor].Entries {
		if attr, known := a.domain.attributes.byName[entry.Key]; known && !slices.Contains(except, attr) {
			a.add(attr, entry.Value, descriptor)
		}
	}
}

func (a *Attributes) touch(attr Attr) *slot {
	s := &a.slots[attr]
	if !s.touched {
		s.touched, s.origin, a.touched = true, attr, append(a.touched, attr)
	}
	return s
}

func (a *Attributes) add(attr Attr, value string, descriptor int) {
	switch s := a.touch(attr); {
	case value == "" || slices.Contains(s.values, value):
	case len(s.values) == maxValues:
		a.overflow = true
	case len(s.values) == 0:
		s.descriptor = descriptor
		fallthrough
	default:
		s.values = append(s.values, value)
	}
}

// Values gives an attribute's values. They last until the next Load.
func (a *Attributes) Values(attr Attr) []string {
	if derivation := &a.domain.attributes.derivations[attr]; derivation.Sources != nil && !a.slots[attr].settled {
		a.derive(attr, derivation)
	}
	return a.slots[attr].values
}

// Value gives an attribute's first value, or "".
func (a *Attributes) Value(attr Attr) string {
	if values := a.Values(attr); len(values) > 0 {
		return values[0]
	}
	return ""
}

// Set gives an attribute one value in place of any that was sent. Signals use it.
func (a *Attributes) Set(attr Attr, value string) {
	s := a.touch(attr)
	s.values, s.settled = s.values[:0], true
	a.add(attr, value, 0)
}

// Origin is the attribute that a first_of took its values from, and otherwise the attribute itself.
func (a *Attributes) Origin(attr Attr) Attr {
	a.Values(attr)
	return a.touch(attr).origin
}

// Root is the attribute, as it was sent, that this one's values come from.
func (a *Attributes) Root(attr Attr) Attr {
	attr = a.Origin(attr)
	if sources := a.domain.Sources(attr); len(sources) == 1 && sources[0] != attr {
		return a.Root(sources[0])
	}
	return attr
}

// descriptorOf is the first descriptor that carries the attribute.
func (a *Attributes) descriptorOf(attr Attr) int {
	a.Values(attr)
	return a.slots[attr].descriptor
}

func (a *Attributes) derive(attr Attr, derivation *Derivation) {
	s := a.touch(attr)
	// Settling first lets an attribute be derived from what was sent under its own name.
	if s.settled = true; derivation.UnlessSent && len(s.values) > 0 {
		return
	}
	for i, source := range derivation.Sources {
		raw := a.Values(source)
		if len(raw) == 0 || len(raw) == 1 && raw[0] == Missing && i < len(derivation.Sources)-1 {
			continue
		}
		from := a.slots[source]
		// Each value is read before its place is written, so raw may be this very slot's.
		s.values = s.values[:0]
		for _, value := range raw {
			if !IsStandIn(value) {
				value = derivation.Convert(value, a.geography)
			}
			a.add(attr, value, from.descriptor)
		}
		if len(derivation.Sources) > 1 {
			s.origin = from.origin
		}
		return
	}
	s.values = s.values[:0]
}
