package redis

import (
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

// evictionSample is how many counters compete to stay when a table is full.
const evictionSample = 16

// worth ranks counters by how much it would matter to lose them: the fuller and the longer, the more.
func worth(fullness float64, lasts algorithm.Millis) float64 {
	return min(fullness, 1) * float64(lasts)
}

// leastWorth picks the counter to drop from a random sample of a table that is not empty.
func leastWorth[T any](table map[store.ID]T, worthOf func(T) float64) (victim store.ID) {
	sampled, least := 0, 0.0
	for id, item := range table {
		if worth := worthOf(item); sampled == 0 || worth < least {
			victim, least = id, worth
		}
		if sampled++; sampled == evictionSample {
			break
		}
	}
	return victim
}
