package redis

import (
	"bytes"
	"encoding/hex"
	"strconv"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

// Everything in this file is stored data. docs/storage.md describes it.

// formatName starts every key, and carries the format's version.
const formatName = "weir1:"

// clusterTags are the hash tags of a Cluster's shards. Their slots are evenly spaced, so that any
// number of primaries with equal ranges of slots gets a near-equal share. A single Redis uses the first.
var clusterTags = [...]string{
	"8n", "bq", "ps", "ei", "wk", "3v", "md", "ss", "aq", "tk", "fi", "3w",
	"9v", "ci", "qk", "dq", "b7", "p5", "6v", "rk", "x8", "us", "e", "a7",
}

// grace is how long a key outlives its meaning. It gives upkeep time to unlink a large hash,
// which Redis would free on its main thread if it expired.
const grace = 5 * algorithm.Second

// markerField is in every hash. No counter's field is as short.
const markerField = "-"

// receiptLife is how long Redis keeps a replica's latest reply.
const receiptLife = algorithm.Hour

// layout names the keys of one shard. A proxy routes a script by its first key, so every script
// that touches counters names clock first.
type layout struct{ prefix, clock, due, replicas, receipt, fence string }

func newLayout(userPrefix, tag, replica string) layout {
	prefix := userPrefix + formatName + "{" + tag + "}:"
	return layout{
		prefix: prefix, clock: prefix + "clock", due: prefix + "due", replicas: prefix + "replicas",
		receipt: prefix + "receipt:" + replica, fence: prefix + "fence:" + replica,
	}
}

// generation is the stretch of time in which counters of one kind and window are written to one hash.
type generation struct {
	kind algorithm.Kind
	// window is a calendar period's real length.
	window, start, end algorithm.Millis
}

// generationAt gives a rule's generation. Short windows share one, which lasts at least a second,
// because a batch must reach Redis within the generation that it was planned for.
func generationAt(rule *algorithm.Rule, now algorithm.Millis) generation {
	span := rule.Window
	if span.Period != "" {
		start, end := span.Bounds(now)
		return generation{rule.Kind, end - start, start, end}
	}
	span.Length *= (algorithm.Second + span.Length - 1) / span.Length
	start, end := span.Bounds(now)
	return generation{rule.Kind, rule.Window.Length, start, end}
}

func (g generation) before() generation {
	g.start, g.end = 2*g.start-g.end, g.start
	return g
}

// dies is when nothing reads the generation's hash any more.
func (g generation) dies() algorithm.Millis {
	if g.kind.Fixed() {
		return g.end
	}
	return 2*g.end - g.start
}

// inHashes reports whether the kind is kept in hashes. Strikes are few, and outlast any window.
func inHashes(kind algorithm.Kind) bool { return kind != algorithm.Strikes }

// hasOwnKey reports whether state of the kind can outlive a hash, and then needs a key of its own.
func hasOwnKey(kind algorithm.Kind) bool {
	return kind == algorithm.TokenBucket || kind == algorithm.Strikes
}

func (l layout) hash(g generation) string {
	return l.prefix + string(g.kind) + ":" + strconv.FormatInt(int64(g.window), 10) + ":" + strconv.FormatInt(int64(g.start), 10)
}

// ownKey names a counter's own key. Redis Enterprise reads a hash tag up to the last closing brace, so
// an ID that holds one is written in hexadecimal. Format 1 did not do that: former is the name that it gave.
func (l layout) ownKey(kind algorithm.Kind, id store.ID) (key, former string) {
	key = l.prefix + string(kind) + ":" + string(id[:])
	if bytes.IndexByte(id[:], '}') < 0 {
		return key, ""
	}
	return l.prefix + string(kind) + ":" + hex.EncodeToString(id[:]), key
}
