package policy

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

// The entries that a proxy sends about holds. Only a domain with a limit that holds reads them.
const (
	// HoldKey ends the hold that its value names. It is also the key of the dynamic metadata that gives the value.
	HoldKey = "hold"
	// HoldIDKey gives a call's hold a name of the proxy's own.
	HoldIDKey = "hold_id"
	// StatusKey is the upstream's HTTP status, in the call that ends a hold.
	StatusKey = "status"
	// PartialKey is "true" in that call if its reports are lower bounds, which replace only a smaller estimate.
	PartialKey = "partial"
)

// What a proxy sends of a model's tokens.
const (
	TokensReport = "tokens"
	// InputTokensKey is the estimate of a request's input, which every reserve of tokens adds to its own.
	InputTokensKey = "input_tokens"
	// ChoicesKey is how many answers a request asks for, each of which may take the whole estimate of the output.
	ChoicesKey = "choices"
	// KindKey tells the kinds of token apart in reports.
	KindKey, InputKind, OutputKind = "kind", "in", "out"
)

// DefaultHoldFor is how long a hold lasts that nobody ends.
const DefaultHoldFor = 10 * algorithm.Minute

// Hold is what a limit keeps from a call's admission until its end: a slot, or else an estimate.
type Hold struct {
	For algorithm.Millis
	// Reserve is nil for a slot.
	Reserve *Reserve
	// Held is the rule of the log that sums a counter's estimates. Mark is that of a hold's mark, which
	// outlasts the hold, so that late usage still replaces its estimate.
	Held, Mark algorithm.Rule
}

// Reserve says how a call's hits are estimated.
type Reserve struct {
	// Any of the attributes may be NoAttr.
	From, Input, Choices Attr
	Default              float64
}

// NewHold returns a hold of a slot, or of an estimate.
func NewHold(lasts algorithm.Millis, reserve *Reserve) *Hold {
	log := func(length algorithm.Millis) algorithm.Rule {
		return algorithm.Rule{Kind: algorithm.SlidingLog, Window: algorithm.Window{Length: length}}
	}
	return &Hold{For: lasts, Reserve: reserve, Held: log(lasts), Mark: log(lasts + max(lasts, 30*algorithm.Minute))}
}

// Holds is what a domain needs to end its holds.
type Holds struct {
	End, ID, Status, Partial Attr
	// Limits lists those that hold.
	Limits []*Limit
}

func (d *Domain) findHolds() {
	holding := slices.DeleteFunc(slices.Clone(d.Limits), func(l *Limit) bool { return l.Hold == nil })
	if len(holding) > 0 {
		d.Holds = &Holds{End: d.AddAttr(HoldKey), ID: d.AddAttr(HoldIDKey), Status: d.AddAttr(StatusKey), Partial: d.AddAttr(PartialKey), Limits: holding}
		d.MakePrivate(d.Holds.End)
	}
}

// Concurrent reports whether the limit counts the calls that run at once.
func (l *Limit) Concurrent() bool { return l.Hold != nil && l.Hold.Reserve == nil }

// Reserves reports whether the limit holds an estimate until a report replaces it.
func (l *Limit) Reserves() bool { return l.Hold != nil && l.Hold.Reserve != nil }

// HeldID names the log of what is held of a counter.
func HeldID(counter store.ID) store.ID { return Digest(counter, "held").Beside(counter) }

// Estimate gives the hits and the cost that a limit reserves for a call, at the dearest price that its report could meet.
func (l *Limit) Estimate(a *Attributes) (hits uint64, cost float64) {
	reserve := l.Hold.Reserve
	output, input := largestNumber(a, reserve.From, reserve.Default), largestNumber(a, reserve.Input, 0)
	output = min(output*largestNumber(a, reserve.Choices, 1), algorithm.MaxLimit.Float())
	cost = output * l.Weight.dearest(a, NoAttr, "")
	if input > 0 {
		kind, priced := l.Domain.Attr(KindKey)
		if !priced {
			kind = NoAttr
		}
		cost += input * l.Weight.dearest(a, kind, InputKind)
	}
	return uint64(output + input), cost
}

// largestNumber reads an attribute as a positive number. A value that is absent, or is not one, counts as the fallback.
func largestNumber(a *Attributes, attr Attr, fallback float64) float64 {
	if attr == NoAttr || len(a.Values(attr)) == 0 {
		return fallback
	}
	largest := 0.0
	for _, value := range a.Values(attr) {
		// A number too large for a float64 reads as infinity, with an error.
		number, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
		if !(number > 0) || err == nil && math.IsInf(number, 1) {
			number = fallback
		}
		largest = max(largest, min(math.Ceil(number), algorithm.MaxLimit.Float()))
	}
	return largest
}
