package admin

import (
	"slices"
	"strings"

	"github.com/weir-rls/weir/pkg/policy"
)

// readAttributes refuses attributes that would be ignored, since the answer would then be about someone else.
func readAttributes(domain *policy.Domain, given Attributes) (Attributes, error) {
	if len(given) > maxAttributes {
		return nil, invalidf("give at most %d attributes", maxAttributes)
	}
	given = slices.Clone(given)
	for i, attribute := range given {
		attr, known := domain.Attr(attribute.Key)
		switch _, isAddress := policy.ParseAddr(attribute.Value); {
		case !known && !slices.Contains(sentKeys(domain), attribute.Key):
			return nil, invalidf("domain %s has no attribute %q; %s", domain.Name, attribute.Key, policy.Choices(attribute.Key, sentKeys(domain)))
		case !known || len(domain.Limits) == 0:
		case attribute.Value == "":
			return nil, invalidf("give %s a value, or leave it out", attribute.Key)
		case !domain.MayBeSent(attr):
			return nil, invalidf("%s is worked out from %s, so give that", attribute.Key, domain.SentAs(attr))
		case attr == policy.IP && isAddress && domain.Request != nil:
			// This domain's proxies never send ip, and the address gives the subnet too.
			given[i].Key = domain.AttrName(policy.RemoteAddress)
		default:
			if err := checkNetwork(domain, attr, attribute.Value); err != nil {
				return nil, err
			}
		}
	}
	return given, nil
}

// checkNetwork refuses a network that is not of the attribute's size, and so is no call's.
func checkNetwork(domain *policy.Domain, attr policy.Attr, value string) error {
	network, valid := policy.ParseNetwork(value)
	if !valid || attr > policy.Subnet || !strings.Contains(value, "/") && (attr != policy.Subnet || domain.Request == nil) {
		return nil
	}
	name, own := domain.AttrName(attr), network.Addr().String()
	if derivation := domain.Derivation(attr); derivation.Convert != nil {
		own = derivation.Convert(own, nil)
	}
	if own == value {
		return nil
	}
	subnet := domain.Derivation(policy.Subnet).Convert(network.Addr().String(), nil)
	return invalidf("no call has %s=%s; give remote_address=%s or subnet=%s, or put the network on the policy's deny: or allow: list", name, value, network.Addr(), subnet)
}

// sentKeys lists, in order, the keys that tell something about a caller in a domain.
func sentKeys(domain *policy.Domain) []string {
	keys := domain.TreeKeys()
	for number, name := range domain.AttrNames() {
		if attr := policy.Attr(number); domain.MayBeSent(attr) && (attr < policy.Report || attr > policy.ContentType) && !domain.Private(name) {
			keys = append(keys, name)
		}
	}
	if domain.Request != nil {
		keys = append(keys, policy.ActionKey)
		for _, source := range domain.Proxy().AllSources() {
			keys = append(keys, source.Attribute)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (a Attributes) has(key string) bool {
	return slices.ContainsFunc(a, func(attribute Attribute) bool { return attribute.Key == key })
}
