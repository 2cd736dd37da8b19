package algorithm

import (
	"slices"
	"sort"
)

// A sliding log's state is its total, then entries of an expiry and an amount, oldest first.
const logEntrySize = 2 * wordSize

// ExactLogEntries is how many entries a log keeps to the millisecond. Beyond that, expiries are
// rounded up to this fraction of the window, which bounds the state and never admits more.
const ExactLogEntries = 1024

func (c *Counter) openLog(state []byte) {
	c.used, c.entries = word[Amount](state, 0), state[wordSize:]
	for len(c.entries) > 0 && word[Millis](c.entries, 0) <= c.now {
		c.used -= word[Amount](c.entries, 1)
		c.entries = c.entries[logEntrySize:]
	}
	if len(c.entries) == 0 || c.used < 0 {
		c.used = 0
	}
}

// expiryOf is when a charge that was made at a time leaves the log.
func (c *Counter) expiryOf(at Millis) Millis {
	length := c.rule.Window.Length
	expiry := at + length
	if len(c.entries) >= ExactLogEntries*logEntrySize {
		step := (length + ExactLogEntries - 1) / ExactLogEntries
		expiry = (expiry + step - 1) / step * step
	}
	if at == c.now {
		// A new charge goes last, even if the clock has stepped back.
		return max(expiry, c.lastExpiry(logEntrySize))
	}
	return expiry
}

// seekLog finds the offset of the first entry that expires no sooner than a time.
func (c *Counter) seekLog(expiry Millis) int {
	return logEntrySize * sort.Search(len(c.entries)/logEntrySize, func(i int) bool { return word[Millis](c.entries, 2*i) >= expiry })
}

func (c *Counter) addToLog(amount Amount, expiry Millis) {
	at := c.seekLog(expiry)
	if at == len(c.entries) || word[Millis](c.entries[at:], 0) != expiry {
		c.entries = slices.Insert(c.entries, at, make([]byte, logEntrySize)...)
	}
	appendWord(appendWord(c.entries[:at], expiry), word[Amount](c.entries[at:], 1)+amount)
}

// takeFromLog takes up to an amount from the entry at an offset, and returns what it could not take.
func (c *Counter) takeFromLog(amount Amount, at int) Amount {
	held := word[Amount](c.entries[at:], 1)
	if held > amount {
		appendWord(c.entries[:at+wordSize], held-amount)
	} else {
		c.entries = slices.Delete(c.entries, at, at+logEntrySize)
	}
	if c.used, c.changed = max(c.used-min(held, amount), 0), true; len(c.entries) == 0 {
		c.used = 0
	}
	return amount - held
}

func (c *Counter) adjustLog(amount Amount, at Millis) {
	switch expiry := at + c.rule.Window.Length; {
	case expiry <= c.now:
	case amount > 0:
		c.used = bounded(c.used + amount)
		c.addToLog(amount, c.expiryOf(at))
	default:
		// A long log rounded the charge's expiry up, so it may be in a later entry.
		left := -amount
		for from := c.seekLog(expiry); left > 0 && from < len(c.entries); {
			left = c.takeFromLog(left, from)
		}
		// If another change took this charge's entry, it left an earlier one of its own.
		c.trimLog(left)
	}
}

func (c *Counter) trimLog(amount Amount) {
	for amount > 0 && len(c.entries) > 0 {
		amount = c.takeFromLog(amount, len(c.entries)-logEntrySize)
	}
}

func (c *Counter) waitLog(room Amount) Millis {
	used, entries := c.used, c.entries
	for ; len(entries) > logEntrySize; entries = entries[logEntrySize:] {
		if used -= word[Amount](entries, 1); used <= room {
			break
		}
	}
	if len(entries) == 0 {
		return 0
	}
	return word[Millis](entries, 0) - c.now
}

func (c *Counter) saveLog(dst []byte) []byte {
	return append(appendWord(dst, c.used), c.entries...)
}
