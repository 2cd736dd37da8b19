package compile

import (
	"cmp"
	"strings"

	"github.com/nyaruka/phonenumbers"
	"go.yaml.in/yaml/v4"

	"github.com/weir-rls/weir/pkg/policy"
)

const maxDefinitions = 256

func (c *compiler) compileAttributes(n *yaml.Node) {
	entries := c.pairs(n, "attributes", false)
	if len(entries) > maxDefinitions {
		c.errorf(n, "more than %d attributes; define fewer", maxDefinitions)
		return
	}
	for _, entry := range entries {
		attr := c.attr(entry.key, "attributes")
		if !c.domain.Derive(attr, c.derivation(cmp.Or(entry.value, entry.key), attr)) {
			c.errorf(entry.key, "%s is derived, through another attribute, from itself; give one of them a new name", entry.key.Value)
		}
	}
}

func (c *compiler) derivation(n *yaml.Node, attr policy.Attr) policy.Derivation {
	if attr == policy.IP || attr == policy.Subnet {
		f := c.fields(n, c.domain.AttrName(attr), "ipv4", "ipv6")
		ipv4, ipv6 := policy.IPv4SubnetBits, policy.IPv6SubnetBits
		if attr == policy.IP {
			ipv4, ipv6 = 32, policy.IPv6HostBits
		}
		return policy.NetworkOf(c.integer(f.get("ipv4"), "ipv4", 0, 32, ipv4), c.integer(f.get("ipv6"), "ipv6", 0, 128, ipv6))
	}

	f := c.fields(n, "an attribute", "first_of", "phone", "region", "range", "email", "path", "lowercase", "sha256", "networks", "of")
	var found []policy.Derivation
	region := c.region(f.get("region"))
	for field, derive := range map[string]func(policy.Attr) policy.Derivation{
		"phone": func(source policy.Attr) policy.Derivation { return policy.PhoneOf(source, region) },
		"range": policy.RangeOf, "email": policy.EmailOf, "path": policy.PathOf, "lowercase": policy.LowercaseOf, "sha256": policy.HashOf,
	} {
		if source := f.get(field); source != nil {
			found = append(found, derive(c.attr(source, field)))
		}
	}
	if sources := c.attrs(f.get("first_of"), "first_of"); len(sources) > 0 {
		found = append(found, policy.FirstOf(sources))
	}
	if source := f.get("sha256"); source != nil && source.Value == c.domain.AttrName(attr) {
		c.errorf(source, "a hash needs a name of its own, as in key_hash: {sha256: %s}", source.Value)
	}
	if f.get("networks") != nil {
		found = append(found, c.membership(f))
	}

	for _, option := range [][2]string{{"region", "phone"}, {"of", "networks"}} {
		if f.key(option[0]) != nil && f.key(option[1]) == nil {
			c.errorf(f.key(option[0]), "%s goes with %s; remove it", option[0], option[1])
		}
	}
	if len(found) == 1 {
		return found[0]
	}
	if n.Kind == yaml.MappingNode {
		c.errorf(n, "an attribute needs exactly one of first_of, phone, range, email, path, lowercase, sha256 and networks")
	}
	return policy.Derivation{}
}

func (c *compiler) region(n *yaml.Node) string {
	region := strings.ToUpper(c.text(n, "region"))
	if n != nil && phonenumbers.GetCountryCodeForRegion(region) == 0 {
		c.errorf(n, "unknown region %q; use a two-letter country code such as US or GB", n.Value)
	}
	return region
}

func (c *compiler) membership(f fields) policy.Derivation {
	networks := c.networks(c.oneOrMany(f.get("networks")))
	source := policy.RemoteAddress
	if of := f.get("of"); of != nil {
		source = c.attr(of, "of")
	}
	return policy.MemberOf(source, networks)
}
