package compat_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	commonv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// tree is a random file, and the paths that lead into it. It keeps clear of the intended differences:
// no key or value has an underscore or a dot outside an address, and no shadow rule is a quota.
type tree struct {
	*rand.Rand
	domain string
	text   strings.Builder
	paths  [][]string
	// envoyproxy/ratelimit loses a rule's metadata if its stat is named from the request, so a tree has one or the other.
	metadata, starredKeys bool
}

func newTree(seed uint64, starredKeys bool) *tree {
	t := &tree{Rand: rand.New(rand.NewPCG(seed, 0)), domain: fmt.Sprint("d", seed), metadata: seed%2 == 0}
	t.starredKeys = starredKeys && !t.metadata
	fmt.Fprintf(&t.text, "domain: %s\n", t.domain)
	t.level("", nil)
	return t
}

func (t *tree) oneIn(n int) bool            { return t.IntN(n) == 0 }
func (t *tree) pick(items ...string) string { return items[t.IntN(len(items))] }

func (t *tree) level(indent string, above []string) {
	fmt.Fprintf(&t.text, "%sdescriptors:\n", indent)
	line := func(format string, args ...any) { fmt.Fprintf(&t.text, indent+"  "+format+"\n", args...) }
	taken := map[string]bool{}
	for range 2 + t.IntN(4) {
		key, value := t.pick("k", "k", "j"), t.pick("", "", "", "a", "ab", "007", "true", "10.0.0.1", "x:y", "*", "a*", "*b", "a*b", "*b*", "a*b*a")
		if t.starredKeys && t.oneIn(10) {
			key = "*k"
		}
		entry := key + "=" + value
		if taken[entry] {
			continue
		}
		taken[entry] = true
		path := append(slices.Clone(above), entry)
		t.paths = append(t.paths, path)
		fmt.Fprintf(&t.text, "%s- key: %q\n", indent, key)
		if strings.Contains(value, "*") {
			line("value: %q", value)
			line("share_threshold: %s", t.pick("true", "false"))
		} else {
			line("value: %s", value)
		}
		if t.oneIn(3) {
			line("%s: %s", t.pick("shadow_mode", "quota_mode", "quota_mode"), t.pick("true", "yes", "on", "off"))
		}
		if t.metadata && t.oneIn(2) {
			// Nested mappings all have the same key, since envoyproxy/ratelimit keeps what it merges into one for later calls.
			line("metadata: {%s: %s, nested: {x: %d}}", t.pick("p", "q"), t.pick("text", "1.5", "on", "[1, a]", "~", "{x: 1}"), t.IntN(9))
		} else if !t.metadata && t.oneIn(3) {
			line("%s: true", t.pick("detailed_metric", "value_to_metric"))
		}
		if !t.oneIn(5) {
			line("rate_limit: {%s}", t.rule())
		}
		if len(path) < 3 && t.oneIn(3) {
			t.level(indent+"  ", path)
		}
	}
}

func (t *tree) rule() string {
	rule := fmt.Sprintf("unit: %s, requests_per_unit: %d", t.pick("day", "DAY", "Day", "week", "month", "year"), t.IntN(13))
	if t.oneIn(10) {
		rule = "unlimited: true"
	}
	name := t.IntN(6)
	if name < 4 {
		rule += fmt.Sprintf(", name: n%d", name)
	}
	if t.oneIn(6) {
		rule += fmt.Sprintf(", replaces: [{name: n%d}]", (name+1)%4)
	}
	return rule
}

func (t *tree) call(mostDescriptors int) *rlsv3.RateLimitRequest {
	call := &rlsv3.RateLimitRequest{Domain: t.domain}
	if t.oneIn(50) {
		call.Domain = "unknown"
	}
	if t.oneIn(5) {
		call.HitsAddend = t.Uint32N(5)
	}
	for range 1 + t.IntN(mostDescriptors) {
		call.Descriptors = append(call.Descriptors, t.descriptor())
	}
	return call
}

func (t *tree) descriptor() *commonv3.RateLimitDescriptor {
	var entries []string
	for _, entry := range t.paths[t.IntN(len(t.paths))] {
		key, value, _ := strings.Cut(entry, "=")
		if value == "" || t.oneIn(10) {
			value = t.pick("a", "b", "ab", "aba", "A", "", "7", "a*", "10.0.0.2")
		}
		entries = append(entries, strings.ReplaceAll(key, "*", t.pick("", "j"))+"="+strings.ReplaceAll(value, "*", t.pick("", "b", "c")))
	}
	if t.oneIn(15) {
		entries = append(entries, "k=a")
	}
	// An override has entries of its own, since in envoyproxy/ratelimit it would share a rule's counter.
	var override *commonv3.RateLimitDescriptor_RateLimitOverride
	if t.oneIn(10) {
		// Day, month, year, and the week that only replies have a name for.
		unit := typev3.RateLimitUnit_DAY + typev3.RateLimitUnit(t.IntN(4))
		override = &commonv3.RateLimitDescriptor_RateLimitOverride{RequestsPerUnit: uint32(unit) - 2, Unit: unit}
		entries = []string{fmt.Sprintf("own=%d", override.GetUnit()), t.pick("k=a", "k=")}
	}
	descriptor := request("", strings.Join(entries, ",")).GetDescriptors()[0]
	if descriptor.Limit = override; t.oneIn(5) {
		descriptor.HitsAddend = wrapperspb.UInt64(t.Uint64N(6))
	}
	return descriptor
}
