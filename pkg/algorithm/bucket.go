package algorithm

// A token bucket's state is when it was written, the tokens missing then, and its refill rate.
// Counting what is missing lets the burst change without handing out a fresh bucket.

// bucketSlack keeps the rounding of many small refills from costing a token at the very instant it is due.
const bucketSlack = 1.0 / 1024

func (c *Counter) openBucket(state []byte) {
	written := word[Millis](state, 0)
	c.stamp = max(written, c.now)
	// The idle time refills at the better of the two rates: the state expires by the stored one,
	// and a raised limit should help at once.
	refill := Amount(c.stamp-written) * max(c.rate, word[Amount](state, 2)) / Amount(c.rule.Window.Length)
	c.setLevel(word[Amount](state, 1) - refill)
}

func (c *Counter) setLevel(level Amount) {
	if c.current, c.used = 0, 0; level > bucketSlack {
		c.current, c.used = level, ceil(level-bucketSlack)
	}
}

// Unrefilled is what a bucket still misses of a charge of that age. A negative amount does not age.
func (r *Rule) Unrefilled(amount, rate Amount, age Millis) Amount {
	if amount < 0 {
		return amount
	}
	return max(amount-Amount(age)*rate/Amount(r.Window.Length), 0)
}

func (c *Counter) waitBucket(room Amount) Millis {
	refilling := ceil((c.current - bucketSlack - room) * Amount(c.rule.Window.Length) / max(c.rate, 1))
	return c.stamp - c.now + Millis(min(max(refilling, 0), Amount(MaxWindow)))
}
