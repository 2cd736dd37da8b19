package engine

import "slices"

// noteShadow records what an outcome's limit would have done, if it is a shadow.
func (d *Decision) noteShadow(o *Outcome) {
	if !o.Limit.Shadow || o.Verdict == Allow || o.Limit.Alternative && !o.Verdict.Admits() && d.hasAlternative() {
		return
	}
	if o.WouldAct = true; o.Verdict > d.ShadowVerdict {
		d.ShadowVerdict, d.ShadowReason = o.Verdict, o.Limit.Name
	}
}

// hasAlternative reports whether a rule in quota mode would admit the call, were all of them enforced.
func (d *Decision) hasAlternative() bool {
	return d.Domain.QuotaMode && len(d.Outcomes)+len(d.matcher.Unlimited) < len(d.Statuses) ||
		slices.ContainsFunc(d.Outcomes, func(o Outcome) bool { return o.Limit.Alternative && o.Verdict.Admits() })
}
