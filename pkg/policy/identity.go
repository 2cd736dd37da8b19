package policy

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

// What is hashed here names stored counters, bans and overrides. docs/storage.md describes it.

// Digest hashes a seed and texts to an ID. Each text is preceded by its length, so no two lists run together.
func Digest(seed store.ID, texts ...string) store.ID {
	var buffer [192]byte
	message := append(buffer[:0], seed[:]...)
	for _, text := range texts {
		message = append(binary.AppendUvarint(message, uint64(len(text))), text...)
	}
	sum := sha256.Sum256(message)
	return store.ID(sum[:])
}

// seedOf hashes a domain, a rule's algorithm and window, and whatever else names the rule.
func seedOf(domain *Domain, rule algorithm.Rule, names ...string) store.ID {
	zone := ""
	if rule.Window.Period != "" {
		zone = rule.Window.Zone.String()
	}
	return Digest(store.ID{}, slices.Concat([]string{domain.Name, string(rule.Kind), rule.Window.String(), zone}, names)...)
}

// setSeed names a tree rule by its place, and an entry of limits: by its name and key. The order of by: makes no difference.
func (l *Limit) setSeed() {
	if l.Tree != nil {
		names := []string{"tree"}
		for _, node := range l.Tree.Node.Lineage() {
			names = append(names, node.Key, node.Value)
		}
		l.seed = seedOf(l.Domain, l.Rule, names...)
		return
	}
	names := []string{"limit", l.Name, ""}
	if l.Distinct != NoAttr {
		names[2] = l.Domain.AttrName(l.Distinct)
	}
	by := l.KeyNames()
	for _, name := range slices.Sorted(slices.Values(by)) {
		names, l.keyOrder = append(names, name), append(l.keyOrder, slices.Index(by, name))
	}
	l.seed = seedOf(l.Domain, l.Rule, names...)
}

// keyID names the counter for one value of each of the limit's by: attributes.
func (l *Limit) keyID(values []string, a *Attributes) store.ID {
	var buffer [8]string
	texts := buffer[:0]
	for _, at := range l.keyOrder {
		// A first_of is told apart by its origin, so that a device cannot pose as an account.
		origin := ""
		if from := a.Origin(l.By[at]); from != l.By[at] {
			origin = l.Domain.AttrName(from)
		}
		texts = append(texts, origin, values[at])
	}
	return Digest(l.seed, texts...)
}

// Seed is the same for two limits if and only if they share their counters.
func (l *Limit) Seed() store.ID { return l.seed }
