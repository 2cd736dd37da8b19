package engine

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

// holdToken is what a hold's text says, so that any replica can settle it. It needs no signature: the store has
// a mark or a slot only under the hash of the random member and all the amounts, which a forgery changes.
type holdToken struct {
	member algorithm.Member
	held   []heldCounter
	// local is set if a replica admitted the call without the shared store.
	local bool
}

type heldCounter struct {
	// limit is nil if the policy no longer has it.
	limit *policy.Limit
	seed  [8]byte
	id    store.ID
	cost  algorithm.Amount
	// at is when the call was admitted. charged is unset for a shadow limit that had no room.
	at      algorithm.Millis
	charged bool
	// period is the start of the period whose usage has the cost too, or zero.
	period algorithm.Millis
}

// The text is a version, the member, the flag, each counter, and a checksum.
const (
	tokenVersion = 1
	tokenHead    = 1 + len(algorithm.Member{}) + 1
	heldSize     = 8 + len(store.ID{}) + 8 + 8 + 1 + 8
)

// maxHeld bounds the counters that one call holds.
const maxHeld = 64

func seedOf(limit *policy.Limit) [8]byte {
	seed := limit.Seed()
	return [8]byte(seed[:])
}

// mark is kept for as long as the longest of the holds needs it, in the shard of the first counter.
func (t *holdToken) mark() store.Mark {
	var mark store.Mark
	var named []byte
	for _, h := range t.held {
		if named = h.appendName(named); h.limit != nil && (mark.Rule == nil || h.limit.Hold.Mark.Window.Length > mark.Rule.Window.Length) {
			mark.Rule = &h.limit.Hold.Mark
		}
	}
	mark.ID = policy.Digest(store.ID(t.member), string(named)).Beside(t.held[0].id)
	return mark
}

// appendName writes what is known of a counter before the call is decided.
func (h *heldCounter) appendName(b []byte) []byte {
	return binary.BigEndian.AppendUint64(append(append(b, h.seed[:]...), h.id[:]...), math.Float64bits(float64(h.cost)))
}

func (t *holdToken) String() string {
	b := append(append([]byte{tokenVersion}, t.member[:]...), flag(t.local))
	for _, h := range t.held {
		b = append(binary.BigEndian.AppendUint64(h.appendName(b), uint64(h.at)), flag(h.charged))
		b = binary.BigEndian.AppendUint64(b, uint64(h.period))
	}
	return base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b)))
}

func flag(set bool) byte {
	if set {
		return 1
	}
	return 0
}

// parse reads a hold's text. It reports false for any other, and for a hold whose limits are all gone.
func (t *holdToken) parse(text string, holds *policy.Holds) bool {
	t.held = t.held[:0]
	b, err := base64.RawURLEncoding.Strict().DecodeString(text)
	size := len(b) - crc32.Size
	if err != nil || size < tokenHead || (size-tokenHead)%heldSize != 0 || size > tokenHead+maxHeld*heldSize ||
		b[0] != tokenVersion || binary.BigEndian.Uint32(b[size:]) != crc32.ChecksumIEEE(b[:size]) {
		return false
	}
	t.member, t.local = algorithm.Member(b[1:]), b[tokenHead-1] == 1
	for rest := bytes.NewBuffer(b[tokenHead:size]); rest.Len() > 0; {
		h := heldCounter{seed: [8]byte(rest.Next(8)), id: store.ID(rest.Next(len(store.ID{})))}
		h.cost = algorithm.Amount(math.Float64frombits(binary.BigEndian.Uint64(rest.Next(8))))
		h.at, h.charged = algorithm.Millis(binary.BigEndian.Uint64(rest.Next(8))), rest.Next(1)[0] == 1
		h.period = algorithm.Millis(binary.BigEndian.Uint64(rest.Next(8)))
		if at := slices.IndexFunc(holds.Limits, func(limit *policy.Limit) bool { return seedOf(limit) == h.seed }); at >= 0 {
			h.limit = holds.Limits[at]
		}
		t.held = append(t.held, h)
	}
	return slices.ContainsFunc(t.held, func(h heldCounter) bool { return h.limit != nil })
}
