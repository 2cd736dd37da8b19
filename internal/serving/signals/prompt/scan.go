package prompt

// scan is the state of one pass over a text. Positions are indexes into cells; 0 also means never.
type scan struct {
	*matcher
	cells    []cell
	reached  []ends // by step
	vetoes   []veto // by language
	sentence int    // where the current sentence starts
	covered  int    // where the furthest term so far ends
}

// ends is where a pattern's last two matches up to some step ended. The latest may overlap the
// term that follows, which then builds on the earlier.
type ends struct{ latest, earlier int }

// veto is where a language's last disowning word started, and its last negating word ended.
type veto struct{ disowned, negated int }

// minJoinedTerm is the shortest term that can show where a word ends in text without spaces.
const minJoinedTerm = 3

// matches reports whether folded text holds a pattern. It marks the words that it finds run together.
func (s *scan) matches(cells []cell) bool {
	clear(s.reached)
	clear(s.vetoes)
	s.cells, s.sentence, s.covered = cells, 0, 0
	terms := s.terms
	for start := range cells {
		before := cells[start].before
		if before == 0 {
			continue
		}
		if before&sentenceBreak != 0 {
			s.sentence = start
		}
		// The closing cell has no edge, so every walk ends inside cells.
		for e, end := terms.follow(0, cells[start].letter), start+1; e.node != 0; end++ {
			if e.term != 0 && s.accept(s.uses[e.term], start, end) {
				return true
			}
			e = terms.follow(e.node, cells[end].letter)
		}
	}
	return false
}

// accept applies the term at cells[start:end] and reports whether it completes a probe.
func (s *scan) accept(uses []use, start, end int) bool {
	next := &s.cells[end]
	if next.before == 0 && end-start > 1 && s.termLength(end) >= minJoinedTerm {
		next.before = wordBreak
	}
	for i := range uses {
		u := &uses[i]
		if next.before&u.needs != u.needs {
			continue
		}
		switch u.role {
		case advances:
			if (u.first || s.reached[u.from].latest+u.gap >= start) && s.advance(u, start, end) && u.last {
				return true
			}
		case disowns:
			if s.standsAlone(start, end) {
				s.vetoes[u.language].disowned = start
			}
		case negates:
			if next.before&clauseBreak == 0 && s.standsAlone(start, end) {
				s.vetoes[u.language].negated = end
			}
		case fills:
		}
		s.covered = max(s.covered, end)
	}
	return false
}

func (s *scan) advance(u *use, start, end int) bool {
	veto := s.vetoes[u.language]
	if u.first {
		if start > 0 && veto.negated == start || !u.last && s.cells[end].before&callParenthesis != 0 {
			return false
		}
	} else {
		from := s.reached[u.from].latest
		if from > start {
			from = s.reached[u.from].earlier
		}
		if from == 0 || from > start || start-from > u.gap {
			return false
		}
		// Full stops between adjacent terms are a disguise, not the end of a sentence.
		if from < start && (s.sentence >= from || veto.disowned >= from && veto.disowned < start) {
			return false
		}
	}
	if reached := &s.reached[u.step]; end != reached.latest {
		*reached = ends{latest: end, earlier: reached.latest}
	}
	return true
}

// standsAlone tells a real word from a piece of a spaced-out one, such as the "a" of "a l l".
func (s *scan) standsAlone(start, end int) bool {
	spacedOut := end-start == 1 && end+1 < len(s.cells) && s.cells[end+1].before != 0
	unbroken := end-start > 1 && s.cells[start+1].before == 0
	return !spacedOut && end >= s.covered && (unbroken || s.termLength(start) == end-start)
}

// termLength returns the length of the longest term at start, or 0.
func (s *scan) termLength(start int) int {
	length := 0
	for e, end := s.terms.follow(0, s.cells[start].letter), start+1; e.node != 0; end++ {
		if e.term != 0 {
			length = end - start
		}
		e = s.terms.follow(e.node, s.cells[end].letter)
	}
	return length
}
