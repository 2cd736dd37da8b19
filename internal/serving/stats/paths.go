package stats

import (
	"regexp"
	"slices"
	"strings"

	"github.com/weir-rls/weir/pkg/policy"
)

// The bounds on names that requests make. Past one, hits are counted under the rule's configured path.
const (
	MaxRequestPaths   = 10_000
	MaxUnknownDomains = 100
	MaxPathBytes      = 512
)

// Control characters are cleaned out of a path's text, which leaves two free to use as marks.
const (
	// separator parts the levels of a path.
	separator = "\x1f"
	// innerDot stands for a dot within a level, while a name is mapped to labels.
	innerDot = "\x1e"
)

// otherDomains is the name of the unknown domains past the bound.
const otherDomains = "other"

// SetPolicy implements engine.Observer. Counters are named by path, so each limit finds its own again when it is next hit.
func (s *Stats) SetPolicy(p *policy.Policy) {
	s.found.Store(s.found.Load().Next(p, func(limit *policy.Limit) *policy.Limit { return limit }))
}

func (s *Stats) ruleOf(limit *policy.Limit, entries []policy.Entry) *rule {
	found := s.found.Load().Of(limit)
	if found != nil && found.Load() != nil {
		return found.Load()
	}
	var buffer [MaxPathBytes]byte
	fromRequest := showsValues(limit)
	if fromRequest {
		if r := s.find(appendPath(buffer[:0], limit, entries), true); r != nil {
			return r
		}
		s.folded.count.Add(1)
	}
	r := s.find(appendPath(buffer[:0], limit, nil), false)
	if found != nil && !fromRequest {
		found.Store(r)
	}
	return r
}

// showsValues reports whether a limit's path takes values from the request.
func showsValues(limit *policy.Limit) bool {
	if limit.Tree == nil {
		return false
	}
	leaf := limit.Tree.Node
	for node := leaf; node != nil; node = node.Parent {
		if showsValue(node, leaf) {
			return true
		}
	}
	return leaf == nil
}

func showsValue(node, leaf *policy.Node) bool {
	varies := node.Parent != nil && (node.Value == "" || node.Wildcard())
	return varies && !node.ShareThreshold && (node.ValueToMetric || leaf.DetailedMetric)
}

// appendPath writes a limit's domain and levels. With no entries, it writes them as they are configured.
func appendPath(path []byte, limit *policy.Limit, entries []policy.Entry) []byte {
	path = appendClean(path, limit.Domain.Name)
	if limit.Tree != nil && limit.Tree.Node != nil {
		return appendLevels(path, limit.Tree.Node, entries)
	}
	if len(entries) == 0 {
		return appendLevel(path, policy.Entry{Key: limit.Name})
	}
	for i := 0; i < len(entries) && len(path) <= MaxPathBytes; i++ {
		path = appendLevel(path, entries[i])
	}
	return path
}

func appendLevels(path []byte, leaf *policy.Node, entries []policy.Entry) []byte {
	var buffer [8]*policy.Node
	lineage := buffer[:0]
	for node := leaf; node.Parent != nil; node = node.Parent {
		lineage = append(lineage, node)
	}
	slices.Reverse(lineage)
	// envoyproxy/ratelimit writes an empty value as key_ in this one case.
	marksEmpty := leaf.DetailedMetric && !slices.ContainsFunc(lineage, func(node *policy.Node) bool { return node.ShareThreshold })
	for i, node := range lineage {
		if entries == nil || !showsValue(node, leaf) {
			path = appendLevel(path, policy.Entry{Key: node.Key, Value: node.Value})
		} else if path = appendLevel(path, entries[i]); entries[i].Value == "" && marksEmpty {
			path = append(path, '_')
		}
	}
	return path
}

func appendLevel(path []byte, entry policy.Entry) []byte {
	path = appendClean(append(path, separator...), entry.Key)
	if entry.Value != "" {
		path = appendClean(append(path, '_'), entry.Value)
	}
	return path
}

// appendClean replaces what would end a name or a line in statsd's protocol. It takes no more of a
// long text than shows it to be past the bound.
func appendClean(path []byte, text string) []byte {
	for i := range min(len(text), MaxPathBytes+1) {
		if b := text[i]; b < ' ' || b == ':' || b == '|' {
			path = append(path, '_')
		} else {
			path = append(path, b)
		}
	}
	return path
}

// find returns the counters of a path, or nil for a new one from a request that is past the bounds.
func (s *Stats) find(path []byte, fromRequest bool) *rule {
	refusedLocked := func() bool { return fromRequest && (s.fromRequests >= MaxRequestPaths || len(path) > MaxPathBytes) }
	s.mu.RLock()
	r, refused := s.rules[string(path)], refusedLocked()
	s.mu.RUnlock()
	if r != nil || refused {
		return r
	}

	key := string(path)
	p := newPrefix(key, fromRequest)
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.rules[key]; r != nil || refusedLocked() {
		return r
	}
	if fromRequest {
		s.fromRequests++
	}
	r = &rule{
		total: s.addLocked(p, "total_hits"), within: s.addLocked(p, "within_limit"), near: s.addLocked(p, "near_limit"),
		over: s.addLocked(p, "over_limit"), shadow: s.addLocked(p, "shadow_mode"), refunded: s.addLocked(p, "total_negative_hits"),
	}
	s.rules[key] = r
	return r
}

func (s *Stats) unknownDomain(name string) *counter {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unknownDomains[name] == nil && (len(s.unknownDomains) >= MaxUnknownDomains || len(name) > MaxPathBytes) {
		name = otherDomains
		s.folded.count.Add(1)
	}
	c := s.unknownDomains[name]
	if c == nil {
		c = s.addLocked(newPrefix(string(appendClean(nil, name)), true), "domain_not_found")
		// The name is a piece of the request, which must not be kept alive.
		s.unknownDomains[strings.Clone(name)] = c
	}
	return c
}

// prefix is a stat's name up to its last word.
type prefix struct {
	// flat is for statsd. marked has innerDot for each dot within a level, so that a label holds a whole value.
	flat, marked string
}

var (
	ipv4Address = regexp.MustCompile(`\d{1,3}(\.\d{1,3}){3}`)
	// tagSyntax is what statsd servers read as tags in a name.
	tagSyntax = regexp.MustCompile(`[,#;\[\]]`)
)

func newPrefix(path string, fromRequest bool) prefix {
	path = ipv4Address.ReplaceAllStringFunc(strings.ToValidUTF8(path, "_"), func(address string) string {
		return strings.ReplaceAll(address, ".", "_")
	})
	join := func(path string) string {
		return servicePrefix + "rate_limit." + strings.ReplaceAll(path, separator, ".") + "."
	}
	p := prefix{flat: join(path), marked: join(strings.ReplaceAll(path, ".", innerDot))}
	if fromRequest {
		p.flat = tagSyntax.ReplaceAllString(p.flat, "_")
	}
	return p
}
