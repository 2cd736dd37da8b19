package engine

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

// heldWait is the most that a caller is told to wait for other calls to end, since they may at any moment.
const heldWait = 2 * algorithm.Second

// Ending is what became of the hold that a call ended.
type Ending string

// The endings, as metrics spell them.
const (
	Settled Ending = "settled"
	// Repeated is a hold that had ended before.
	Repeated Ending = "repeated"
	// Unknown is text that names no hold. Its reports are charged like any others.
	Unknown Ending = "unknown"
)

// prepareHold gives each slot the call's own member, and adds the checks that keep track of its estimates.
// They follow the outcomes' checks. It reports whether the call would hold anything.
func (d *Decision) prepareHold(charge bool) bool {
	t := &d.token
	t.held = t.held[:0]
	reserves := false
	for i := range d.Outcomes {
		o := &d.Outcomes[i]
		if !o.holds() {
			continue
		}
		if len(t.held) == 0 {
			_, _ = rand.Read(t.member[:]) // it never fails
		}
		if t.held = append(t.held, heldCounter{limit: o.Limit, seed: seedOf(o.Limit), id: o.ID, cost: o.Cost}); o.Limit.Concurrent() {
			d.checks.Checks[i].Member = t.member
			continue
		}
		held := heldCheck(o.Limit, o.ID, d.checks.Checks[i].Op, o.Cost)
		reserves, d.checks.Checks = true, append(d.checks.Checks, held)
	}
	if reserves && charge {
		d.checks.Checks = append(d.checks.Checks, t.mark().Opening())
	}
	return len(t.held) > 0
}

func (o *Outcome) holds() bool { return o.Limit.Hold != nil && !o.Refund && o.Hits > 0 }

// heldCheck changes the sum of the estimates on a counter.
func heldCheck(limit *policy.Limit, counter store.ID, op store.Op, cost algorithm.Amount) store.Check {
	return store.Check{ID: policy.HeldID(counter), Rule: &limit.Hold.Held, Limit: algorithm.Max, Room: algorithm.Max, Op: op, Role: store.Advisory, Cost: cost}
}

// readHeld tells each outcome how much of its counter is held, and shortens the wait of one that only holds keep out.
func (d *Decision) readHeld() {
	next := len(d.Outcomes)
	for i := range d.Outcomes {
		o, result := &d.Outcomes[i], &d.checks.Results[i]
		if !o.holds() {
			continue
		}
		held := result
		if o.Limit.Reserves() {
			held, next = &d.checks.Results[next], next+1
		}
		// A window may have ended while a call that began in it still runs.
		o.Held = min(held.After, result.After)
		if !result.Fits && result.Wait < algorithm.Never && result.Before-held.Before <= d.checks.Checks[i].Room {
			result.Wait = max(min(result.Wait, heldWait), result.BannedFor)
		}
	}
}

// issueHold writes the text of an admitted call's hold. If the caller has gone, nobody would end it, so it ends now.
func (e *Engine) issueHold(ctx context.Context, d *Decision) {
	t, next := &d.token, 0
	for i := range d.Outcomes {
		if o := &d.Outcomes[i]; o.holds() {
			t.held[next].at, t.held[next].charged = d.checks.Results[i].At, o.Charged
			if o.Period != nil {
				t.held[next].period = o.Period.Start
			}
			next++
		}
	}
	if t.local = d.Degraded; ctx.Err() != nil {
		_ = e.options.Store.Settle(ctx, t.settlement(new(store.Call), func(*policy.Limit) bool { return true })) // at worst it expires
		return
	}
	d.Hold = t.String()
	if id := d.Attributes().Value(d.Domain.Holds.ID); id != "" {
		swap := store.Swap{Name: holdRecord(d.Domain, id), New: []byte(d.Hold), TTL: t.mark().Rule.Window.Length.Duration()}
		_, _ = e.options.Store.Swap(ctx, []store.Swap{swap}) // at worst it expires
	}
}

// holdRecord names the record that holds the text of a hold which the proxy named.
func holdRecord(domain *policy.Domain, id string) string {
	name := policy.Digest(store.ID{}, domain.Name, id)
	return "hold:" + hex.EncodeToString(name[:])
}

