// Package drift notices where the proxies and the policy have come apart: a configuration that was
// written for another policy, an attribute that limits need and that never arrives, and values
// that the proxy could not read.
package drift

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
)

// staleFor is how long after its last call a stale proxy is still reported.
const staleFor = time.Minute

// Watcher is an engine.Observer. Once all is well, a call costs it a few comparisons and no writes.
type Watcher struct {
	log     *slog.Logger
	clock   func() time.Time
	unread  *unreadCounter
	domains atomic.Pointer[map[*policy.Domain]*domainWatch]
}

type domainWatch struct {
	domain      *policy.Domain
	fingerprint string
	// staleAt is when a call last had another fingerprint, in Unix seconds.
	staleAt atomic.Int64
	needs   []*need
	// read lists the attributes that the proxy may report as missing or unreadable.
	read []policy.Attr
}

// Finding is one way in which a domain's proxies do not send what its policy expects.
type Finding struct {
	Domain string `json:"domain"`
	// Attribute has never arrived, or is mostly unread. It is empty if the configuration is stale.
	Attribute string `json:"attribute,omitempty"`
	Message   string `json:"message"`
}

// SetPolicy implements engine.Observer. It starts afresh, since another policy has other needs.
func (w *Watcher) SetPolicy(p *policy.Policy) {
	domains := map[*policy.Domain]*domainWatch{}
	for _, domain := range p.Domains {
		if len(domain.Limits) == 0 {
			continue
		}
		proxy := domain.Proxy()
		watch := &domainWatch{domain: domain, fingerprint: proxy.Fingerprint(), needs: needsOf(domain)}
		for _, source := range proxy.AllSources() {
			if attr, known := domain.Attr(source.Attribute); known && !slices.Contains(watch.read, attr) {
				watch.read = append(watch.read, attr)
			}
		}
		domains[domain] = watch
	}
	w.domains.Store(&domains)
}

// Observe implements engine.Observer.
func (w *Watcher) Observe(_ context.Context, d *engine.Decision) {
	watch := (*w.domains.Load())[d.Domain]
	if watch == nil || d.Report || d.Reason == engine.ReasonOversized {
		return
	}
	// Hand-written configuration sends no fingerprint, and is judged only by what arrives.
	if entries := d.Call.Descriptors[0].Entries; len(entries) > 0 && entries[0].Key == policy.FingerprintKey && entries[0].Value != watch.fingerprint {
		if now := w.clock().Unix(); watch.staleAt.Load() != now && !isRecent(watch.staleAt.Swap(now), now) {
			w.warn(watch.stale())
		}
	}
	attributes := d.Attributes()
	hasStandIn := false
	for _, attr := range watch.read {
		hasStandIn = w.unread.observe(watch.domain, attr, attributes.Values(attr)) || hasStandIn
	}
	for _, need := range watch.needs {
		if overdue := need.observe(attributes); need.observeUnread(attributes, hasStandIn) || overdue {
			w.warn(need.finding(watch.domain))
		}
	}
}

func isRecent(at, now int64) bool { return at != 0 && now-at < int64(staleFor/time.Second) }

func (w *Watcher) warn(finding Finding) { w.log.Warn(finding.Message, "domain", finding.Domain) }

func (watch *domainWatch) stale() Finding {
	return Finding{Domain: watch.domain.Name, Message: fmt.Sprintf(
		"an Envoy's configuration is stale: it was written for another policy than %s; run weir envoy again, and apply what it prints", watch.domain.Pos.File)}
}

func (w *Watcher) watches() []*domainWatch {
	return slices.SortedFunc(maps.Values(*w.domains.Load()), func(a, b *domainWatch) int { return strings.Compare(a.domain.Name, b.domain.Name) })
}

// Findings lists what is wrong now, as far as this replica's calls show.
func (w *Watcher) Findings() (findings []Finding) {
	for _, watch := range w.watches() {
		if isRecent(watch.staleAt.Load(), w.clock().Unix()) {
			findings = append(findings, watch.stale())
		}
		for _, need := range watch.needs {
			if need.overdue() || need.mostlyUnread() {
				findings = append(findings, need.finding(watch.domain))
			}
		}
	}
	return findings
}
