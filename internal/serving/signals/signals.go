// Package signals runs the signals that a policy turns on, each of which gives calls an attribute.
// Each signal is a package below this one, and implements package signal's interface.
// A signal whose data cannot be read has its neutral value.
package signals

import (
	"cmp"
	"context"
	"iter"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-rls/weir/internal/periodic"
	"github.com/weir-rls/weir/internal/serving/signals/signal"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

// Options configures the signals. Only the records are required.
type Options struct {
	Records store.Records
	// Remote says that reading a record takes a round trip, so calls avoid waiting for one.
	Remote bool
	// Virtual is a clock that replaces the system's. Calls then do all the work themselves, in a
	// repeatable order: Run is not needed, and load comes from PushLoad alone.
	Virtual func() time.Time
	// Suppose lets a call state a signal's value, to ask what would happen. It is not for live traffic.
	Suppose bool
	// PrometheusAuthFile holds the Authorization header for Prometheus queries.
	PrometheusAuthFile string
	Log                *slog.Logger
}

// Signals implements engine.Signals. It is safe for concurrent use.
type Signals struct {
	options     Options
	definitions []signal.Definition
	profiles    *signal.Profiles
	domains     atomic.Pointer[map[string]*domainSignals]
	calls       sync.Pool
	// reloaded wakes Run after a change of policy.
	reloaded chan struct{}
	// syncedAt is when a virtual clock last led to a sync.
	syncedAt atomic.Int64
}

// domainSignals is the signals of one domain. It lasts across reloads.
type domainSignals struct {
	env signal.Env
	// current is the domain in the latest policy.
	current atomic.Pointer[policy.Domain]
	// all holds every signal, whether it is on or not, in the order of the definitions.
	all     []instance
	syncing sync.Mutex
}

type instance struct {
	signal.Signal
	definition  *signal.Definition
	unavailable atomic.Uint64
}

// New returns signals that observe nothing until SetPolicy.
func New(options Options) *Signals {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	s := &Signals{options: options, definitions: definitions(), reloaded: make(chan struct{}, 1)}
	s.profiles = signal.NewProfiles(options.Records, options.Remote && options.Virtual == nil, s.now, s.definitions)
	s.calls.New = func() any { return new(signal.Call) }
	s.domains.Store(&map[string]*domainSignals{})
	return s
}

func (s *Signals) now() algorithm.Millis {
	if s.options.Virtual != nil {
		return algorithm.At(s.options.Virtual())
	}
	return algorithm.At(time.Now())
}

// SetPolicy implements engine.Signals. What was learned of a domain carries over.
func (s *Signals) SetPolicy(p *policy.Policy) {
	before, domains := *s.domains.Load(), map[string]*domainSignals{}
	for name, domain := range p.Domains {
		if domain.Signals == nil {
			continue
		}
		d := before[name]
		if d == nil {
			d = s.newDomain(name)
		}
		domains[name] = d
		if d.current.Store(domain); !s.options.Remote && s.options.Virtual == nil {
			d.sync(context.Background())
		}
	}
	s.domains.Store(&domains)
	select {
	case s.reloaded <- struct{}{}:
	default:
	}
}

func (s *Signals) newDomain(name string) *domainSignals {
	d := &domainSignals{all: make([]instance, len(s.definitions)), env: signal.Env{
		Records: s.options.Records, Seed: policy.Digest(store.ID{}, "signals", name), Now: s.now,
		PrometheusAuthFile: s.options.PrometheusAuthFile, Log: s.options.Log,
	}}
	for i := range s.definitions {
		d.all[i].definition, d.all[i].Signal = &s.definitions[i], s.definitions[i].New(d.env)
	}
	return d
}

// on yields the signals that a version of the domain has on, each with its entry in the policy.
func (d *domainSignals) on(domain *policy.Domain) iter.Seq2[*instance, *policy.Signal] {
	return func(yield func(*instance, *policy.Signal) bool) {
		for i := range d.all {
			if entry := domain.Signal(d.all[i].definition.Name); entry != nil && !yield(&d.all[i], entry) {
				return
			}
		}
	}
}

// sync exchanges the domain's records with the store. One that fails goes stale, which its readers notice and count.
func (d *domainSignals) sync(ctx context.Context) {
	d.syncing.Lock()
	defer d.syncing.Unlock()
	domain := d.current.Load()
	for each := range d.on(domain) {
		_ = each.Sync(ctx, domain, d.env.Now())
	}
}

// Run keeps this replica in step with the store, and polls outside sources, until the context ends.
func (s *Signals) Run(ctx context.Context) {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	interval := signal.SyncEvery.Duration()
	tasks.Go(func() { s.profiles.ServeReads(ctx) })
	tasks.Go(func() { periodic.Run(ctx, interval, func() { s.Flush(ctx) }) })
	for ctx.Err() == nil {
		untilReload, stop := context.WithCancel(ctx)
		var following sync.WaitGroup
		for _, d := range *s.domains.Load() {
			following.Go(func() { periodic.Run(untilReload, interval, func() { d.sync(ctx) }) })
			domain := d.current.Load()
			for each := range d.on(domain) {
				if poll := each.definition.Poll; poll != nil {
					following.Go(func() { poll(untilReload, d.env, domain) })
				}
			}
		}
		select {
		case <-ctx.Done():
		case <-s.reloaded:
		}
		stop()
		following.Wait()
	}
}

// Flush exchanges what this replica has learned of callers. A server calls it as it stops.
func (s *Signals) Flush(ctx context.Context) {
	if len(*s.domains.Load()) > 0 {
		s.profiles.Sync(ctx)
	}
}

// catchUp does on a virtual clock what Run does on a real one.
func (s *Signals) catchUp(ctx context.Context, now algorithm.Millis) {
	if last := s.syncedAt.Load(); s.options.Virtual == nil || last != 0 && now < algorithm.Millis(last)+signal.SyncEvery {
		return
	}
	s.syncedAt.Store(int64(now))
	s.Flush(ctx)
	for _, d := range *s.domains.Load() {
		d.sync(ctx)
	}
}
