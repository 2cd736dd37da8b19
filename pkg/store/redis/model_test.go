package redis

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
	"github.com/weir-rls/weir/pkg/store/storetest"
)

// linkFault is what becomes of the commands between one replica and Redis.
type linkFault int32

const (
	sound linkFault = iota
	stalled
	lateReplies
	cut
	lostReplies
	// delayedPastFailure fails a command at once, and delivers it a little later.
	delayedPastFailure
	linkFaults
)

const (
	shortDeadline = 6 * time.Millisecond
	linkDelay     = 3 * shortDeadline
)

var errLink = errors.New("the link failed")

// link puts faults between a replica and a real Redis of any topology.
type link struct {
	withoutHello
	fault   atomic.Int32
	delayed sync.WaitGroup
}

func (l *link) set(fault linkFault) { l.fault.Store(int32(fault)) }

func (l *link) ProcessHook(next goredis.ProcessHook) goredis.ProcessHook {
	return func(ctx context.Context, cmd goredis.Cmder) error {
		return l.carry(ctx, []goredis.Cmder{cmd}, func(ctx context.Context, cmds []goredis.Cmder) error { return next(ctx, cmds[0]) })
	}
}

func (l *link) ProcessPipelineHook(next goredis.ProcessPipelineHook) goredis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []goredis.Cmder) error { return l.carry(ctx, cmds, next) }
}

func (l *link) carry(ctx context.Context, cmds []goredis.Cmder, next goredis.ProcessPipelineHook) error {
	if _, isScript := cmds[0].(once); !isScript {
		return next(ctx, cmds)
	}
	switch linkFault(l.fault.Load()) {
	case stalled:
		time.Sleep(linkDelay)
		return next(ctx, cmds)
	case lateReplies:
		defer time.Sleep(linkDelay)
		return next(ctx, cmds)
	case cut:
	case lostReplies:
		_ = next(ctx, cmds)
	case delayedPastFailure:
		var copies []goredis.Cmder
		for _, cmd := range cmds {
			copies = append(copies, copyOf(ctx, cmd))
		}
		l.delayed.Go(func() {
			time.Sleep(probeInterval + linkDelay)
			_ = next(context.WithoutCancel(ctx), copies)
		})
	default:
		return next(ctx, cmds)
	}
	for _, cmd := range cmds {
		cmd.SetErr(errLink)
	}
	return errLink
}

// copyOf shares no memory with a command, whose shard will use that again.
func copyOf(ctx context.Context, cmd goredis.Cmder) goredis.Cmder {
	args := make([]any, len(cmd.Args()))
	for i, arg := range cmd.Args() {
		switch arg := arg.(type) {
		case *string:
			args[i] = *arg
		case []byte:
			args[i] = string(arg)
		default:
			args[i] = arg
		}
	}
	return goredis.NewCmd(ctx, args...)
}

// fleet is replicas of one Redis on one injected clock, each behind a link of its own.
type fleet struct {
	*storetest.Clock
	replicas []*replica
	links    []*link
}

func openFleet(t *testing.T, url string, size int) *fleet {
	f, prefix := &fleet{Clock: storetest.NewClock()}, rand.Text()
	for range size {
		s, err := Open(Options{Connection: Connection{URL: url}, KeyPrefix: prefix, Timeout: time.Minute, Clock: f.Now})
		require.NoError(t, err)
		l := new(link)
		s.client.AddHook(l)
		t.Cleanup(func() { _ = s.Close() })
		s.Warm(t.Context())
		f.replicas, f.links = append(f.replicas, &replica{Store: s, t: t}), append(f.links, l)
	}
	for _, r := range f.replicas {
		eventually(t, func() bool { return r.Status().Replicas == size })
	}
	return f
}

func (f *fleet) setAll(fault linkFault) {
	for _, l := range f.links {
		l.set(fault)
	}
}

func (f *fleet) heal() {
	f.setAll(sound)
	for _, r := range f.replicas {
		r.settle()
	}
}

// answers is what callers were told of one counter, kept as the counter that those answers make.
type answers struct {
	check    store.Check
	state    []byte
	refusals int
}

func (a *answers) open(now algorithm.Millis) *algorithm.Counter {
	counter := new(algorithm.Counter)
	counter.Open(a.check.Rule, a.check.Limit, a.state, now)
	return counter
}

func (a *answers) note(call *store.Call, i int) {
	check, result, counter := &call.Checks[i], &call.Results[i], a.open(call.Now)
	switch {
	case !call.Admitted():
		if !result.Fits && !result.Degraded {
			a.refusals++
		}
	case check.Rule.Kind.Distinct():
		counter.AdjustMember(check.Member, 1, call.Now)
	default:
		counter.Charge(check.Cost)
	}
	a.state, _ = counter.Save(nil)
}

