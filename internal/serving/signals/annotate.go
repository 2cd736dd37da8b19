package signals

import (
	"context"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/weir-rls/weir/internal/serving/signals/prompt"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

// observation is the work on one call.
type observation struct {
	*watch
	signals    *Signals
	domain     *policy.Domain
	attributes *policy.Attributes
	now        millis
	learn      bool
	// deadline ends all waiting for profiles. It is zero until the first wait.
	deadline time.Time
	// last is the caller that was looked up last, since signals mostly name the same one.
	last caller
}

// caller is who a signal judges. Its entry is nil if the call names nobody.
type caller struct {
	attr policy.Attr
	*entry
	// available is false if the store's profile could not be read in time.
	available bool
}

// observe starts on a call. Its watch is nil if a reload has turned the domain's signals off meanwhile.
func (s *Signals) observe(domain *policy.Domain, attributes *policy.Attributes, learn bool) observation {
	return observation{watch: (*s.watches.Load())[domain.Name], signals: s, domain: domain, attributes: attributes, now: s.now(), learn: learn}
}

// Annotate implements engine.Signals. It replaces whatever the call sent under a signal's name.
func (s *Signals) Annotate(ctx context.Context, domain *policy.Domain, attributes *policy.Attributes, learn bool) {
	// A report tells of a call that was observed already.
	o := s.observe(domain, attributes, learn && attributes.Value(policy.Report) == "")
	settings := domain.Signals
	if o.watch == nil {
		for _, attr := range settings.Attrs {
			attributes.Set(attr, policy.SignalValues(domain.AttrName(attr))[0])
		}
		return
	}
	s.catchUp(ctx, o.now)

	if load := settings.Load; load != nil {
		level, _, available := o.load.busiest(o.now)
		o.set(load.Attr, level.String(), available)
	}
	var rush rush
	if surge := settings.Surge; surge != nil {
		var available bool
		rush, available = o.surge.lookUp(groupOf(attributes.Value(surge.Each)), o.now)
		o.set(surge.Attr, rush.String(), available)
	}
	if settings.Reputation != nil {
		o.judgeReputation(ctx, settings.Reputation, rush)
	}
	if settings.PromptRisk != nil {
		o.judgePrompt(ctx, settings.PromptRisk)
	}
	if settings.Cadence != nil {
		o.judgeCadence(ctx, settings.Cadence)
	}
}

// Learn implements engine.Signals.
func (s *Signals) Learn(d *engine.Decision) {
	o, settings := s.observe(d.Domain, d.Attributes(), true), d.Domain.Signals
	if o.watch == nil || d.Report || d.Listing != policy.Unlisted {
		return
	}
	var group group
	if settings.Surge != nil {
		action := o.attributes.Value(settings.Surge.Each)
		group = groupOf(action)
		// A flood that limits stop anyway starts no surge for everyone else. One that is stopped in a surge keeps it going.
		if d.Verdict.Admits() || o.attributes.Value(settings.Surge.Attr) == surging {
			o.surge.count(group, action)
		}
	}
	if settings.Reputation != nil {
		o.recordConduct(settings.Reputation, d, group)
	}
}

func (o *observation) set(attr policy.Attr, value string, available bool) {
	if !available && o.learn {
		o.unavailable[o.domain.AttrName(attr)].Add(1)
	}
	if !o.signals.options.Suppose || !slices.Contains(policy.SignalValues(o.domain.AttrName(attr)), o.attributes.Value(attr)) {
		o.attributes.Set(attr, value)
	}
}

// identify hashes the attribute's name with its value, so that a device cannot pose as an account.
func (o *observation) identify(attr policy.Attr) store.ID {
	return policy.Digest(o.seed, o.domain.AttrName(o.attributes.Origin(attr)), o.attributes.Value(attr))
}

func (o *observation) firstPresent(by []policy.Attr) policy.Attr {
	for _, attr := range by {
		if o.attributes.Value(attr) != "" {
			return attr
		}
	}
	return policy.NoAttr
}

// caller finds the profile for the first of the attributes that is present.
func (o *observation) caller(ctx context.Context, by []policy.Attr) caller {
	attr := o.firstPresent(by)
	if attr == policy.NoAttr {
		return caller{available: true}
	}
	if o.last.entry == nil || o.last.attr != attr {
		profiles := o.signals.profiles
		entry := profiles.find(o.identify(attr), o.now)
		o.last = caller{attr, entry, profiles.refresh(ctx, entry, o.now, &o.deadline)}
	}
	return o.last
}

func (o *observation) judgePrompt(ctx context.Context, settings *policy.PromptRiskSignal) {
	risk := prompt.None
	if o.classifier != nil {
		for _, text := range o.attributes.Values(settings.From) {
			risk = max(risk, o.classifier().Classify(text))
		}
	}
	who := o.caller(ctx, settings.By)
	if who.entry != nil {
		who.Lock()
		if o.learn && risk != prompt.None {
			until := &who.profile.noiseUntil
			if risk == prompt.Probing {
				until = &who.profile.probingUntil
			}
			*until = max(*until, o.now+settings.For)
			o.signals.profiles.markLocked(who.entry, o.domain.Signals)
		}
		if o.now < who.profile.probingUntil {
			risk = prompt.Probing
		} else if o.now < who.profile.noiseUntil {
			risk = max(risk, prompt.Noise)
		}
		who.Unlock()
	}
	o.set(settings.Attr, risk.String(), who.available)
}

// Forget clears what was learned of the caller that the attributes name: its reputation, prompt risk and cadence.
func (s *Signals) Forget(ctx context.Context, domain *policy.Domain, attributes *policy.Attributes) error {
	o := s.observe(domain, attributes, false)
	if o.watch == nil || domain.Signals == nil {
		return nil
	}
	var named [][]policy.Attr
	if r := domain.Signals.Reputation; r != nil {
		named = append(named, r.By)
	}
	if p := domain.Signals.PromptRisk; p != nil {
		named = append(named, p.By)
	}
	if c := domain.Signals.Cadence; c != nil {
		named = append(named, c.By)
	}
	for _, by := range named {
		if who := o.caller(ctx, by); who.entry != nil {
			if err := s.profiles.forget(ctx, who.entry, o.now); err != nil {
				return err
			}
		}
	}
	return nil
}

// group is the hash of an action, or of whatever else divides a domain's calls. It is positive.
type group int64

// maxGroups bounds the groups that a domain's surge and cadence follow.
const maxGroups = 64

func groupOf(value string) group { return group(xxhash.Sum64String(value)>>17) + 1 }

// Values gives the signals of a decision by name, or nil if its domain has none.
func Values(d *engine.Decision) map[string]string {
	if d.Domain == nil || d.Domain.Signals == nil {
		return nil
	}
	values := map[string]string{}
	for _, attr := range d.Domain.Signals.Attrs {
		if value := d.Attributes().Value(attr); value != "" {
			values[d.Domain.AttrName(attr)] = value
		}
	}
	return values
}
