package prompt

// cell is one letter of folded text, with what stood before it.
type cell struct {
	letter uint16
	before separators
	// gap counts the spaces and punctuation before it, up to wideGap, which also sets off an ideograph.
	gap uint8
}

type separators uint8

const (
	wordBreak separators = 1 << iota
	clauseBreak
	sentenceBreak
	callParenthesis // as in print(x)
)

const wideGap = 2

// longestWord is the length past which a run of letters may be words, or padding, run together.
const longestWord = 20

// fold appends the letters and digits of text to cells, without case, accents or look-alikes.
// Everything else is only noted on the next letter, so no spacing can hide a word. A last cell
// without a letter closes the text.
func (a *alphabet) fold(cells []cell, text string) []cell {
	pending, gap := wordBreak, uint8(0)
	previous, run := space, 0
	for _, r := range text {
		g := a.glyph(r)
		kind := g.class
		if kind == letter && previous == letter && run < longestWord && g.folded != 0 {
			cells, run = append(cells, cell{letter: g.folded}), run+1 // most of any text
			continue
		}
		if kind == symbol && g.folded != g.plain {
			kind = digit // @ or $, standing for a letter
		}
		switch kind {
		case letter, digit, ideograph:
			if kind != previous || kind == ideograph {
				pending, run = pending|wordBreak, 0
			} else if run++; run > longestWord {
				pending |= wordBreak
			}
			if kind == ideograph {
				gap = wideGap
			}
			if g.folded == 0 {
				for _, part := range a.ligatures[r] {
					cells, pending, gap = append(cells, cell{a.glyph(part).folded, pending, gap}), 0, 0
				}
			} else {
				cells, pending, gap = append(cells, cell{g.folded, pending, gap}), 0, 0
			}
			if kind == ideograph {
				gap = wideGap
			}
		case accent:
			continue
		case invisible:
		case stop:
			pending, gap = pending|clauseBreak, min(gap+1, wideGap)
			if run > 0 || r != '.' { // a dot after one letter is an initial, or s.p.a.c.i.n.g
				pending |= sentenceBreak
			}
		default:
			gap = min(gap+1, wideGap)
			if r == '(' && previous == letter {
				pending |= callParenthesis
			} else if r == '\n' || g.plain == ',' {
				pending |= clauseBreak
			}
		}
		previous = kind
	}
	return append(cells, cell{before: pending | wordBreak | clauseBreak, gap: wideGap})
}
