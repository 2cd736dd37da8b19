package policy

import "strings"

// Private reports whether the values of a key or an attribute must never be kept, logged or shown.
// They are the cookie and the prompt, with all that the domain makes them from, or makes from them.
func (d *Domain) Private(name string) bool {
	return d.private[name] || AlwaysPrivate(name)
}

// AlwaysPrivate reports whether a key is private in every domain.
func AlwaysPrivate(key string) bool {
	return strings.EqualFold(key, "cookie") || strings.EqualFold(key, "prompt")
}

// MakePrivate adds an attribute to the private ones.
func (d *Domain) MakePrivate(attr Attr) {
	if d.private == nil {
		d.private = map[string]bool{}
	}
	d.private[d.AttrName(attr)] = true
}

// findPrivate spreads privacy to the sources of private attributes, and from there to all that they feed.
func (d *Domain) findPrivate() {
	spread := func(step func(attr, source Attr) (from, to Attr)) {
		for changed := true; changed; {
			changed = false
			for attr, derivation := range d.attributes.derivations {
				for _, source := range derivation.Sources {
					if from, to := step(Attr(attr), source); d.Private(d.AttrName(from)) && !d.Private(d.AttrName(to)) {
						d.MakePrivate(to)
						changed = true
					}
				}
			}
		}
	}
	spread(func(attr, source Attr) (from, to Attr) { return attr, source })
	spread(func(attr, source Attr) (from, to Attr) { return source, attr })
}
