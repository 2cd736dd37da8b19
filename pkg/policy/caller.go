package policy

import "slices"

// DefaultCallers names the attributes that identify a caller where a policy has no callers:. A device
// comes last because callers choose it, and a botnet could share one.
func DefaultCallers() []string {
	return []string{"account", "account_id", "user", "user_id", "api_key", "client_id", "ip", "remote_address", "device", "device_id"}
}

// LastingCallers names those of the DefaultCallers that a signal keeps a history for, unless it is told
// others: the two that a caller cannot change at will to shed that history.
func LastingCallers() []string { return []string{"account", "ip"} }

// SampledCallers is LastingCallers with the address widened to its subnet. A sample that takes all the
// calls of such callers can be replayed against limits on subnets too.
func SampledCallers() []string { return []string{"account", "subnet", "remote_address"} }

// findCallers fills in the default callers that the domain knows, or all of them if a ladder needs them.
func (d *Domain) findCallers(all bool) {
	if d.Callers != nil {
		return
	}
	for _, name := range DefaultCallers() {
		if all {
			d.AddAttr(name)
		}
		// A user that the policy derives from a login's target is the victim, whatever its name.
		if attr, known := d.Attr(name); known && !d.attributes.derivations[attr].target && !d.Feeds("target", attr) {
			d.Callers = append(d.Callers, d.hashed(attr))
		}
	}
}

// Caller is the attribute that names the caller: the first of the candidates that is present, or NoAttr.
func (a *Attributes) Caller(candidates []Attr) Attr {
	for _, attr := range candidates {
		if a.Value(attr) != "" {
			return attr
		}
	}
	return NoAttr
}

// Callers yields the entries that name the caller where no attribute does, as in a plain tree, which reads none. The best comes first.
func (c *Call) Callers(yield func(Entry) bool) {
	for _, key := range DefaultCallers() {
		for value := range c.Values(key) {
			if value != "" && !yield(Entry{key, value}) {
				return
			}
		}
	}
}

// NamesCaller reports whether an attribute of this name, or a key that only a tree reads, tells callers apart.
func (d *Domain) NamesCaller(name string) bool {
	if attr, known := d.Attr(name); known {
		return d.isCaller(attr)
	}
	return slices.Contains(DefaultCallers(), name)
}

func (d *Domain) isCaller(attr Attr) bool {
	return slices.Contains(d.Callers, attr) || slices.Contains(d.Callers, d.hashed(attr))
}

// IsCommon reports whether an attribute of this name is taken to be shared by everyone, or to name a victim.
func IsCommon(name string) bool {
	return slices.Contains([]string{
		"action", "path", "PATH", ":path", "url", "uri", "route", "endpoint", "operation", "service", "host", "method", "model", "message_type",
		"target", "to", "recipient", "destination", "phone", "number", "to_number", "phone_number", "msisdn", "mobile", "email", "email_address",
		"generic_key", "header_match", "query_match", "source_cluster", "destination_cluster",
	}, name)
}

// KeyKind says whose a limit's key is. It keeps a ban or a pass from reaching more than one caller.
type KeyKind uint8

const (
	// PersonalKey holds an attribute of callers:.
	PersonalKey KeyKind = iota
	// GroupKey may be used by several callers, as a subnet or a tenant is.
	GroupKey
	// CommonKey is everyone's, or a victim's: an action, a path, a phone number.
	CommonKey
)

// keyKind classes the attributes whose values vary within a limit.
func (d *Domain) keyKind(varying []Attr) KeyKind {
	kind := CommonKey
	for _, attr := range varying {
		kind = min(kind, d.attrKind(attr))
	}
	return kind
}

func (d *Domain) attrKind(attr Attr) KeyKind {
	derivation := &d.attributes.derivations[attr]
	switch {
	case d.isCaller(attr):
		return PersonalKey
	case derivation.target || IsCommon(d.AttrName(attr)):
		return CommonKey
	case derivation.alias && !slices.Contains(derivation.Sources, attr):
		kind := PersonalKey
		for _, source := range derivation.Sources {
			kind = max(kind, d.attrKind(source))
		}
		return kind
	default:
		return GroupKey
	}
}

// Personal reports whether a call's counter of the limit is one caller's. A first_of may be so for one call and not another.
func (l *Limit) Personal(a *Attributes) bool {
	if l.Tree == nil {
		return l.Domain.keyKind(l.By) == PersonalKey || slices.ContainsFunc(l.By, func(attr Attr) bool { return l.Domain.isCaller(a.Origin(attr)) })
	}
	return l.Tree.Node != nil && slices.ContainsFunc(l.Tree.Node.Lineage(), func(n *Node) bool { return !n.ShareThreshold && l.Domain.NamesCaller(n.Key) })
}

// varyingAttrs lists the attributes that tell one of the limit's counters from another, or that name a caller.
func (l *Limit) varyingAttrs() []Attr {
	if l.Tree == nil {
		return l.By
	}
	var attrs []Attr
	for _, node := range l.Tree.Node.Lineage() {
		attr := l.Domain.AddAttr(node.Key)
		if !node.ShareThreshold && (node.Value == "" || node.Wildcard() || slices.Contains(l.Domain.Callers, attr)) {
			attrs = append(attrs, attr)
		}
	}
	return attrs
}
