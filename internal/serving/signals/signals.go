// Package signals observes traffic and gives each call the attributes load, reputation,
// prompt_risk, cadence and surge.
//
// What is learned lives in the store's records: a profile for each caller, and a few boards for
// each domain. A replica works on its own copies, and exchanges them with the store twice a second.
// A signal whose record cannot be read has its neutral value.
package signals

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-rls/weir/internal/periodic"
	"github.com/weir-rls/weir/internal/serving/signals/prompt"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

type millis = algorithm.Millis

const (
	// syncEvery and freshFor together keep replicas within 2 s of each other.
	syncEvery = 500 * millis(1)
	freshFor  = algorithm.Second
	// boardLasts is how long a board is believed after the store last confirmed it.
	boardLasts = 5 * algorithm.Second
	// swapAttempts bounds the tries at a record that other replicas are changing too.
	swapAttempts = 4
)

// Options configures the signals. Only the records are required.
type Options struct {
	Records store.Records
	// Remote says that reading a record takes a round trip, so calls share them.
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
	options  Options
	clock    func() time.Time
	profiles *profiles
	watches  atomic.Pointer[map[string]*watch]
	// reloaded wakes Run after a change of policy.
	reloaded chan struct{}
	// syncedAt is when a virtual clock last led to a sync.
	syncedAt atomic.Int64
}

// watch is one domain's settings in the policy in force, and what outlives a reload.
type watch struct {
	*policy.Signals
	*boards
	classifier func() *prompt.Classifier
}

// boards is what is known of a domain as a whole.
type boards struct {
	seed        store.ID
	load        loadBoard
	epoch       epochBoard
	surge       surgeBoard
	waves       waveBoard
	unavailable map[string]*atomic.Uint64
}

// New returns signals that observe nothing until SetPolicy.
func New(options Options) *Signals {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	s := &Signals{options: options, clock: options.Virtual, reloaded: make(chan struct{}, 1)}
	if s.clock == nil {
		s.clock = time.Now
	}
	s.profiles = newProfiles(options.Records, options.Remote, s.now)
	s.watches.Store(&map[string]*watch{})
	return s
}

func (s *Signals) now() millis { return algorithm.At(s.clock()) }

// SetPolicy must be given each policy before the engine is. What was learned of a domain carries over.
func (s *Signals) SetPolicy(p *policy.Policy) {
	before, watches := *s.watches.Load(), map[string]*watch{}
	for name, domain := range p.Domains {
		if domain.Signals == nil {
			continue
		}
		w, old := &watch{Signals: domain.Signals}, before[name]
		if old == nil {
			old = &watch{Signals: &policy.Signals{}, boards: s.newBoards(name)}
		}
		w.boards, watches[name] = old.boards, w
		switch {
		case w.PromptRisk == nil:
		case old.PromptRisk != nil && slices.Equal(old.PromptRisk.Phrases, w.PromptRisk.Phrases):
			w.classifier = old.classifier
		default:
			w.classifier = sync.OnceValue(func() *prompt.Classifier { return prompt.New(domain.Signals.PromptRisk.Phrases) })
			if s.options.Virtual == nil {
				w.classifier() // so that no live call waits for its tables
			}
		}
		if !s.options.Remote && s.options.Virtual == nil {
			w.sync(context.Background(), s.now())
		}
	}
	s.watches.Store(&watches)
	select {
	case s.reloaded <- struct{}{}:
	default:
	}
}

func (s *Signals) newBoards(domain string) *boards {
	b := &boards{seed: policy.Digest(store.ID{}, "signals", domain), unavailable: map[string]*atomic.Uint64{}}
	named := func(kind string) record {
		return record{s.options.Records, recordName(kind, b.seed)}
	}
	b.load.record, b.epoch.record, b.surge.record, b.waves.record = named("load"), named("epoch"), named("surge"), named("waves")
	for _, name := range policy.SignalNames() {
		b.unavailable[name] = new(atomic.Uint64)
	}
	return b
}

// Run keeps this replica in step with the store, and polls the sources of load, until the context ends.
func (s *Signals) Run(ctx context.Context) {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	tasks.Go(func() { s.profiles.serveReads(ctx) })
	tasks.Go(func() { every(ctx, syncEvery, func() { s.profiles.save(ctx) }) })
	for ctx.Err() == nil {
		current, stop := context.WithCancel(ctx)
		var watching sync.WaitGroup
		for domain, w := range *s.watches.Load() {
			watching.Go(func() { every(current, syncEvery, func() { w.sync(ctx, s.now()) }) })
			for _, source := range s.loadSources(w.Load) {
				watching.Go(func() { s.poll(current, domain, w, source) })
			}
		}
		select {
		case <-ctx.Done():
		case <-s.reloaded:
		}
		stop()
		watching.Wait()
	}
}

// Flush saves what this replica has learned of callers. A server calls it as it stops.
func (s *Signals) Flush(ctx context.Context) { s.profiles.save(ctx) }

// every runs a task now, and then at each interval until the context ends.
func every(ctx context.Context, interval millis, task func()) {
	task()
	for range periodic.Ticks(ctx, interval.Duration()) {
		task()
	}
}

// catchUp does on a virtual clock what Run does on a real one.
func (s *Signals) catchUp(ctx context.Context, now millis) {
	if s.options.Virtual == nil {
		return
	}
	if last := s.syncedAt.Load(); last != 0 && now < millis(last)+syncEvery {
		return
	}
	s.syncedAt.Store(int64(now))
	s.profiles.save(ctx)
	for _, w := range *s.watches.Load() {
		w.sync(ctx, now)
	}
}

// sync exchanges the boards with the store. One that fails goes stale, which its readers notice and count.
func (w *watch) sync(ctx context.Context, now millis) {
	if w.Load != nil {
		_ = w.load.sync(ctx, now)
	}
	if w.Reputation != nil {
		_ = w.epoch.sync(ctx, now)
	}
	if w.Surge != nil {
		_ = w.surge.sync(ctx, w.Surge, now)
	}
	if w.Cadence != nil {
		_ = w.waves.sync(ctx, now)
	}
}
