package signals

import (
	"encoding/binary"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
)

// profile is all that is known of one caller. It has a fixed size, and copies can be merged in any
// order, any number of times, with the same result.
type profile struct {
	// clearedAt is when an operator last cleared it. A copy from before that counts for nothing.
	clearedAt millis
	conduct
	noiseUntil, probingUntil millis
	rhythm
}

func (p *profile) merge(other *profile) {
	switch {
	case other.clearedAt > p.clearedAt:
		*p = *other
	case other.clearedAt == p.clearedAt:
		p.conduct.merge(&other.conduct)
		p.noiseUntil, p.probingUntil = max(p.noiseUntil, other.noiseUntil), max(p.probingUntil, other.probingUntil)
		p.rhythm.merge(&other.rhythm)
	}
}

// lasts is how long the store must keep the profile.
func (p *profile) lasts(settings *policy.Signals, now millis) millis {
	lasts := max(algorithm.Minute, p.noiseUntil-now, p.probingUntil-now, p.machineUntil-now)
	if settings.Cadence != nil {
		lasts = max(lasts, slowestBeat)
	}
	if settings.Reputation != nil {
		lasts = max(lasts, p.conduct.lasts(settings.Reputation, now))
	}
	return lasts
}

// words lists the fields in their stored order. The arrivals follow, each as a difference from the one before.
func (p *profile) words() [14]*int64 {
	instant := func(m *millis) *int64 { return (*int64)(m) }
	return [...]*int64{
		instant(&p.clearedAt), instant(&p.firstSeen), (*int64)(&p.only), instant(&p.oneStrikeAt),
		&p.visits.count, instant(&p.visits.last), &p.days.count, instant(&p.days.last),
		instant(&p.noiseUntil), instant(&p.probingUntil),
		instant(&p.steady.From), instant(&p.steady.To), instant(&p.machineUntil), &p.arrived,
	}
}

func (p *profile) encode() []byte {
	data := make([]byte, 0, 64+3*p.arrived)
	for _, word := range p.words() {
		data = binary.AppendVarint(data, *word)
	}
	var previous millis
	for _, at := range p.recent() {
		data, previous = binary.AppendVarint(data, int64(at-previous)), at
	}
	return data
}

// decodeProfile reads what is missing as zeros.
func decodeProfile(data []byte) (p profile) {
	next := func() int64 {
		word, size := binary.Varint(data)
		data = data[max(size, 0):]
		return word
	}
	for _, word := range p.words() {
		*word = next()
	}
	p.arrived = min(max(p.arrived, 0), keptArrivals)
	var at millis
	for i := range p.recent() {
		at += millis(next())
		p.arrivals[i] = at
	}
	return p
}
