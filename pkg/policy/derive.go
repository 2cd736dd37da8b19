package policy

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"go4.org/netipx"
)

// The default sizes of ip and subnet.
const (
	IPv6HostBits   = 64
	IPv4SubnetBits = 24
	IPv6SubnetBits = 56
)

// catalogue numbers a domain's attributes and says how each is derived.
type catalogue struct {
	names       []string
	byName      map[string]Attr
	derivations []Derivation
	// used is false for a plain tree, whose calls then pay nothing for attributes.
	used bool
}

// Derivation works an attribute out from the first of its sources that is present.
type Derivation struct {
	Sources []Attr
	// Convert returns "" to leave a value out.
	Convert func(value string, geography Geography) string
	// UnlessSent lets a value that was sent under the attribute's own name stand.
	UnlessSent bool
	// Networks is set for membership of a list of networks.
	Networks []netip.Prefix

	// target is set for phone numbers, e-mail addresses and paths: what a call is aimed at.
	target bool
	// alias is set if the attribute stands for the same thing as its source.
	alias bool
	// hash is set if the source is a credential, which the attribute is shown in place of.
	hash bool
}

func newCatalogue() catalogue {
	c := catalogue{byName: map[string]Attr{}}
	for _, name := range []string{"remote_address", "ip", "subnet", "asn", "country", "report", "cookie", "method", "accept", "content_type"} {
		c.intern(name)
	}
	c.used = false
	c.derivations[IP] = NetworkOf(32, IPv6HostBits)
	c.derivations[Subnet] = NetworkOf(IPv4SubnetBits, IPv6SubnetBits)
	c.derivations[ASN] = placeOf(Geography.ASN)
	c.derivations[Country] = placeOf(Geography.Country)
	return c
}

func (c *catalogue) intern(name string) Attr {
	c.used = true
	attr, known := c.byName[name]
	if !known {
		attr = Attr(len(c.names))
		c.byName[name], c.names, c.derivations = attr, append(c.names, name), append(c.derivations, Derivation{})
	}
	return attr
}

// dependsOn reports whether attr is derived, by any path, from source. Deriving from itself does not count.
func (c *catalogue) dependsOn(attr, source Attr, seen map[Attr]bool) bool {
	if seen[attr] {
		return false
	}
	seen[attr] = true
	return slices.ContainsFunc(c.derivations[attr].Sources, func(next Attr) bool {
		return next != attr && (next == source || c.dependsOn(next, source, seen))
	})
}

// AddAttr numbers an attribute, unless the domain knows it already.
func (d *Domain) AddAttr(name string) Attr { return d.attributes.intern(name) }

// Derive says how an attribute is worked out. It refuses a derivation that would make a cycle.
func (d *Domain) Derive(attr Attr, derivation Derivation) (acyclic bool) {
	d.attributes.derivations[attr] = derivation
	if acyclic = !d.attributes.dependsOn(attr, attr, map[Attr]bool{}); !acyclic {
		d.attributes.derivations[attr] = Derivation{}
	}
	return acyclic
}

// Attr finds an attribute that the domain uses.
func (d *Domain) Attr(name string) (Attr, bool) {
	attr, found := d.attributes.byName[name]
	return attr, found
}

// AttrName is the name of one of the domain's attributes.
func (d *Domain) AttrName(attr Attr) string { return d.attributes.names[attr] }

// AttrNames lists the attributes that the domain knows, each at its Attr. The caller must not change it.
func (d *Domain) AttrNames() []string { return d.attributes.names }

// Derivation says how an attribute is worked out. It has no sources if the attribute is only sent.
func (d *Domain) Derivation(attr Attr) Derivation { return d.attributes.derivations[attr] }

// Sources lists the attributes that one is derived from, if it is.
func (d *Domain) Sources(attr Attr) []Attr { return d.attributes.derivations[attr].Sources }

// Feeds reports whether an entry with this key gives an attribute its value, directly or by derivation.
func (d *Domain) Feeds(key string, attrs ...Attr) bool {
	source, known := d.Attr(key)
	return known && slices.ContainsFunc(attrs, func(attr Attr) bool {
		return attr == source || d.attributes.dependsOn(attr, source, map[Attr]bool{})
	})
}

// MayBeSent reports whether a value that is sent under the attribute's own name counts.
func (d *Domain) MayBeSent(attr Attr) bool {
	derivation := d.Derivation(attr)
	return derivation.Sources == nil || derivation.UnlessSent || slices.Contains(derivation.Sources, attr)
}

// SentKeys lists the keys of which a proxy must send one for a call to have an attribute.
func (d *Domain) SentKeys(attr Attr) (keys []string) {
	if d.Sources(attr) == nil {
		return []string{d.AttrName(attr)}
	}
	for _, source := range d.Sources(attr) {
		more := []string{d.AttrName(attr)}
		if source != attr {
			more = d.SentKeys(source)
		}
		keys = append(keys, slices.DeleteFunc(more, func(key string) bool { return slices.Contains(keys, key) })...)
	}
	return keys
}

// SentAs words the SentKeys, as in "target" or "account or api_key".
func (d *Domain) SentAs(attr Attr) string { return strings.Join(d.SentKeys(attr), " or ") }

// FirstOf takes the values of the first source that is present.
func FirstOf(sources []Attr) Derivation {
	return Derivation{Sources: sources, alias: true, Convert: func(value string, _ Geography) string { return value }}
}

// MemberOf is "true" for an address in any of the networks, and "false" for any other.
func MemberOf(source Attr, networks []netip.Prefix) Derivation {
	ranges := NetworkSet(networks).Ranges()
	return Derivation{Sources: []Attr{source}, Networks: networks, Convert: func(value string, _ Geography) string {
		network, valid := ParseNetwork(value)
		// IPSet.ContainsPrefix would go through every range.
		at, _ := slices.BinarySearchFunc(ranges, network.Addr(), func(r netipx.IPRange, addr netip.Addr) int { return r.To().Compare(addr) })
		return strconv.FormatBool(valid && at < len(ranges) && ranges[at].Contains(network.Addr()) && ranges[at].Contains(netipx.PrefixLastIP(network)))
	}}
}

// NetworkSet joins networks into sorted ranges that do not touch.
func NetworkSet(networks []netip.Prefix) *netipx.IPSet {
	var builder netipx.IPSetBuilder
	for _, network := range networks {
		builder.AddPrefix(network)
	}
	set, _ := builder.IPSet() // the error tells only of invalid networks, which are left out
	return set
}

// NetworkOf is the network of a given size that holds the remote address.
func NetworkOf(ipv4Bits, ipv6Bits int) Derivation {
	return Derivation{Sources: []Attr{RemoteAddress}, UnlessSent: true, Convert: func(value string, _ Geography) string {
		addr, valid := ParseAddr(value)
		if !valid {
			// What is not an address is still counted, under its own text.
			return value
		}
		bits := ipv6Bits
		if addr.Is4() {
			bits = ipv4Bits
		}
		switch {
		case bits < addr.BitLen():
			return netip.PrefixFrom(addr, bits).Masked().String()
		case addr.Is4() && !strings.Contains(value, ":"):
			return value
		default:
			return addr.String()
		}
	}}
}

func placeOf(lookUp func(Geography, netip.Addr) string) Derivation {
	return Derivation{Sources: []Attr{RemoteAddress}, UnlessSent: true, Convert: func(value string, geography Geography) string {
		if addr, valid := ParseAddr(value); valid && geography != nil {
			return lookUp(geography, addr)
		}
		return ""
	}}
}