// modelCounters has every kind with every OnFailure, with and without strikes, over several shards.
func modelCounters(random *mathrand.Rand) (counters []*answers) {
	strikes := &algorithm.Rule{Kind: algorithm.Strikes, Window: algorithm.Window{Length: algorithm.Day}, Ban: algorithm.Ban{After: 1000, For: 1, Max: 1}}
	for _, kind := range algorithm.Kinds() {
		for _, onFailure := range []store.OnFailure{store.CountLocally, store.CountLocally, store.Allow, store.Refuse, store.Fail} {
			check := hitOf(random.Uint64(), []float64{4, 12, 60}[random.IntN(3)])
			check.ID[0], check.ID[1], check.OnFailure = 0, byte(8*random.IntN(3)), onFailure
			check.Rule = &algorithm.Rule{Kind: kind, Window: algorithm.Window{Length: algorithm.Hour}}
			if random.IntN(2) == 0 {
				check.Strikes, check.StrikesID = strikes, hitOf(random.Uint64(), 0).ID.Beside(check.ID)
			}
			if kind != algorithm.Strikes {
				counters = append(counters, &answers{check: check})
			}
		}
	}
	return counters
}

func TestCountsFollowAnswers(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) string{
		"one Redis": func(t *testing.T) string { return testenv.StartRedis(t).URL },
		"Sentinel":  func(t *testing.T) string { return testenv.StartSentinel(t, testenv.Guard{}, "").URL },
		"Cluster":   func(t *testing.T) string { return testenv.StartCluster(t, testenv.Guard{}).URL },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := start(t)
			for seed := range uint64(2) {
				t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { runModel(t, openFleet(t, url, 3), seed) })
			}
		})
	}
}

func runModel(t *testing.T, f *fleet, seed uint64) {
	const steps, stepLength = 30, 700 * time.Millisecond
	random := mathrand.New(mathrand.NewPCG(seed, 1))
	counters := modelCounters(random)
	// The hour ends halfway through.
	f.Advance(time.Hour - steps/2*stepLength)
	var local, shared int
	for step := range steps {
		f.Advance(stepLength)
		if step%10 == 9 {
			f.heal()
			reset := counters[random.IntN(len(counters))]
			require.NoError(t, f.replicas[random.IntN(3)].Forget(t.Context(), reset.check.ID, reset.check.Rule))
			reset.state = nil
		} else if step > 0 {
			f.links[random.IntN(3)].set(linkFault(random.IntN(int(linkFaults))))
		}

		var noting sync.Mutex
		var callers sync.WaitGroup
		for range 24 {
			r, call, picked := f.replicas[random.IntN(3)], new(store.Call), random.Perm(len(counters))[:1+random.IntN(3)]
			for _, at := range picked {
				check := counters[at].check
				if check.Member[0] = byte(random.IntN(16)); !check.Rule.Kind.Distinct() {
					check.Member, check.Cost = algorithm.Member{}, algorithm.Hits(float64(1+random.IntN(2)))
				}
				check.Room = check.Limit - check.Cost
				call.Checks = append(call.Checks, check)
			}
			ctx := deadlineIn{t.Context(), []time.Duration{shortDeadline, shortDeadline, time.Minute}[random.IntN(3)]}
			callers.Go(func() {
				if r.Decide(ctx, call) != nil {
					return
				}
				noting.Lock()
				defer noting.Unlock()
				for i, at := range picked {
					if counters[at].note(call, i); call.Results[i].Degraded {
						local++
					} else {
						shared++
					}
				}
			})
		}
		callers.Wait()
	}
	f.heal()
	for _, l := range f.links {
		l.delayed.Wait()
	}

	require.Greater(t, min(local, shared), 50, "the run must have both kinds of answer")
	for _, a := range counters {
		peek := a.check
		peek.Op = store.Peek
		call := f.replicas[0].decideWithin(time.Minute, peek)
		var refilled algorithm.Amount
		if peek.Rule.Kind == algorithm.TokenBucket {
			// Each replica's charges are taken to have refilled on their own.
			refilled = peek.Limit.Times(3 * float64(steps*stepLength) / float64(time.Hour))
		}
		require.InDelta(t, a.open(call.Now).Used().Float(), call.Results[0].Before.Float(), refilled.Float(), "%c, %s", peek.Rule.Kind, peek.OnFailure)
		if peek.Strikes != nil {
			require.LessOrEqual(t, f.replicas[0].used(store.Check{ID: peek.StrikesID, Rule: peek.Strikes}), a.refusals, "strikes that no answer earned")
		}
	}
	for _, r := range f.replicas {
		require.Zero(t, r.Status().Dropped)
	}
}
