package live

import (
	"encoding/hex"
	"maps"
	"sync"

	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

const maxNames = 512

// Names remembers whom the latest bans and overrides are for, since the store knows only their hashes.
// The zero value is ready for use.
type Names struct {
	mu    sync.Mutex
	names map[string]string
	// order is a ring of the keys of names, and next is the place of the oldest.
	order [maxNames]string
	next  int
}

// Add remembers the key that an ID is the hash of.
func (n *Names) Add(id store.ID, key []policy.Entry) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.names == nil {
		n.names = map[string]string{}
	}
	text := hex.EncodeToString(id[:])
	if _, known := n.names[text]; !known {
		delete(n.names, n.order[n.next])
		n.order[n.next], n.next = text, (n.next+1)%maxNames
	}
	n.names[text] = nameOf(key)
}

// CopyTo adds the names to a map, by their IDs in hexadecimal.
func (n *Names) CopyTo(names map[string]string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	maps.Copy(names, n.names)
}
