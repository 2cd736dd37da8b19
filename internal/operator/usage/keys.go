package usage

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

// What this file names and encodes is stored data. docs/storage.md describes it.

const (
	// A limit's keys are spread over listRecords records, of up to recordBytes each.
	listRecords, recordBytes = 4096, 64 << 10
	maxValueBytes            = 256
)

// Key holds the values of a counter's key, by their attributes' names.
type Key map[string]string

// keyOf adds NAME_from for an attribute that is the first of several, since a value means something else in each.
func keyOf(o *engine.Outcome, attributes *policy.Attributes) Key {
	domain, key := o.Limit.Domain, Key{}
	for part, attr := range o.Limit.By {
		name := domain.AttrName(attr)
		key[name] = readable(o.Key[part], domain.Private(name))
		if origin := attributes.Origin(attr); origin != attr {
			key[name+"_from"] = domain.AttrName(origin)
		}
	}
	return key
}

// readable copies a value. One that cannot be kept as it is ends in a hash, which keeps it apart from others.
func readable(value string, private bool) string {
	switch {
	case private:
		return fmt.Sprintf("(hidden) #%x", policy.Digest(store.ID{}, value))
	case len(value) > maxValueBytes || !utf8.ValidString(value):
		return fmt.Sprintf("%s… #%x", strings.ToValidUTF8(value[:min(len(value), maxValueBytes)], "?"), policy.Digest(store.ID{}, value))
	default:
		return strings.Clone(value)
	}
}

// String is the same for two keys only if they are equal.
func (k Key) String() string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(k)) {
		pairs = append(pairs, name+"="+strconv.Quote(k[name]))
	}
	return strings.Join(pairs, " ")
}

// record goes by the key and not by the counter, so that the counters of one key under successive rules are found together.
func (k Key) record() int {
	id := policy.Digest(store.ID{}, k.String())
	return int(binary.BigEndian.Uint16(id[:])) % listRecords
}

func recordName(limit *policy.Limit, number int) string {
	id := policy.Digest(store.ID{}, limit.Domain.Name, limit.Name)
	return fmt.Sprintf("usage:%x:%d", id[:8], number)
}

// entry names one counter, until the latest period that it was used in expires.
type entry struct {
	Counter []byte           `json:"counter"`
	Key     Key              `json:"key"`
	Expires algorithm.Millis `json:"expires"`
}

// list is one record.
type list struct {
	Entries []entry `json:"entries"`
	// Lost is the latest Expires of an entry that found no room.
	Lost algorithm.Millis `json:"lost,omitempty"`
}

func readList(record []byte) (l list, err error) {
	if len(record) > 0 {
		err = json.Unmarshal(record, &l)
	}
	return l, err
}

// withEntries adds entries to a record, drops those that have expired, and says how long it must last.
func withEntries(record []byte, entries []entry, now algorithm.Millis) ([]byte, time.Duration) {
	l, err := readList(record)
	if err != nil {
		// It is left for an export to report.
		return nil, 0
	}
	l.Entries = slices.DeleteFunc(l.Entries, func(e entry) bool { return e.Expires <= now })
	size := len(record)
	for _, added := range entries {
		switch at := slices.IndexFunc(l.Entries, func(e entry) bool { return bytes.Equal(e.Counter, added.Counter) }); {
		case at >= 0:
			l.Entries[at].Expires = max(l.Entries[at].Expires, added.Expires)
		case size < recordBytes:
			l.Entries, size = append(l.Entries, added), size+len(encode(added))
		default:
			l.Lost = max(l.Lost, added.Expires)
		}
	}
	expires := l.Lost
	for _, e := range l.Entries {
		expires = max(expires, e.Expires)
	}
	return encode(l), (expires - now).Duration()
}

func encode[T entry | list](value T) []byte {
	encoded, _ := json.Marshal(value) // neither type can fail
	return encoded
}
