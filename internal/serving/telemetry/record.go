package telemetry

import (
	"slices"
	"strings"
	"time"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
)

// maxPlainBytes bounds a value that is logged as it was sent.
const maxPlainBytes = 256

// record is a line of the decision log: the call as `weir simulate` reads it, and what became of it.
type record struct {
	At          time.Time          `json:"at"`
	Domain      string             `json:"domain"`
	Descriptors []recordDescriptor `json:"descriptors"`
	Hits        uint64             `json:"hits"`
	Verdict     string             `json:"verdict"`
	Limit       string             `json:"limit,omitempty"`
	Degraded    bool               `json:"degraded,omitempty"`
}

type recordDescriptor struct {
	Entries []policy.Entry `json:"entries"`
	Hits    *uint64        `json:"hits_addend,omitempty"`
	Refund  bool           `json:"is_negative_hits,omitempty"`
	Inline  *recordInline  `json:"limit,omitempty"`
}

type recordInline struct {
	Limit      uint32 `json:"requests_per_unit"`
	Unit       string `json:"unit"`
	Multiplier int64  `json:"unit_multiplier,omitempty"`
}

// recorder makes the record of one decision.
type recorder struct {
	*engine.Decision
	disguise *disguise
	plain    []string
}

func (r recorder) record(at algorithm.Millis) record {
	line := record{
		At: at.Time(), Domain: r.Domain.Name, Hits: max(r.Call.Hits, 1),
		Verdict: r.Verdict.String(), Limit: r.Reason, Degraded: r.Degraded,
	}
	for i := range r.Call.Descriptors {
		line.Descriptors = append(line.Descriptors, r.descriptor(&r.Call.Descriptors[i]))
	}
	// A permuted address lies somewhere else, so a replay is told where the real one did.
	for _, attr := range []policy.Attr{policy.ASN, policy.Country} {
		key, value := r.Domain.AttrName(attr), r.Attributes().Value(attr)
		if value != "" && r.Call.Value(key) == "" {
			line.Descriptors = append(line.Descriptors, recordDescriptor{Entries: []policy.Entry{r.entry(key, value)}, Hits: r.hitsOfAddress()})
		}
	}
	return line
}

// hitsOfAddress is the hits of the descriptor that a place was derived from, if it has its own.
func (r recorder) hitsOfAddress() *uint64 {
	key := r.Domain.AttrName(policy.RemoteAddress)
	for i := range r.Call.Descriptors {
		descriptor := &r.Call.Descriptors[i]
		if slices.ContainsFunc(descriptor.Entries, func(e policy.Entry) bool { return e.Key == key }) {
			return hitsOf(descriptor)
		}
	}
	return nil
}

func hitsOf(descriptor *policy.Descriptor) *uint64 {
	if !descriptor.HasHits {
		return nil
	}
	return &descriptor.Hits
}

func (r recorder) descriptor(descriptor *policy.Descriptor) recordDescriptor {
	logged := recordDescriptor{Entries: []policy.Entry{}, Hits: hitsOf(descriptor), Refund: descriptor.Refund, Inline: inlineOf(descriptor.Inline)}
	for _, entry := range descriptor.Entries {
		// The fingerprint tells of the proxy, and not of the call.
		if entry.Key != policy.FingerprintKey {
			logged.Entries = append(logged.Entries, r.entry(entry.Key, entry.Value))
		}
	}
	return logged
}

func (r recorder) entry(key, value string) policy.Entry {
	switch {
	case r.Domain.Private(key):
		// Even a hash of the value would say too much. The key stays, because a tree matches entries by their place.
		value = ""
	case !slices.Contains(r.plain, key) || len(value) > maxPlainBytes:
		value = r.disguise.value(key, value, r.counted)
	}
	return policy.Entry{Key: key, Value: value}
}

func (r recorder) counted(attr policy.Attr) bool {
	for i := range r.Outcomes {
		if limit := r.Outcomes[i].Limit; limit.Distinct == attr || slices.Contains(limit.By, attr) {
			return true
		}
	}
	return false
}

func inlineOf(inline policy.InlineLimit) *recordInline {
	switch window := inline.Window; {
	case window.Length == 0:
		return nil
	case window.Period != "":
		return &recordInline{Limit: inline.Limit, Unit: strings.ToUpper(string(window.Period))}
	default:
		return &recordInline{Limit: inline.Limit, Unit: "SECOND", Multiplier: window.Length.Seconds()}
	}
}
