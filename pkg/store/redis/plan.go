package redis

import (
	"fmt"
	"slices"

	"github.com/tinylib/msgp/msgp"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

// plan turns a batch into the keys and the one MessagePack argument of decide.lua, and reads its reply.
type plan struct {
	layout layout
	ledger store.Ledger
	// sequence numbers the batch.
	sequence int64
	groups   []group
	// numbers holds each entry's number in the script, which counts from 1 through the groups.
	numbers []int
	// sizes holds the length of each entry's state, as it was read.
	sizes  []int
	keys   []string
	packed []byte
	// These are runs of values, each of which goes into the argument as a string.
	list, group, described []byte
	renamed                []renamedKey
}

type renamedKey struct {
	index  int
	former string
}

// group is the counters that the script reads with one command.
type group struct {
	rule       *algorithm.Rule
	generation generation
	entries    []int
}

// prepare plans calls for the store's time being about estimate. With dictate, the script takes that as the time.
func (p *plan) prepare(calls []*store.Call, estimate algorithm.Millis, dictate bool) {
	p.ledger.Reset()
	for _, call := range calls {
		p.ledger.Add(call)
	}
	p.groupEntries(estimate)

	from, until := algorithm.Millis(0), algorithm.Never
	for _, g := range p.groups {
		if inHashes(g.rule.Kind) {
			from, until = max(from, g.generation.start), min(until, g.generation.end)
		}
	}
	p.sequence++
	p.keys, p.renamed = append(p.keys[:0], p.layout.clock, p.layout.due, p.layout.receipt, p.layout.fence), p.renamed[:0]
	p.packed = appendInts(appendOptional(p.packed[:0], estimate, dictate), from, until)
	p.packed = appendInts(msgp.AppendInt64(p.packed, p.sequence), len(p.ledger.Entries))
	p.described = p.described[:0]
	for i := range p.groups {
		p.group = p.appendGroup(p.group[:0], &p.groups[i])
		p.described = msgp.AppendStringFromBytes(p.described, p.group)
	}
	p.packed = msgp.AppendStringFromBytes(p.packed, p.described)
	if p.appendChecks(calls); len(p.renamed) > 0 {
		p.packed = msgp.AppendArrayHeader(p.packed, uint32(2*len(p.renamed)))
	}
	for _, key := range p.renamed {
		p.packed = msgp.AppendString(msgp.AppendInt(p.packed, key.index), key.former)
	}
}

func (p *plan) groupEntries(estimate algorithm.Millis) {
	p.groups = p.groups[:0]
	for i := range p.ledger.Entries {
		rule := p.ledger.Entries[i].Rule
		at := 0
		for at < len(p.groups) && p.groups[at].rule != rule && *p.groups[at].rule != *rule {
			at++
		}
		if at == len(p.groups) {
			p.groups = slices.Grow(p.groups, 1)[:at+1]
			p.groups[at] = group{rule, generationAt(rule, estimate), p.groups[at].entries[:0]}
		}
		p.groups[at].entries = append(p.groups[at].entries, i)
	}
	p.numbers = slices.Grow(p.numbers[:0], len(p.ledger.Entries))[:len(p.ledger.Entries)]
	number := 0
	for _, g := range p.groups {
		for _, entry := range g.entries {
			number++
			p.numbers[entry] = number
		}
	}
}

// declare adds a key, and returns its index in the script's KEYS.
func (p *plan) declare(key string) int {
	p.keys = append(p.keys, key)
	return len(p.keys)
}

func (p *plan) appendGroup(b []byte, g *group) []byte {
	kind, size := g.rule.Kind, len(g.entries)
	var hash, before, own int
	var dies algorithm.Millis
	if inHashes(kind) {
		hash, dies = p.declare(p.layout.hash(g.generation)), g.generation.dies()
		if !kind.Fixed() {
			before = p.declare(p.layout.hash(g.generation.before()))
		}
	}
	if hasOwnKey(kind) {
		own = len(p.keys) + 1
		for _, entry := range g.entries {
			key, former := p.layout.ownKey(kind, p.ledger.Entries[entry].ID)
			if index := p.declare(key); former != "" {
				p.renamed = append(p.renamed, renamedKey{index, former})
			}
		}
	}

	// The script names these fields where it reads them.
	calendar := g.rule.Window.Period != ""
	b = msgp.AppendString(b, string(kind))
	b = appendInts(b, g.rule.Window.Length)
	b = appendOptional(appendOptional(b, g.generation.start, calendar), g.generation.end, calendar)
	b = appendInts(appendInts(b, size, hash, before, own), dies)
	if inHashes(kind) {
		for _, entry := range g.entries {
			p.list = msgp.AppendStringFromBytes(p.list, p.ledger.Entries[entry].ID[:])
		}
		p.list = msgp.AppendString(p.list, markerField)
	}
	b = p.flushList(b)
	if kind == algorithm.TokenBucket {
		for _, entry := range g.entries {
			p.list = msgp.AppendFloat64(p.list, float64(p.ledger.Entries[entry].Limit))
		}
		b = p.flushList(b)
	} else {
		b = msgp.AppendBool(b, false)
	}
	return appendInts(appendInts(b, g.rule.Ban.After), g.rule.Ban.For, g.rule.Ban.Max)
}

func (p *plan) flushList(b []byte) []byte {
	b, p.list = msgp.AppendStringFromBytes(b, p.list), p.list[:0]
	return b
}

// A check's op, role and strikes are packed into one number, in these units.
const roleUnit, strikesUnit = 8, 32

// appendChecks writes the calls as one list, then the members of distinct counts by position in it.
func (p *plan) appendChecks(calls []*store.Call) {
	refs, position := p.ledger.Refs, 1
	var members []byte
	var memberCount uint32
	for _, call := range calls {
		size := len(call.Checks)
		if call.Vetoed {
			size = -size
		}
		p.list = msgp.AppendInt(p.list, size)
		position++
		for i := range call.Checks {
			check, ref := &call.Checks[i], refs[i]
			mode, room := int(check.Op)+roleUnit*int(check.Role), float64(check.Room)
			if ref.Strikes != store.NoEntry {
				mode += strikesUnit * p.numbers[ref.Strikes]
			}
			if check.Op == store.Adjust {
				room = float64(check.At)
			}
			p.list = appendInts(p.list, p.numbers[ref.Counter], mode)
			p.list = msgp.AppendFloat64(msgp.AppendFloat64(p.list, float64(check.Cost)), room)
			if check.Rule.Kind.Distinct() {
				members = msgp.AppendStringFromBytes(msgp.AppendInt(members, position), check.Member[:])
				memberCount++
			}
			position += 4
		}
		refs = refs[len(call.Checks):]
	}
	if p.packed = p.flushList(p.packed); memberCount == 0 {
		p.packed = msgp.AppendBool(p.packed, false)
		return
	}
	p.packed = append(msgp.AppendMapHeader(p.packed, memberCount), members...)
}

func appendInts[T int | algorithm.Millis](b []byte, values ...T) []byte {
	for _, value := range values {
		b = msgp.AppendInt64(b, int64(value))
	}
	return b
}

// appendOptional writes false for an absent value.
func appendOptional(b []byte, value algorithm.Millis, present bool) []byte {
	if !present {
		return msgp.AppendBool(b, false)
	}
	return appendInts(b, value)
}

// open reads the script's reply into the ledger. It reports that the batch did not run if the
// plan was made for another time, or the reply is another batch's.
func (p *plan) open(reply []byte) (now algorithm.Millis, ran bool, err error) {
	r := unpacker{rest: reply}
	sequence := unpack(&r, msgp.ReadInt64Bytes)
	now = algorithm.Millis(unpack(&r, msgp.ReadInt64Bytes))
	rest := r.rest
	if r.err != nil || len(rest) == 0 || sequence != p.sequence {
		return now, false, r.err
	}
	if _, rest, err = msgp.ReadArrayHeaderBytes(rest); err != nil {
		return now, false, err
	}
	p.sizes = slices.Grow(p.sizes[:0], len(p.numbers))[:len(p.numbers)]
	for _, g := range p.groups {
		if _, rest, err = msgp.ReadArrayHeaderBytes(rest); err != nil {
			return now, false, err
		}
		for _, entry := range g.entries {
			var state []byte
			if msgp.NextType(rest) == msgp.BoolType {
				rest = rest[1:]
			} else if state, rest, err = msgp.ReadStringZC(rest); err != nil {
				return now, false, fmt.Errorf("reading a counter: %w", err)
			}
			p.ledger.Entries[entry].Open(slices.Clip(state), now)
			p.sizes[entry] = len(state)
		}
	}
	return now, true, nil
}
