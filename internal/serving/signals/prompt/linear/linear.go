// Package linear scores bags of hashed features with a table of weights, and fits such tables.
package linear

import (
	"math"
	"math/bits"
	"slices"
)

const (
	featureBits  = 18
	featureCount = 1 << featureBits
	// unit is the weight that stands for 1.
	unit = 12
	// places sizes a bag's search for repeats. It fits the fastest cache, and so takes a few parts in a hundred for repeats of others.
	places = 1 << 13
	// padding keeps the few parts of a short text from counting for too much.
	padding = 8
)

// Feature is a place in a model.
type Feature uint32

// FeatureOf hashes two values. It is part of what a model means, so a change needs new models.
func FeatureOf(first, second uint64) Feature {
	const odd, otherOdd = 0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F
	return Feature((bits.RotateLeft64(first*odd, 32) ^ second) * otherOdd >> (64 - featureBits))
}

// Features describes a text. Its parts count for less as they grow in number, and its traits count in full.
type Features struct{ Parts, Traits []Feature }

func (f *Features) partShare() float64 { return 1 / math.Sqrt(float64(len(f.Parts)+padding)) }

// Bag collects features. The zero value is empty.
type Bag struct {
	Features
	latest [places]uint16
}

// AddParts adds each of them once, however often it is listed, and returns how many that makes. It takes up to 65,536.
func (b *Bag) AddParts(parts []Feature) (added int) {
	// Two passes with no branch take half the time of one that asks whether each part was seen.
	for i, part := range parts {
		b.latest[part%places] = uint16(i)
	}
	before := len(b.Parts)
	room := slices.Grow(b.Parts, len(parts))[:before+len(parts)]
	for i, part := range parts {
		room[before+added] = part
		if b.latest[part%places] == uint16(i) {
			added++
		}
	}
	b.Parts = room[:before+added]
	return added
}

// Empty keeps the bag's memory.
func (b *Bag) Empty() { b.Parts, b.Traits = b.Parts[:0], b.Traits[:0] }

// Wipe is Empty that leaves no trace of the texts.
func (b *Bag) Wipe() {
	clear(b.Parts[:cap(b.Parts)])
	clear(b.Traits[:cap(b.Traits)])
	clear(b.latest[:])
	b.Empty()
}

// Model is a signed byte of weight for each feature, and a last one for the score to exceed.
type Model string

// Accepts reports whether a text is what the model looks for.
func (m Model) Accepts(f *Features) bool {
	return float64(m.sum(f.Parts))*f.partShare()+float64(m.sum(f.Traits)) > float64(int8(m[featureCount]))
}

func (m Model) sum(features []Feature) (total int) {
	m = m[:featureCount]
	for _, feature := range features {
		total += int(int8(m[feature%featureCount]))
	}
	return total
}
