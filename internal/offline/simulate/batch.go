package simulate

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// The sizes at which a batch is handed over, and how many there are.
const (
	batchRequests = 256
	batchBytes    = 1 << 20
	batchCount    = 6
)

// batch is work for the decider: requests to decide, in order of time, and then requests to answer, in order of input.
type batch struct {
	toDecide, toAnswer []*request
	bytes              int
	// main and other go with toDecide, for the policy and the one that it is compared with.
	main, other [batchRequests]pending
}

func (b *batch) full() bool {
	return max(len(b.toDecide), len(b.toAnswer)) == batchRequests || b.bytes > batchBytes
}

// batches runs the decider beside the reader. Batches are prepared side by side, and decided in turn.
type batches struct {
	decider *decider
	filling *batch
	done    chan *batch
	group   *errgroup.Group
	// turn is closed once every batch that was handed over is decided.
	turn chan struct{}
}

// startBatches also returns a context that ends when an answer cannot be written.
func startBatches(ctx context.Context, d *decider) (*batches, context.Context) {
	b := &batches{decider: d, filling: new(batch), done: make(chan *batch, batchCount), turn: make(chan struct{})}
	for range batchCount - 1 {
		b.done <- new(batch)
	}
	close(b.turn)
	b.group, ctx = errgroup.WithContext(ctx)
	return b, ctx
}

// handOver starts on the filled batch and waits for one that is done. It returns that one's
// answered requests, in a slice that lasts until the next is added.
func (b *batches) handOver() (answered []*request) {
	work, turn, nextTurn := b.filling, b.turn, make(chan struct{})
	if len(work.toDecide) > 0 {
		b.decider.open(work.toDecide[0].At)
	}
	b.group.Go(func() error {
		b.decider.prepare(work)
		<-turn
		err := b.decider.decide(work)
		close(nextTurn)
		b.done <- work
		return err
	})
	used := <-b.done
	b.filling, b.turn, answered = used, nextTurn, used.toAnswer
	used.toDecide, used.toAnswer, used.bytes = used.toDecide[:0], used.toAnswer[:0], 0
	return answered
}

// finish hands over what is left and waits for all of it.
func (b *batches) finish() error {
	b.handOver()
	return b.group.Wait()
}
