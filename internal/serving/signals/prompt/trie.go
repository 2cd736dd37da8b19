package prompt

import (
	"math"
	"slices"
)

// trie maps folded terms to their numbers, which start at 1. It is walked only from the starts of
// words, which is less work than an automaton that visits every letter. A node is an offset, the
// root's being 0, and its edge for a letter is at the offset plus the letter. Nodes interleave, so
// a term's edges share cache lines; a Go map alone would use up a prompt's time.
type trie []edge

// edge is where a letter leads. Its zero value leads nowhere.
type edge struct {
	node   uint32
	term   uint32 // that ends here, or 0
	letter uint16 // tells a node's own edge from a neighbour's
}

func (t trie) follow(node uint32, letter uint16) edge {
	if e := t[node+uint32(letter)]; e.letter == letter {
		return e
	}
	return edge{}
}

type trieNode struct {
	letter   uint16
	term     uint32
	children []*trieNode
}

type trieBuilder struct {
	root  trieNode
	terms uint32
	edges trie
	next  uint32 // the lowest offset that no node has
}

// add returns the number of a term, which must not be empty.
func (b *trieBuilder) add(term []cell) uint32 {
	n := &b.root
	for _, c := range term {
		i := slices.IndexFunc(n.children, func(child *trieNode) bool { return child.letter == c.letter })
		if i < 0 {
			i, n.children = len(n.children), append(n.children, &trieNode{letter: c.letter})
		}
		n = n.children[i]
	}
	if n.term == 0 {
		b.terms++
		n.term = b.terms
	}
	return n.term
}

func (b *trieBuilder) build() trie {
	b.edges = make(trie, math.MaxUint16)
	b.place(&b.root)
	return b.edges
}

// place gives n the next offset at which all its edges fit, and then places its children.
func (b *trieBuilder) place(n *trieNode) uint32 {
	var offset uint32
	slot := func(child *trieNode) *edge { return &b.edges[offset+uint32(child.letter)] }
	for fits := false; !fits; b.next++ {
		offset, b.edges = b.next, append(b.edges, edge{})
		fits = !slices.ContainsFunc(n.children, func(child *trieNode) bool { return slot(child).letter != 0 })
	}
	for _, child := range n.children {
		*slot(child) = edge{term: child.term, letter: child.letter}
	}
	for _, child := range n.children {
		node := b.place(child) // may move b.edges
		slot(child).node = node
	}
	return offset
}