// findHold reads the hold that the call ends, and tells the matcher of its estimates.
func (e *Engine) findHold(ctx context.Context, d *Decision) bool {
	text := d.matcher.EndedHold()
	if !d.token.parse(text, d.Domain.Holds) {
		records, err := e.options.Store.Load(ctx, []string{holdRecord(d.Domain, text)})
		if err != nil || !d.token.parse(string(records[0]), d.Domain.Holds) {
			d.Ending = Unknown
			return false
		}
	}
	for _, h := range d.token.held {
		if h.limit != nil && h.limit.Reserves() {
			d.matcher.Held = append(d.matcher.Held, policy.HeldCounter{Limit: h.limit, ID: h.id})
		}
	}
	return true
}

// settle ends the call's hold, and charges its reports.
func (e *Engine) settle(ctx context.Context, d *Decision) error {
	e.prepareChecks(d, true)
	if standing := d.standingEstimates(); len(standing) > 0 {
		d.matcher.Matches = slices.DeleteFunc(d.matcher.Matches, func(m policy.Match) bool { return slices.Contains(standing, m.Limit) })
		e.prepareChecks(d, true)
	}
	e.prepareUsage(d)
	settlement := d.token.settlement(&d.checks, d.ReplacesEstimate)
	if err := e.options.Store.Settle(ctx, settlement); err != nil {
		return err
	}
	if d.Ending = Settled; settlement.Repeated {
		d.Ending, d.Outcomes = Repeated, d.Outcomes[:0]
	}
	d.conclude()
	return nil
}

// ReplacesEstimate reports whether the call that ends a hold tells what the request cost a limit.
func (d *Decision) ReplacesEstimate(limit *policy.Limit) bool {
	if slices.Contains(d.standingEstimates(), limit) {
		return false
	}
	status, _ := strconv.Atoi(d.Attributes().Value(d.Domain.Holds.Status))
	// An answer that is not reported as a failure was none.
	if action, failures := strings.CutPrefix(limit.Counts, policy.FailedPrefix); failures &&
		(status > 0 || slices.Contains(d.matcher.Reports(), policy.SucceededPrefix+action)) {
		return true
	}
	return status >= http.StatusBadRequest || slices.Contains(d.matcher.Reports(), limit.Counts)
}

// standingEstimates lists the limits whose estimate covers a partial report, and so stays charged in its place.
func (d *Decision) standingEstimates() (limits []*policy.Limit) {
	if d.Attributes().Value(d.Domain.Holds.Partial) != "true" {
		return nil
	}
	for _, h := range d.token.held {
		var reported algorithm.Amount
		for i := range d.Outcomes {
			if o := &d.Outcomes[i]; o.ID == h.id {
				reported += o.Cost
			}
		}
		if h.limit != nil && h.limit.Reserves() && h.charged && reported <= h.cost && slices.Contains(d.matcher.Reports(), h.limit.Counts) {
			limits = append(limits, h.limit)
		}
	}
	return limits
}

// settlement frees the slots, and takes back the estimates of the limits that replaced selects. The others stay charged.
func (t *holdToken) settlement(reports *store.Call, replaced func(*policy.Limit) bool) *store.Settlement {
	s := &store.Settlement{Mark: t.mark(), Reports: reports}
	for _, h := range t.held {
		if h.limit == nil {
			continue
		}
		if t.local && (h.charged || h.limit.Reserves()) {
			s.AwaitUntil = max(s.AwaitUntil, h.at+h.limit.Hold.For)
		}
		check := store.Check{ID: h.id, Rule: &h.limit.Rule, Limit: h.limit.Quota, Role: store.Advisory}
		if h.limit.Concurrent() {
			if check.Op, check.Cost, check.Member = store.Refund, algorithm.One, t.member; h.charged {
				s.Slots = append(s.Slots, check)
			}
			continue
		}
		held := heldCheck(h.limit, h.id, store.Adjust, -h.cost)
		held.At = h.at
		s.Estimates = append(s.Estimates, held)
		if check.Op, check.Cost, check.At = store.Adjust, -h.cost, h.at; h.charged && replaced(h.limit) {
			s.Estimates = append(s.Estimates, check)
		}
		if h.period != 0 && h.limit.Usage != nil && replaced(h.limit) {
			billed := h.limit.Usage.At(h.period).Check(h.id, store.Adjust, -h.cost)
			billed.At = h.at
			s.Estimates = append(s.Estimates, billed)
		}
	}
	return s
}
