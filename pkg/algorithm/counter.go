package algorithm

// Counter is a counter's state, opened at one instant.
type Counter struct {
	rule            *Rule
	now, start, end Millis
	used            Amount
	changed         bool

	// current is this window's charges, or a bucket's level with its fractions.
	current, previous Amount
	rate              Amount
	stamp             Millis
	// entries belongs to a log, a set of distinct values, or strikes.
	entries []byte

	bannedUntil Millis
	bans        Amount
}

// Open reads stored state, which is empty for a new counter and which the counter may write into.
// The rate is what a token bucket refills in each window.
func (c *Counter) Open(rule *Rule, rate Amount, state []byte, now Millis) {
	*c = Counter{rule: rule, now: now, rate: rate, stamp: now}
	c.start, c.end = rule.Window.Bounds(now)
	if len(state) == 0 {
		return
	}
	switch rule.Kind {
	case FixedWindow:
		if word[Millis](state, 0) >= c.end {
			c.used = word[Amount](state, 1)
		}
	case SlidingCounter:
		c.openSliding(state)
	case TokenBucket:
		c.openBucket(state)
	case SlidingLog:
		c.openLog(state)
	case FixedDistinct, SlidingDistinct:
		c.openDistinct(state)
	case Strikes:
		c.openStrikes(state)
	}
}

// Used is how much counts against the limit now.
func (c *Counter) Used() Amount { return c.used }

// Changed reports whether the state needs saving.
func (c *Counter) Changed() bool { return c.changed }

// Charge adds to what is used, whatever the limit.
func (c *Counter) Charge(cost Amount) {
	added := min(c.used+cost, Max) - c.used
	if added <= 0 {
		return
	}
	c.used += added
	c.current += added
	c.changed = true
	if c.rule.Kind == SlidingLog || c.rule.Kind == Strikes {
		c.addToLog(added, c.expiryOf(c.now))
	}
}

// Refund takes back the latest charges, down to nothing used.
func (c *Counter) Refund(cost Amount) {
	removed := min(cost, c.used)
	switch {
	case removed <= 0:
	case c.rule.Kind == SlidingCounter:
		c.refundSliding(removed)
	case c.rule.Kind == SlidingLog:
		c.trimLog(removed)
	default:
		c.Adjust(-removed, c.now)
	}
}

// Adjust adds a charge that was made at an earlier time, or takes one back if the amount is negative.
// Only what would still count of it now has any effect.
func (c *Counter) Adjust(amount Amount, at Millis) {
	switch at, c.changed = min(at, c.now), true; c.rule.Kind {
	case FixedWindow:
		if at >= c.start {
			c.used = bounded(c.used + amount)
		}
	case SlidingCounter:
		c.adjustSliding(amount, at)
	case TokenBucket:
		c.setLevel(bounded(c.current + c.rule.Unrefilled(amount, c.rate, c.now-at)))
	case SlidingLog:
		c.adjustLog(amount, at)
	case FixedDistinct, SlidingDistinct, Strikes:
		// These count values and refusals, not amounts.
	}
}

// Clear forgets all that was counted, and any ban.
func (c *Counter) Clear() {
	c.Open(c.rule, c.rate, nil, c.now)
	c.changed = true
}

// Wait is the time until no more than room is used, if nothing else is charged.
func (c *Counter) Wait(room Amount) Millis {
	switch {
	case room < 0:
		return Never
	case c.used <= room:
		return 0
	}
	switch c.rule.Kind {
	case SlidingCounter:
		return c.waitSliding(room)
	case TokenBucket:
		return c.waitBucket(room)
	case SlidingLog:
		return c.waitLog(room)
	case SlidingDistinct:
		return c.waitDistinct(room)
	case FixedWindow, FixedDistinct, Strikes:
	}
	return c.end - c.now
}

// Reset is the time until the window ends, the bucket is full, or the oldest entry leaves.
func (c *Counter) Reset() Millis {
	switch c.rule.Kind {
	case TokenBucket:
		return c.Wait(0)
	case SlidingLog, SlidingDistinct:
		if len(c.entries) == 0 {
			return 0
		}
		return word[Millis](c.entries, 0) - c.now
	case FixedWindow, SlidingCounter, FixedDistinct, Strikes:
	}
	return c.end - c.now
}

// Save appends the state to dst, which may be the opened state cut to length zero.
// That ends the counter's use. From the instant that it returns, the state means the same as none.
func (c *Counter) Save(dst []byte) (state []byte, expires Millis) {
	length := c.rule.Window.Length
	switch c.rule.Kind {
	case FixedWindow:
		return appendWord(appendWord(dst, c.end), c.used), c.end
	case SlidingCounter:
		return appendWord(appendWord(appendWord(dst, c.end), c.current), c.previous), c.end + length
	case TokenBucket:
		return appendWord(appendWord(appendWord(dst, c.stamp), c.current), c.rate), c.now + c.waitBucket(0)
	case SlidingLog:
		expires = c.lastExpiry(logEntrySize)
		return c.saveLog(dst), expires
	case Strikes:
		return c.saveStrikes(dst)
	case FixedDistinct, SlidingDistinct:
		expires = c.lastExpiry(distinctEntrySize)
	}
	return append(dst, c.entries...), expires
}

// lastExpiry reads the first word of the last entry. Entries are in order of expiry.
func (c *Counter) lastExpiry(entrySize int) Millis {
	if len(c.entries) == 0 {
		return c.now
	}
	return word[Millis](c.entries[len(c.entries)-entrySize:], 0)
}
