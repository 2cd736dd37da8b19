package signal

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

// Part is what one signal knows of a caller. A profile is stored as a series of varints: when it was last
// cleared, and then each part in the order of the definitions. A part that an older release did not write reads as zeros.
type Part interface {
	// Merge reads a stored copy and takes it in. Copies must merge to the same result in any order, any number of times.
	Merge(stored *Numbers)
	// Append writes the part, with its unsaved changes, and says how long the store must keep it.
	// It is called for signals that the domain has off, too.
	Append(data []byte, domain *policy.Domain, now algorithm.Millis) (_ []byte, keep algorithm.Millis)
	// Saved says that the store holds what Append last wrote.
	Saved()
	// AlarmUntil says until when the part holds anything against the caller, which every replica must know at once.
	AlarmUntil(domain *policy.Domain) algorithm.Millis
	// Reset empties the part.
	Reset()
}

// Numbers is the unread rest of a stored profile.
type Numbers []byte

// Next reads a number, or zero at the end.
func Next[T ~int64](n *Numbers) T {
	number, size := binary.Varint(*n)
	*n = (*n)[max(size, 0):]
	return T(number)
}

// Append writes numbers for Next to read.
func Append[T ~int64](data []byte, numbers ...T) []byte {
	for _, number := range numbers {
		data = binary.AppendVarint(data, int64(number))
	}
	return data
}

// Profile is this replica's copy of all that is known of one caller. Its lock guards its parts.
type Profile struct {
	sync.Mutex
	owner *Profiles
	id    store.ID
	// parts holds nil for each that is empty. It and numbers lie within the profile, to spare allocations.
	parts   []Part
	inline  [3]Part
	numbers Numbers
	// clearedAt is when an operator last cleared the profile. A copy from before that counts for nothing.
	clearedAt algorithm.Millis
	// stored is the record as the store held it at readAt, which is zero if that is not known.
	stored []byte
	readAt algorithm.Millis
	// queued is set while the profile waits to be read or saved, and domain if it has changes.
	queued bool
	domain *policy.Domain
	// batch is the last read that the profile joined. The owner's lock guards it.
	batch *readBatch
}

// PartOf finds a signal's own part of a locked profile.
func PartOf[P Part](p *Profile) P {
	at := slices.IndexFunc(p.owner.kinds, func(kind partKind) bool {
		_, own := kind.empty.(P)
		return own
	})
	return p.partLocked(at).(P)
}

func (p *Profile) partLocked(at int) Part {
	if p.parts[at] == nil {
		p.parts[at] = p.owner.kinds[at].make()
	}
	return p.parts[at]
}

func (p *Profile) name() string { return recordName("caller", p.id) }

// load fills a profile that nobody else has with what is kept of it.
func (p *Profile) load(buffer []byte, now algorithm.Millis) {
	if p.parts == nil {
		p.parts = slices.Grow(p.inline[:0], len(p.owner.kinds))[:len(p.owner.kinds)]
	}
	p.resetLocked()
	p.clearedAt, p.readAt = 0, 0
	p.mergeLocked(p.owner.kept.get(p.id, buffer, now))
}

func (p *Profile) resetLocked() {
	for _, part := range p.parts {
		if part != nil {
			part.Reset()
		}
	}
}

// FreshLocked reports whether the store was asked for the profile just now.
func (p *Profile) FreshLocked(now algorithm.Millis) bool { return p.readAt > now-freshFor }

func (p *Profile) readSince(since algorithm.Millis) bool {
	p.Lock()
	defer p.Unlock()
	return p.readAt != 0 && p.readAt >= since
}

// readLocked takes in what the store holds now.
func (p *Profile) readLocked(stored []byte, now algorithm.Millis) {
	p.mergeLocked(stored, now)
	p.owner.kept.set(p.id, stored, now)
}

func (p *Profile) mergeLocked(stored []byte, readAt algorithm.Millis) {
	p.numbers = stored
	clearedAt := Next[algorithm.Millis](&p.numbers)
	// What was noted before the first read is newer than any clearing.
	if clearedAt > p.clearedAt && p.readAt != 0 {
		p.resetLocked()
	}
	if clearedAt >= p.clearedAt {
		p.clearedAt = clearedAt
		for i, kind := range p.owner.kinds {
			if rest, empty := bytes.CutPrefix(p.numbers, kind.zeros); empty || len(rest) == 0 {
				p.numbers = rest
			} else {
				p.partLocked(i).Merge(&p.numbers)
			}
		}
	}
	p.stored, p.readAt = stored, readAt
}

// swapLocked is the change that would save the profile.
func (p *Profile) swapLocked(domain *policy.Domain, now algorithm.Millis) store.Swap {
	data, ttl := Append(make([]byte, 0, max(len(p.stored)+16, 48)), p.clearedAt), algorithm.Minute
	for i, part := range p.parts {
		if part == nil {
			data = append(data, p.owner.kinds[i].zeros...)
			continue
		}
		var keep algorithm.Millis
		data, keep = part.Append(data, domain, now)
		ttl = max(ttl, keep)
	}
	return store.Swap{Name: p.name(), Old: p.stored, New: data, TTL: ttl.Duration()}
}

func (p *Profile) savedLocked(stored []byte, now algorithm.Millis) {
	for _, part := range p.parts {
		if part != nil {
			part.Saved()
		}
	}
	p.readLocked(stored, now)
}

func (p *Profile) alarmUntilLocked(domain *policy.Domain) (until algorithm.Millis) {
	for _, part := range p.parts {
		if part != nil {
			until = max(until, part.AlarmUntil(domain))
		}
	}
	return until
}
