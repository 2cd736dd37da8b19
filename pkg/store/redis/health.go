package redis

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/weir-rls/weir/pkg/store"
)

const (
	// reportInterval spaces out the log's lines about one problem.
	reportInterval = 10 * time.Second
	// Redis is slow while at least slowCalls recent calls, and slowShare of them all, missed its answer.
	// Each quarter of a second leaves callDecay of the weight of those before.
	slowCalls, slowShare, callDecay = 5, 0.01, 0.97
	// evictingFor is how long one eviction keeps the store unhealthy.
	evictingFor = 5 * time.Minute
	// replicaReadings is how many of the latest counts of replicas are kept. The largest is used,
	// since after an outage they come back one by one.
	replicaReadings = 32
	// maxServers bounds the Redis servers whose evictions are followed.
	maxServers = 256
)

// health follows how Redis is doing, and tells the log.
type health struct {
	log                              *slog.Logger
	outages, slowness, evictionLines rate.Sometimes
	replicaCount                     atomic.Int64

	mu sync.Mutex
	// broken counts the shards whose breakers are open, and cause is the latest reason.
	broken int
	cause  error
	worked bool
	// reported is the problem that the log last told of.
	reported      store.Problem
	asked, missed float64
	readings      []int
	// evictedKeys holds each server's count when it was last read. It is nil if Redis does not tell.
	evictedKeys map[string]int64
	evictions   uint64
	evictedAt   time.Time
}

func newHealth(log *slog.Logger) *health {
	h := &health{log: log, evictedKeys: map[string]int64{}}
	h.outages.Interval, h.slowness.Interval, h.evictionLines.Interval = reportInterval, reportInterval, reportInterval
	h.replicaCount.Store(1)
	return h
}

func (h *health) status() store.Status {
	h.mu.Lock()
	defer h.mu.Unlock()
	status := store.Status{Shared: true, Replicas: h.replicas(), Evictions: h.evictions}
	status.Problem, status.Detail = h.problemLocked()
	return status
}

const evictingDetail = "Redis is evicting keys, so counts and bans are being lost; set maxmemory-policy to noeviction, and raise maxmemory"

func (h *health) problemLocked() (store.Problem, string) {
	switch {
	case h.broken > 0 && !h.worked && remedyFor(h.cause) != "":
		return store.Rejected, "Redis refuses Weir, which is therefore not ready; " + remedyFor(h.cause)
	case h.broken > 0:
		return store.Unreachable, "Redis is out of reach; limits follow on_store_failure"
	case h.missed >= slowCalls && h.missed >= slowShare*h.asked:
		return store.Slow, fmt.Sprintf("Redis answers too late for %.0f%% of calls, which follow on_store_failure; "+
			"give Envoy's filter a longer timeout, or Redis and Weir more processor time", 100*min(h.missed/h.asked, 1))
	case h.evictions > 0 && time.Since(h.evictedAt) < evictingFor:
		return store.Evicting, evictingDetail
	default:
		return "", ""
	}
}

// remedyFor says what to do about an error with which Redis refuses this service, and nothing for any other.
// It reads the text, since a script or the Sentinel client passes on only that.
func remedyFor(err error) string {
	for _, refusal := range []struct {
		marks  []string
		remedy string
	}{
		{[]string{"NOAUTH", "unauthenticated", "WRONGPASS", "invalid password", "ERR AUTH", "no password is set"}, "check the user and the password"},
		{[]string{"NOPERM", "ACL failure", "user executing the script"}, "give the user the commands and keys that docs/operations.md lists"},
		{[]string{"unknown command", "Unknown Redis command", "unsupported command", "syntax error"}, "use Redis 6.2 or later, or Valkey, with Lua scripts allowed"},
		{[]string{"MOVED ", "CROSSSLOT"}, "it is a Cluster, so start the URL with redis+cluster://, or set REDIS_TYPE=cluster"},
		{[]string{"cluster support disabled"}, "it is not a Cluster, so start the URL with redis://, or set REDIS_TYPE=single"},
		{[]string{"DB index", "SELECT is not allowed"}, "name a database that it has"},
		{[]string{"DENIED"}, "it is in protected mode, so give it a password"},
	} {
		if slices.ContainsFunc(refusal.marks, func(mark string) bool { return strings.Contains(err.Error(), mark) }) {
			return refusal.remedy
		}
	}
	return ""
}

func (h *health) noteWorking() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.worked = true
}

// noteOutage records a failure, and how many more breakers it opened.
func (h *health) noteOutage(cause error, opened int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.broken, h.cause = h.broken+opened, cause
	h.outages.Do(func() {
		_, detail := h.problemLocked()
		h.reported = store.Unreachable
		h.log.Error(detail, "error", cause)
	})
}

func (h *health) noteRecovery() {
	h.mu.Lock()
	defer h.mu.Unlock()
	// The calls that timed out as the outage began say nothing of how quick Redis is now.
	h.broken, h.asked, h.missed = h.broken-1, 0, 0
	if h.broken == 0 && h.reported == store.Unreachable {
		h.reported = ""
		h.log.Warn("Redis is back")
	}
}

func (h *health) noteCalls(asked, missed int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.asked, h.missed = h.asked*callDecay+float64(asked), h.missed*callDecay+float64(missed)
	switch problem, detail := h.problemLocked(); {
	case problem == store.Slow:
		h.slowness.Do(func() {
			h.reported = problem
			h.log.Error(detail)
		})
	case h.broken == 0 && h.reported == store.Slow:
		h.reported = ""
		h.log.Warn("Redis answers in time again")
	}
}

func (h *health) replicas() int { return int(h.replicaCount.Load()) }

func (h *health) noteReplicas(count int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.readings = append(h.readings[max(len(h.readings)+1-replicaReadings, 0):], count)
	h.replicaCount.Store(int64(max(slices.Max(h.readings), 1)))
}

func (h *health) seesEvictions() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.evictedKeys != nil
}

// noteEvictions takes a server's count of evicted keys, which is negative if it does not tell.
func (h *health) noteEvictions(server string, count int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.evictedKeys == nil {
		return
	}
	if count < 0 {
		h.evictedKeys = nil
		h.log.Warn("Redis does not allow INFO, so its evictions go unnoticed; allow it, or set maxmemory-policy to noeviction")
		return
	}
	before, known := h.evictedKeys[server]
	if known && count > before {
		h.evictions, h.evictedAt = h.evictions+uint64(count-before), time.Now()
		h.evictionLines.Do(func() { h.log.Error(evictingDetail, "evicted", h.evictions) })
	}
	if len(h.evictedKeys) >= maxServers {
		clear(h.evictedKeys)
	}
	h.evictedKeys[server] = max(count, before)
}
