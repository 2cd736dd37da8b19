// Package minheap is container/heap with types.
package minheap

import (
	"container/heap"
	"slices"
)

// Item is what a heap holds.
type Item[T any] interface{ Before(other T) bool }

// Heap has its first item at index 0. The zero value is empty.
type Heap[T Item[T]] []T

// Push adds an item.
func (h *Heap[T]) Push(item T) {
	*h = append(*h, item)
	heap.Fix((*adapter[T])(h), len(*h)-1)
}

// Pop removes the first item.
func (h *Heap[T]) Pop() T {
	first := (*h)[0]
	heap.Pop((*adapter[T])(h))
	return first
}

// adapter passes no item as an interface value, which would allocate.
type adapter[T Item[T]] []T

func (a *adapter[T]) Len() int           { return len(*a) }
func (a *adapter[T]) Less(i, j int) bool { return (*a)[i].Before((*a)[j]) }
func (a *adapter[T]) Swap(i, j int)      { (*a)[i], (*a)[j] = (*a)[j], (*a)[i] }
func (a *adapter[T]) Push(item any)      { *a = append(*a, item.(T)) }

func (a *adapter[T]) Pop() any {
	*a = slices.Delete(*a, len(*a)-1, len(*a))
	return nil
}
