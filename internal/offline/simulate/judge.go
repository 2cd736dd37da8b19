package simulate

import (
	"bufio"
	"cmp"
	"io"
	"time"

	"github.com/weir-rls/weir/internal/offline/sandbox"
	"github.com/weir-rls/weir/internal/offline/traffic"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
)

// judge decides requests, sums them up and writes their answers.
type judge struct {
	Options
	// main and other run the policy and the one that it is compared with.
	main, other *sandbox.Sandbox
	tally       *tally
	out         *bufio.Writer
}

func newJudge(options Options) *judge {
	return &judge{Options: options, tally: newTally(options), out: bufio.NewWriterSize(cmp.Or(options.Verdicts, io.Discard), 64<<10)}
}

// open starts the clocks at the time of the first request, and does nothing after that.
func (j *judge) open(start time.Time) {
	if j.main != nil {
		return
	}
	if j.main = sandbox.New(j.Policy, start, j.Sandbox); j.Compare != nil {
		j.other = sandbox.New(j.Compare, start, j.Sandbox)
	}
}

// prepare does the work that need not wait for earlier batches.
func (j *judge) prepare(work *batch) {
	for i, next := range work.toDecide {
		if work.main[i].prepare(j.main, j.Policy, &next.Event); j.Compare != nil {
			work.other[i].prepare(j.other, j.Compare, &next.Event)
		}
	}
}

// decide takes prepared batches one at a time, in order.
func (j *judge) decide(work *batch) error {
	for i, next := range work.toDecide {
		var other *engine.Decision
		decision := work.main[i].finish(j.main, &next.Event)
		if j.Compare != nil {
			other = work.other[i].finish(j.other, &next.Event)
		}
		if decision == nil {
			next.answer = append(next.answer, loadAnswer...)
			continue
		}
		j.tally.add(&next.Event, j.main.Now(), decision, other)
		if j.Verdicts != nil {
			next.answer = appendVerdict(next.answer, decision, other)
		}
	}
	for _, done := range work.toAnswer {
		if _, err := j.out.Write(done.answer); err != nil {
			return err
		}
	}
	return nil
}

// hearing is one event before one policy. It can be used again, which keeps its memory.
type hearing struct {
	call      policy.Call
	described []policy.Descriptor
	decision  engine.Decision
}

func (h *hearing) prepare(box *sandbox.Sandbox, p *policy.Policy, e *traffic.Event) {
	h.call = policy.Call{Domain: e.Domain, Hits: e.Hits, Descriptors: e.Descriptors}
	if len(e.Descriptors) == 0 {
		h.described = sandbox.Describe(h.described[:0], p.Domains[e.Domain], e.Attributes)
		h.call.Descriptors = h.described
	}
	box.Prepare(&h.call, &h.decision)
}

// finish returns nil if the event is no request.
func (h *hearing) finish(box *sandbox.Sandbox, e *traffic.Event) *engine.Decision {
	box.AdvanceTo(e.At)
	if e.Load != nil {
		_ = box.PushLoad(e.Domain, *e.Load) // a policy without the load signal ignores the figure
	}
	if !e.IsRequest() {
		return nil
	}
	_ = box.Finish(&h.decision) // only a call with no domain or descriptor fails
	return &h.decision
}
