package simulate

import (
	"bufio"
	"cmp"
	"io"
	"time"

	"github.com/weir-rls/weir/internal/minheap"

	"github.com/weir-rls/weir/internal/offline/sandbox"
	"github.com/weir-rls/weir/internal/offline/traffic"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
)

// decider decides requests, sums them up and writes their answers.
type decider struct {
	Options
	// main and other run the policy and the one that it is compared with.
	main, other *runner
	tally       *tally
	out         *bufio.Writer
}

func newDecider(options Options) *decider {
	return &decider{Options: options, tally: newTally(options), out: bufio.NewWriterSize(cmp.Or(options.Verdicts, io.Discard), 64<<10)}
}

// open starts the clocks at the time of the first request, and does nothing after that.
func (d *decider) open(start time.Time) {
	if d.main != nil {
		return
	}
	if d.main = newRunner(d.Policy, start, d.Sandbox); d.Compare != nil {
		d.other = newRunner(d.Compare, start, d.Sandbox)
	}
	d.main.observe = d.Observe
}

// close ends the requests that outlast the traffic. Only an observer sees that.
func (d *decider) close() {
	if d.main != nil {
		d.main.endUntil(d.main.Now().Add(algorithm.MaxWindow.Duration()))
	}
}

// prepare does the work that need not wait for earlier batches.
func (d *decider) prepare(work *batch) {
	for i, next := range work.toDecide {
		if d.main.prepare(&work.main[i], &next.Event); d.other != nil {
			d.other.prepare(&work.other[i], &next.Event)
		}
	}
}

// decide takes prepared batches one at a time, in order.
func (d *decider) decide(work *batch) error {
	for i, next := range work.toDecide {
		var other *engine.Decision
		decision := d.main.finish(&work.main[i], &next.Event)
		if d.other != nil {
			other = d.other.finish(&work.other[i], &next.Event)
		}
		if decision != nil {
			d.tally.add(&next.Event, &work.main[i].sent, d.main.Now(), decision, other)
		}
		if d.Verdicts != nil {
			next.answer.set(decision, other)
		}
	}
	if d.Verdicts == nil {
		return nil
	}
	return writeAnswers(d.out, work.toAnswer)
}

// runner runs one policy, behind the proxy that each of its domains describes.
type runner struct {
	*sandbox.Sandbox
	policy  *policy.Policy
	proxies map[*policy.Domain]*traffic.Proxy
	observe func(Observation)
	// running holds the requests that have yet to end, of all those started.
	running minheap.Heap[*running]
	started int
}

func newRunner(p *policy.Policy, start time.Time, options sandbox.Options) *runner {
	r := &runner{Sandbox: sandbox.New(p, start, options), policy: p, proxies: map[*policy.Domain]*traffic.Proxy{nil: traffic.NewProxy(nil)}}
	for _, domain := range p.Domains {
		r.proxies[domain] = traffic.NewProxy(domain)
	}
	return r
}

// pending is one event's call to one policy. It can be used again, which keeps its memory.
type pending struct {
	sent      traffic.Sent
	call      policy.Call
	described []policy.Descriptor
	decision  engine.Decision
}

// prepare may run beside itself and beside finish.
func (r *runner) prepare(p *pending, e *traffic.Event) {
	p.call = policy.Call{Domain: e.Domain, Hits: e.Hits, Descriptors: e.Descriptors}
	if domain := r.policy.Domains[e.Domain]; len(e.Descriptors) == 0 {
		r.proxies[domain].Read(e, &p.sent)
		p.described = sandbox.Describe(p.described[:0], domain, p.sent.Attributes)
		p.call.Descriptors = p.described
	} else {
		p.sent = traffic.Sent{}
	}
	r.Prepare(&p.call, &p.decision)
}

// finish returns nil if the event is no request.
func (r *runner) finish(p *pending, e *traffic.Event) *engine.Decision {
	r.endUntil(e.At)
	r.AdvanceTo(e.At)
	if e.Load != nil {
		_ = r.PushLoad(e.Domain, *e.Load) // a policy without the load signal ignores the figure
	}
	if !e.IsRequest() {
		return nil
	}
	_ = r.Finish(&p.decision) // only a call with no domain or descriptor fails
	if r.observe != nil {
		r.observe(Observation{At: algorithm.At(r.Now()), Event: e, Sent: &p.sent, Decision: &p.decision})
	}
	if p.decision.Verdict.Admits() && !p.decision.Report {
		r.follow(p, e)
	}
	return &p.decision
}
