package rls

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// processor is a service on a virtual clock that decides calls in order.
type processor struct {
	*shedder
	now     time.Duration
	waiting []context.Context
}

type deadlineAt struct {
	context.Context
	at time.Time
}

func (d deadlineAt) Deadline() (time.Time, bool) { return d.at, true }

// run offers so many calls a millisecond, with 20 ms deadlines, and counts those that were decided in time and those that were shed.
func (p *processor) run(milliseconds, offered, capacity int) (inTime, shed int) {
	for range milliseconds {
		p.now += time.Millisecond
		for range offered {
			if ctx, err := p.accept(deadlineAt{context.Background(), p.origin.Add(p.now + 20*time.Millisecond)}, p.now); err != nil {
				shed++
			} else {
				p.waiting = append(p.waiting, ctx)
			}
		}
		for range min(capacity, len(p.waiting)) {
			p.start(p.waiting[0], p.origin.Add(p.now)).Add(-1)
			if deadline, _ := p.waiting[0].Deadline(); p.origin.Add(p.now).Before(deadline) {
				inTime++
			}
			p.waiting = p.waiting[1:]
		}
	}
	return inTime, shed
}

func TestOverloadIsShedAndAPauseIsNot(t *testing.T) {
	p := processor{shedder: newShedder(slog.New(slog.DiscardHandler))}
	p.run(100, 6, 10)
	_, shedInPause := p.run(12, 6, 0)
	_, shedAfter := p.run(500, 6, 10)
	require.Zero(t, shedInPause+shedAfter)

	p.run(500, 15, 10)
	inTime, _ := p.run(1000, 15, 10)
	require.Greater(t, inTime, 9000)

	p.run(500, 9, 10)
	inTime, shed := p.run(500, 9, 10)
	require.Equal(t, [2]int{4500, 0}, [2]int{inTime, shed})
	require.EqualValues(t, maxInFlight, p.limit.Load())
}

func TestCallsThatNeverFinishStopCounting(t *testing.T) {
	s := newShedder(slog.New(slog.DiscardHandler))
	accept := func(now time.Duration) error {
		_, err := s.accept(t.Context(), now)
		return err
	}
	for range maxInFlight {
		require.NoError(t, accept(time.Second))
	}
	require.Equal(t, codes.ResourceExhausted, status.Code(accept(2*inFlightStretch)))
	require.NoError(t, accept(4*inFlightStretch))
}

func TestAnExpiredCallIsNotRead(t *testing.T) {
	service := startService(t)
	ctx := &accepted{deadlineAt{t.Context(), time.Now().Add(-time.Millisecond)}, 0, new(atomic.Int64)}
	_, err := service.handle(nil, ctx, func(any) error { panic("the call was read") }, nil)
	require.Equal(t, codes.DeadlineExceeded, status.Code(err))
	_, expired := service.Shed()
	require.EqualValues(t, 1, expired)
}
