package suggest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/weir-rls/weir/internal/offline/simulate"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
)

// The least of each limit in a new policy, however quiet the log. The burst holds a page with its images.
const (
	leastBurst, leastPerMinute, leastPerHour = 100, 60, 300
	leastActions                             = 10
	// A day's limit is at least this many hours', since one long visit may fill several.
	leastHoursInDay = 3
	// maxExact is the largest limit for which a sliding log is cheap.
	maxExact = 100
)

// draft writes a new policy.
type draft struct {
	Options
	// identities are the attributes that name a caller who is signed in, and anonymous has the addresses of the rest.
	identities []*kind
	anonymous  *kind
	actions    actions

	// The rest is set by size.
	named, callers []string
	routes         []*action
	limits         []proposal
}

// kind is one kind of caller.
type kind struct {
	name  string
	attr  policy.Attr
	meter *meter
}

// proposal is a limit, with the lines of its comment and of its other fields.
type proposal struct {
	name            string
	comment, fields []string
}

func newDraft(options Options) *draft {
	options.Replay.Domain = cmp.Or(options.Replay.Domain, "edge")
	return &draft{Options: options, actions: actions{}}
}

func (d *draft) survey() (*policy.Policy, error) {
	// The default callers after the address are the client's own word.
	names := policy.DefaultCallers()
	names = names[:slices.Index(names, "ip")+1]
	survey, err := d.compile([]policy.File{{Name: "the suggested policy", Data: fmt.Appendf(nil, "%scallers: [%s]\nlimits: []\n", d.head(), strings.Join(names, ", "))}})
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		attr, _ := survey.Domains[d.Replay.Domain].Attr(name)
		d.identities = append(d.identities, &kind{name, attr, newMeter(algorithm.Window{Length: algorithm.Minute}, false)})
	}
	d.identities, d.anonymous = d.identities[:len(names)-1], d.identities[len(names)-1]
	return survey, nil
}

func (d *draft) observe(seen simulate.Observation) {
	attributes, at, failed := seen.Decision.Attributes(), seen.At, isFailure(seen.Event.Status)
	if len(attributes.Values(policy.Report)) > 0 {
		return
	}
	var caller string
	cost := float64(max(seen.Event.Hits, 1))
	add := func(k *kind) {
		if value := attributes.Value(k.attr); value != "" {
			caller = cmp.Or(caller, value)
			k.meter.add(xxhash.Sum64String(value), at, cost, failed)
		}
	}
	for _, identity := range d.identities {
		add(identity)
	}
	if caller == "" {
		add(d.anonymous)
	}
	if action := d.actions.of(seen.Event, seen.Sent); action != nil && caller != "" {
		action.meter.add(xxhash.Sum64String(caller), at, cost, failed)
	}
}

func (d *draft) size(first *simulate.Report, proxy string) (warnings []string, err error) {
	covered, found := first.Last.Sub(first.First), d.findAbusers()
	for _, identity := range d.identities {
		// A few stray names, such as scanners try, are no kind of caller.
		if m := identity.meter; len(m.keys) >= leastCallers || 100*m.requests >= float64(first.Counts.Total()) {
			d.named = append(d.named, identity.name)
			d.sizeKind(strings.ReplaceAll(identity.name, "_", "-"), newSample(m, found), covered, "by: ["+identity.name+"]")
		}
	}
	callers := d.named
	if proxy != "" {
		warnings = append(warnings, proxy+" No limit on addresses is suggested.")
	} else if len(d.anonymous.meter.keys) > 0 {
		callers = append(slices.Clip(callers), "ip")
		fields := []string{"by: [ip]"}
		if len(d.named) > 0 {
			fields = append(fields, fmt.Sprintf(`unless: {%s: "*"}`, oneOf(d.named, "signed_in")))
		}
		d.sizeKind("address", newSample(d.anonymous.meter, found), covered, fields...)
	}
	switch {
	case len(callers) > 0:
	case proxy != "":
		return nil, errors.New("no limit can be sized. " + proxy)
	default:
		return nil, errors.New("no request has an address or an account, so no limit can be sized; if a field holds one, add --map remote_address=FIELD or --map account=FIELD")
	}
	for _, action := range d.actions.busiest() {
		if len(action.meter.keys) > 0 {
			d.sizeAction(action, newSample(action.meter, found), callers)
		}
	}
	d.callers = callers
	return warnings, nil
}

func (d *draft) findAbusers() abusers {
	found := abusers{}
	for _, action := range d.actions.busiest() {
		found.find(action.meter, harmlessActions, false)
	}
	for _, identity := range d.identities {
		found.find(identity.meter, harmlessRequests, false)
	}
	found.find(d.anonymous.meter, harmlessRequests, true)
	return found
}

// oneOf is the only one of the attributes, or the name of their first_of.
func oneOf(attributes []string, name string) string {
	if len(attributes) == 1 {
		return attributes[0]
	}
	return name
}

