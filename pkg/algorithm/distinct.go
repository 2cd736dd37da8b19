package algorithm

import (
	"bytes"
	"math"
	"slices"
)

// Member is the hash of one value in a distinct count.
type Member [16]byte

// A distinct count's state is entries of an expiry and a member, soonest to expire first.
const distinctEntrySize = wordSize + len(Member{})

// maxSightings bounds the count of a member's admissions, which lets one be taken back without
// losing the others. The count less one is kept in the expiry's fraction, in 1/1024ths.
const maxSightings = 1024

// MaxDistinct bounds a distinct count's limit, because its state is read and written whole.
const MaxDistinct = 10_000

func (c *Counter) openDistinct(state []byte) {
	for len(state) > 0 && word[Millis](state, 0) <= c.now {
		state = state[distinctEntrySize:]
	}
	c.setMembers(state)
}

func (c *Counter) setMembers(entries []byte) {
	c.entries, c.used = entries, Amount(len(entries)/distinctEntrySize)*One
}

// find returns the offset of a member's entry, or -1.
func (c *Counter) find(member Member) int {
	for from := wordSize; from < len(c.entries); from++ {
		found := bytes.Index(c.entries[from:], member[:])
		if found < 0 {
			break
		}
		if from += found; from%distinctEntrySize == wordSize {
			return from - wordSize
		}
	}
	return -1
}

// Has reports whether the member is counted already.
func (c *Counter) Has(member Member) bool { return c.find(member) >= 0 }

// AdjustMember counts sightings of a member at a time, or takes them back if they are negative.
// While any are left, the member is counted as seen now.
func (c *Counter) AdjustMember(member Member, sightings int, at Millis) {
	expiry, outdated := c.end, at < c.start
	if c.rule.Kind == SlidingDistinct {
		expiry, outdated = c.now+c.rule.Window.Length, at+c.rule.Window.Length <= c.now
	}
	if outdated {
		return
	}
	before := c.Remove(member)
	if before == maxSightings {
		sightings = 0
	}
	if sightings = min(before+sightings, maxSightings); sightings > 0 && c.used < MaxDistinct*One {
		c.setMembers(append(appendWord(c.entries, Amount(expiry)+Amount(sightings-1)/maxSightings), member[:]...))
		c.changed = true
	}
}

// Remove stops counting a member, and returns its sightings.
func (c *Counter) Remove(member Member) int {
	at := c.find(member)
	if at < 0 {
		return 0
	}
	_, fraction := math.Modf(float64(word[Amount](c.entries[at:], 0)))
	c.setMembers(slices.Delete(c.entries, at, at+distinctEntrySize))
	c.changed = true
	return 1 + int(fraction*maxSightings)
}

func (c *Counter) waitDistinct(room Amount) Millis {
	mustLeave := int(ceil((c.used - room) / One))
	return word[Millis](c.entries[(mustLeave-1)*distinctEntrySize:], 0) - c.now
}
