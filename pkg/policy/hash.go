package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
)

// HashOf is the source's SHA-256 in hexadecimal, which stands for a credential wherever a caller is stored or shown.
// It may be sent in place of the source, so that an operator can name a caller by it.
func HashOf(source Attr) Derivation {
	return Derivation{Sources: []Attr{source}, UnlessSent: true, alias: true, hash: true, Convert: func(value string, _ Geography) string {
		sum := sha256.Sum256([]byte(value))
		var text [2 * sha256.Size]byte
		hex.Encode(text[:], sum[:])
		return string(text[:])
	}}
}

// hashed gives the attribute that is this one's hash, or else this one.
func (d *Domain) hashed(attr Attr) Attr {
	if at := slices.IndexFunc(d.attributes.derivations, func(of Derivation) bool { return of.hash && of.Sources[0] == attr }); at >= 0 {
		return Attr(at)
	}
	return attr
}

// HashFedBy gives a hash that is made from the entries with a key, by any derivations, or NoAttr.
func (d *Domain) HashFedBy(key string) Attr {
	for attr := range Attr(len(d.attributes.derivations)) {
		if of := &d.attributes.derivations[attr]; of.hash && d.Feeds(key, of.Sources...) {
			return attr
		}
	}
	return NoAttr
}

// Reveals reports whether an attribute's values come from an entry with this key, with no hash in between.
func (d *Domain) Reveals(attr Attr, key string) bool {
	derivation := d.Derivation(attr)
	return d.AttrName(attr) == key || !derivation.hash && slices.ContainsFunc(derivation.Sources, func(source Attr) bool {
		return source != attr && d.Reveals(source, key)
	})
}