func amount(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }

// sizeKind proposes a bucket against floods, and longer windows against those who stay just under it.
func (d *draft) sizeKind(noun string, s *sample, covered time.Duration, key ...string) {
	propose := func(suffix string, comment []string, fields ...string) {
		d.limits = append(d.limits, proposal{noun + "-" + suffix, comment, append(slices.Clip(key), fields...)})
	}
	perMinute := roundUp(max(s.limit(ownSpan), leastPerMinute))
	propose("rate", []string{s.census(noun) + " A bucket lets requests come in a burst, and stops a flood.", s.percentiles(burstSpan), s.percentiles(ownSpan)},
		"limit: "+amount(perMinute), "per: 1m", "algorithm: token_bucket", "burst: "+amount(roundUp(max(s.limit(burstSpan), leastBurst))))

	// A log that covers most of a window shows its peaks, within the headroom.
	perHour := roundUp(max(s.limit(hourSpan), leastPerHour))
	if covered < 45*time.Minute {
		return
	}
	propose("hourly", []string{"For a scraper that stays under the rate.", s.percentiles(hourSpan)}, "limit: "+amount(perHour), "per: 1h", "algorithm: sliding_counter")
	if perDay := roundUp(max(s.limit(daySpan), leastHoursInDay*perHour)); covered >= 18*time.Hour && perDay <= 12*perHour {
		propose("daily", []string{"For one that goes slowly all day.", s.percentiles(daySpan)}, "limit: "+amount(perDay), "per: 1d", "algorithm: sliding_counter")
	}
}

func (d *draft) sizeAction(a *action, s *sample, callers []string) {
	limit, kind, why := s.limit(ownSpan), "sliding_counter", ""
	if isSparse(s.ordinary) {
		// The busiest of a handful may well be an abuser.
		limit, why = wideHeadroom*quantile(s.peaks(ownSpan), 0.5), " It goes by p50."
	}
	if limit = roundUp(max(limit, leastActions)); limit <= maxExact {
		kind, why = "sliding_log", why+" A log counts so few exactly."
	}
	if len(a.paths) > 0 {
		d.routes = append(d.routes, a)
	}
	d.limits = append(d.limits, proposal{
		a.name + "-per-caller", []string{a.name + ": " + s.census("caller") + why, s.percentiles(ownSpan)},
		[]string{fmt.Sprintf("when: {action: %q}", a.name), "by: [" + oneOf(callers, "caller") + "]", "limit: " + amount(limit), "per: 1h", "algorithm: " + kind},
	})
}

// head is the domain and its request: section, if it needs one.
func (d *draft) head() string {
	var text strings.Builder
	fmt.Fprintf(&text, "domain: %q\n", d.Replay.Domain)
	if d.TrustedHops > 0 || len(d.routes) > 0 {
		fmt.Fprintf(&text, "request:\n  trusted_hops: %d\n", d.TrustedHops)
	}
	if len(d.routes) > 0 {
		text.WriteString(comment("  ", "These were told by their paths. Add any other that is costly.") + "  actions:\n")
	}
	for _, route := range d.routes {
		method := ""
		if route.postOnly {
			method = "method: POST, "
		}
		fmt.Fprintf(&text, "    %s: {%spath: [\"%s\"]}\n", route.name, method, strings.Join(route.busiestPaths(), `", "`))
	}
	return text.String()
}

func (d *draft) write(shadow bool, stopped func(domain, limit string) string) ([]policy.File, error) {
	var text strings.Builder
	text.WriteString(d.head())
	if len(d.named) > 0 {
		text.WriteString(comment("", fmt.Sprintf("The log has %s. Envoy must send that too, or everyone counts as anonymous: see attributes in the request: section.", strings.Join(d.named, " and "))))
	}
	var derived string
	if len(d.named) > 1 && slices.Contains(d.callers, "ip") {
		derived += fmt.Sprintf("  signed_in: {first_of: [%s]}\n", strings.Join(d.named, ", "))
	}
	if len(d.callers) > 1 && len(d.actions) > 0 {
		derived += fmt.Sprintf("  caller: {first_of: [%s]}\n", strings.Join(d.callers, ", "))
	}
	if derived != "" {
		text.WriteString("attributes:\n" + derived)
	}
	text.WriteString("limits:")
	for _, limit := range d.limits {
		fields := limit.fields
		if shadow {
			fields = append(slices.Clip(fields), "shadow: true")
		}
		fmt.Fprintf(&text, "\n%s  - name: %s\n    %s\n", comment("  ", append(slices.Clip(limit.comment), stopped(d.Replay.Domain, limit.name))...), limit.name, strings.Join(fields, "\n    "))
	}
	return []policy.File{{Name: "the suggested policy", Data: []byte(text.String())}}, nil
}
