package engine

import "github.com/weir-rls/weir/pkg/algorithm"

// prepareUsage adds a check for each outcome whose limit keeps usage, after all the others. Being part of
// the call, it is charged, undone and written back with it.
func (e *Engine) prepareUsage(d *Decision) {
	var now algorithm.Millis
	for i := range d.Outcomes {
		o := &d.Outcomes[i]
		if o.Limit.Usage == nil || o.Cost == 0 {
			continue
		}
		if now == 0 {
			now = e.options.Store.Now()
		}
		o.Period, o.usageCheck = o.Limit.Usage.Current(now), len(d.checks.Checks)
		d.checks.Checks = append(d.checks.Checks, o.Period.Check(o.ID, d.checks.Checks[i].Op, o.Cost))
	}
}

// UsageBefore is what the outcome's key had used in its Period before the call.
func (d *Decision) UsageBefore(o *Outcome) algorithm.Amount {
	return d.checks.Results[o.usageCheck].Before
}
