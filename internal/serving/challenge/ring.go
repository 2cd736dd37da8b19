package challenge

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"hash"
	"iter"
	"slices"
	"sync"
	"time"
)

// maxKeys bounds a ring. The oldest keys go first.
const maxKeys = 8

// key is a secret and its place in time. Its stored fields never change.
type key struct {
	Secret string `json:"secret"`
	// From is when the key starts to sign, in Unix milliseconds.
	From int64 `json:"from"`
	// Retires is when all older keys stop being accepted. It is kept with the newer key, so that a
	// replica which missed a rotation cannot bring a retired one back.
	Retires int64 `json:"retires"`

	macs sync.Pool
}

func newKey(from time.Time, grace time.Duration) *key {
	return &key{Secret: rand.Text(), From: from.UnixMilli(), Retires: from.Add(grace).UnixMilli()}
}

// mac is an HMAC with a buffer, so that signing allocates nothing.
type mac struct {
	hash.Hash
	buffer []byte
}

func (k *key) sign(parts ...string) [sha256.Size]byte {
	m, pooled := k.macs.Get().(*mac)
	if !pooled {
		m = &mac{Hash: hmac.New(sha256.New, []byte(k.Secret))}
	}
	defer k.macs.Put(m)
	m.buffer = m.buffer[:0]
	for _, part := range parts {
		m.buffer = append(m.buffer, part...)
	}
	m.Reset()
	m.Write(m.buffer)
	m.buffer = m.Sum(m.buffer[:0])
	return [sha256.Size]byte(m.buffer)
}

// ring is a set of keys, the newest first. Replicas agree by taking the union of theirs, in any order.
type ring []*key

// accepted yields the keys that are not retired.
func (r ring) accepted(now time.Time) iter.Seq[*key] {
	return func(yield func(*key) bool) {
		for _, k := range r {
			if !yield(k) || k.Retires <= now.UnixMilli() {
				return
			}
		}
	}
}

// signer is the newest key whose time has come, or else the one whose time comes first. An empty ring has none.
func (r ring) signer(now time.Time) (signer *key) {
	for signer = range r.accepted(now) {
		if signer.From <= now.UnixMilli() {
			break
		}
	}
	return signer
}

func (r ring) union(other ring, now time.Time) ring {
	all := slices.Concat(r, other)
	slices.SortStableFunc(all, func(a, b *key) int { return cmp.Or(cmp.Compare(b.From, a.From), cmp.Compare(a.Secret, b.Secret)) })
	all = slices.CompactFunc(all, func(a, b *key) bool { return a.Secret == b.Secret })
	return slices.Collect(all[:min(len(all), maxKeys)].accepted(now))
}

// decodeRing reads a damaged record as an empty one, which is then replaced.
func decodeRing(record []byte) (r ring) {
	if json.Unmarshal(record, &r) != nil {
		return nil
	}
	return slices.DeleteFunc(r, func(k *key) bool { return k == nil || k.Secret == "" })
}
