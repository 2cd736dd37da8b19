// Package policy is the model of a policy, and the matcher that finds the limits that apply to a call.
// Package compile builds the model from files.
package policy

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

// Policy is every domain of a set of files. Nothing changes it once it is compiled.
type Policy struct {
	Domains map[string]*Domain
	// Limits holds the limits of all domains, each at its Index.
	Limits []*Limit
	Files  []File
	// Hash identifies the files' contents.
	Hash string
}

// Domain is the rules for the calls that name it. A compiler starts one with NewDomain, fills it
// in, and calls Finish.
type Domain struct {
	Name string
	Pos  Pos
	// Limits holds the entries of limits:, in order.
	Limits []*Limit
	// Tree is the root of descriptors:.
	Tree        *Node
	Allow, Deny []Condition
	// Callers lists the attributes that tell one caller from another, the hardest to share first.
	// Finish fills in the default.
	Callers []Attr
	// Headers says whether answers carry RateLimit and RateLimit-Policy. HeadersDraft12 adds the names that draft 12 gives their parameters.
	Headers, HeadersDraft12 bool
	// Shadow makes every limit a shadow, inline ones too.
	Shadow bool
	Zone   *time.Location
	// OnFailure is for the limits that do not say.
	OnFailure store.OnFailure
	// QuotaMode makes each descriptor an alternative, so that one without a rule admits the call.
	QuotaMode bool
	// Request is nil unless the domain says how requests are read.
	Request *Request
	// Responses is nil if a refusal has no body.
	Responses *Responses
	// Signals is nil unless the domain turns some on.
	Signals []Signal
	// Holds is nil unless a limit holds something.
	Holds *Holds

	attributes            catalogue
	private               map[string]bool
	index, allow, deny    Index
	earlyAllow, earlyDeny earlyList
}

// NewDomain returns a domain with no rules, and the attributes that every domain knows.
func NewDomain(name string, at Pos) *Domain {
	return &Domain{Name: name, Pos: at, Tree: &Node{}, Headers: true, Zone: time.UTC, OnFailure: store.CountLocally, attributes: newCatalogue()}
}

// Finish works out what depends on the whole domain. Nothing may change the domain afterwards.
func (d *Domain) Finish() {
	limits := d.AllLimits()
	d.findCallers(slices.ContainsFunc(limits, (*Limit).Escalates))
	for _, limit := range limits {
		limit.Shadow = limit.Shadow || d.Shadow
		limit.setSeed()
		limit.Grain = max(algorithm.Hits(min(limit.Weight.LeastPositive(), 1)), 1)
		if limit.Escalates() {
			limit.Ladder.Key = d.keyKind(limit.varyingAttrs())
		}
	}
	d.finishLLM()
	d.findHolds()
	d.defaultResponses(slices.ContainsFunc(limits, (*Limit).Escalates))
	d.findPrivate()
	requirements := make([]Condition, len(d.Limits))
	for i, limit := range d.Limits {
		requirements[i] = limit.Requirements()
		d.attributes.used = true
	}
	d.index, d.allow, d.deny = NewIndex(d, requirements), NewIndex(d, d.Allow), NewIndex(d, d.Deny)
	d.earlyAllow, d.earlyDeny = d.earlyList(d.Allow), d.earlyList(d.Deny)
}

// Limit is an entry of limits:, a rate_limit in descriptors:, or an inline limit.
type Limit struct {
	// Name is for logs and metrics. A tree rule with no name of its own has its path.
	Name   string
	Domain *Domain
	Pos    Pos
	// Index is the place in Policy.Limits, or -1 for an inline limit.
	Index int

	When, Unless Condition
	By           []Attr
	// Distinct is the attribute whose values are counted, or NoAttr.
	Distinct Attr
	// Counts names the report that charges the limit, if any.
	Counts string
	// Hold is set if the limit keeps a slot or an estimate until the request ends.
	Hold *Hold
	// Usage is set if what each key uses is kept for export.
	Usage *Usage

	Rule algorithm.Rule
	// Quota is the limit for each window. Capacity is a bucket's burst, and otherwise the same.
	Quota, Capacity algorithm.Amount
	Weight, Scale   Factor
	// Grain is the cheapest hit, or one. With less than that left, nothing is left.
	Grain          algorithm.Amount
	Ladder         Ladder
	Hidden, Shadow bool
	OnFailure      store.OnFailure

	// StatusName is the name in a descriptor's status. It is empty for a tree rule with no name of its own.
	StatusName string
	// StatusOnly keeps the limit out of the RateLimit headers. ShownInShadow gives it a status even as a shadow.
	StatusOnly, ShownInShadow bool
	// Alternative limits refuse a call only if none of them has room.
	Alternative bool
	// ForcesStatedHits charges hits that a call states, even past the limit.
	ForcesStatedHits bool
	// EmptyWhenOver tells a refused caller that nothing remains, even if a cheaper call would fit.
	EmptyWhenOver bool
	// Metadata is a JSON object for the replies to calls that pass, or empty.
	Metadata json.RawMessage

	// Tree is set for a tree rule and for an inline limit. It says where the limit is found, and not how it acts.
	Tree *TreeRule

	// seed hashes all that names the limit's counters apart from the key's values.
	seed store.ID
	// keyOrder holds the places in By, in order of name.
	keyOrder []int
}

// TreeRule is a limit's place in descriptors:.
type TreeRule struct {
	// Node is nil for an inline limit.
	Node *Node
	// Replaces holds the StatusName of each rule that does not apply when this one does.
	Replaces  []string
	Unlimited bool
	// QuotaMode is the rule's own quota_mode, as it was written.
	QuotaMode bool
}

// NewLimit returns an entry of limits: with the defaults.
func (d *Domain) NewLimit() *Limit {
	return &Limit{
		Domain: d, Index: -1, Distinct: NoAttr, OnFailure: d.OnFailure, Shadow: d.Shadow,
		Weight: Factor{Number: 1}, Scale: Factor{Number: 1}, Grain: algorithm.One,
	}
}

// NewTreeRule returns a limit that acts as envoyproxy/ratelimit's do.
func (d *Domain) NewTreeRule(node *Node) *Limit {
	limit := d.NewLimit()
	limit.Tree, limit.Alternative = &TreeRule{Node: node}, d.QuotaMode
	limit.StatusOnly, limit.ShownInShadow, limit.EmptyWhenOver = true, true, true
	// A tree's clients report spent costs with nothing to mark them as reports.
	limit.ForcesStatedHits = true
	return limit
}
