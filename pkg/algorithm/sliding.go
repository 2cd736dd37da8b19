package algorithm

// A sliding counter's state is the end of its window, that window's charges, and those of the one before.

func (c *Counter) openSliding(state []byte) {
	length := c.rule.Window.Length
	switch end := word[Millis](state, 0); {
	case end >= c.end:
		c.current, c.previous = word[Amount](state, 1), word[Amount](state, 2)
	case end == c.end-length:
		c.previous = word[Amount](state, 1)
	}
	c.weighWindows()
}

func (c *Counter) weighWindows() {
	c.used = ceil(c.previous*Amount(c.end-c.now)/Amount(c.rule.Window.Length)) + c.current
}

func (c *Counter) adjustSliding(amount Amount, at Millis) {
	if at >= c.start {
		c.current = bounded(c.current + amount)
	} else if at >= c.start-c.rule.Window.Length {
		c.previous = bounded(c.previous + amount)
	}
	c.weighWindows()
}

func (c *Counter) refundSliding(removed Amount) {
	if removed > c.current {
		// The previous window is cut to what weighs exactly the remainder now.
		c.previous = floor((c.used - removed) * Amount(c.rule.Window.Length) / Amount(c.end-c.now))
	}
	c.Adjust(-removed, c.now)
}

func (c *Counter) waitSliding(room Amount) Millis {
	length, left := c.rule.Window.Length, c.end-c.now
	if c.current <= room {
		return max(left-Millis((room-c.current)*Amount(length)/c.previous), 1)
	}
	return left + length - Millis(room*Amount(length)/c.current)
}
