package challenge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weir-rls/weir/internal/outage"
	"github.com/weir-rls/weir/internal/periodic"
	"github.com/weir-rls/weir/internal/serving/record"
	"github.com/weir-rls/weir/pkg/store"
)

const (
	recordName = "challenge-secrets"
	// recordLife outlasts any pass, and starts again every renewEvery.
	recordLife = MaxPassLife + 24*time.Hour
	renewEvery = time.Hour
	syncEvery  = 2 * time.Second
	// leadTime lets every replica learn of a new key before any signs with it.
	leadTime = 5 * syncEvery
	// firstSyncTime bounds how long a policy waits for the secret before it goes into force.
	firstSyncTime   = time.Second
	minSecretLength = 32
)

// ErrGivenSecret is Rotate's answer when Weir does not own the secret.
var ErrGivenSecret = errors.New("the challenge secret is given by a setting, so change it there")

// SecretOptions says where secrets come from: Given, or File, or else Records.
type SecretOptions struct {
	// Given holds secrets, separated by white space. The first signs, and all are accepted.
	Given string
	// File holds the same, and is read again while the server runs.
	File    string
	Records store.Records
	Clock   func() time.Time
	Log     *slog.Logger
}

// Secrets holds the keys that sign passes. Readers use a copy in memory, which Run keeps up to date.
type Secrets struct {
	options SecretOptions
	clock   func() time.Time
	ring    atomic.Pointer[ring]
	// wanted is set once a policy has had a challenge. Until then the store is left alone.
	wanted atomic.Bool
	// renewAt is when the record's life is next extended, in Unix milliseconds.
	renewAt atomic.Int64
}

// NewSecrets fails if given secrets cannot be read or are too weak. It does not touch the store.
func NewSecrets(options SecretOptions) (*Secrets, error) {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	s := &Secrets{options: options, clock: options.Clock}
	if s.clock == nil {
		s.clock = time.Now
	}
	s.ring.Store(new(ring))
	switch {
	case options.Given != "" && options.File != "":
		return nil, errors.New("give the challenge secret or its file, not both")
	case options.Given != "":
		return s, s.take(options.Given)
	case options.File != "":
		return s, s.readFile()
	default:
		return s, nil
	}
}

func (s *Secrets) given() bool { return s.options.Given != "" || s.options.File != "" }

func (s *Secrets) readFile() error {
	text, err := os.ReadFile(s.options.File)
	if err != nil {
		return fmt.Errorf("challenge secret: %w", err)
	}
	if err := s.take(strings.TrimPrefix(string(text), "\ufeff")); err != nil {
		return fmt.Errorf("%s: %w", s.options.File, err)
	}
	return nil
}

func (s *Secrets) take(text string) error {
	var given ring
	for i, secret := range strings.Fields(text) {
		if len(secret) < minSecretLength || strings.ContainsFunc(secret, func(r rune) bool { return r < '!' || r > '~' }) {
			return fmt.Errorf("challenge secret %d must be at least %d ASCII characters with no space; make one with: openssl rand -hex 32", i+1, minSecretLength)
		}
		given = append(given, &key{Secret: secret, Retires: math.MaxInt64})
	}
	if len(given) == 0 || len(given) > maxKeys {
		return fmt.Errorf("found %d challenge secrets; give from 1 to %d", len(given), maxKeys)
	}
	s.ring.Store(&given)
	return nil
}

func (s *Secrets) held() ring { return *s.ring.Load() }

// signer makes up a key if the store has not been reached yet. The other replicas learn of it when the store is back.
func (s *Secrets) signer(now time.Time) *key {
	if held := s.ring.Load(); len(*held) == 0 {
		s.ring.CompareAndSwap(held, &ring{newKey(now, MaxPassLife)})
	}
	return s.held().signer(now)
}

// prepare fetches or creates the stored secret, the first time that it is called.
func (s *Secrets) prepare() {
	if !s.wanted.Swap(true) {
		ctx, cancel := context.WithTimeout(context.Background(), firstSyncTime)
		defer cancel()
		_ = s.Sync(ctx) // Run tries again, and reports
	}
}

// Run calls Sync until the context ends.
func (s *Secrets) Run(ctx context.Context) {
	failures := outage.NewLog(s.options.Log, "cannot refresh the challenge secret; the one in memory stays in use", "")
	for range periodic.Ticks(ctx, syncEvery) {
		failures.Note(s.Sync(ctx))
	}
}

// Sync reads the file again, or brings this replica and the store to the same keys.
func (s *Secrets) Sync(ctx context.Context) error {
	switch {
	case s.options.File != "":
		return s.readFile()
	case s.given() || !s.wanted.Load():
		return nil
	}
	return s.update(ctx, func(known ring, now time.Time) *key {
		if len(known) > 0 {
			return nil
		}
		return newKey(now, MaxPassLife)
	})
}

// Rotate replaces the stored secret. Passes that older ones signed stay good for the grace, and with none are void at once.
func (s *Secrets) Rotate(ctx context.Context, grace time.Duration) error {
	if s.given() {
		return ErrGivenSecret
	}
	return s.update(ctx, func(known ring, now time.Time) *key {
		next := newKey(now, 0)
		if grace > 0 {
			next = newKey(now.Add(leadTime), min(grace, MaxPassLife))
		}
		if len(known) > 0 {
			// It must be the newest, whatever the clocks of other replicas say.
			next.From = max(next.From, known[0].From+1)
		}
		return next
	})
}

// update stores the union of the stored keys, this replica's, and the one that add returns, if any.
func (s *Secrets) update(ctx context.Context, add func(known ring, now time.Time) *key) error {
	var keys ring
	var value []byte
	now := s.clock()
	err := record.Record{Store: s.options.Records, Name: recordName}.Update(ctx, recordLife, func(old []byte) []byte {
		s.adopt(decodeRing(old), now) // so that a store which only reads still shares its keys
		keys = s.held()
		if added := add(keys, now); added != nil {
			keys = keys.union(ring{added}, now)
		}
		value, _ = json.Marshal(keys) // keys hold only text and integers
		return value
	})
	if err != nil {
		return err
	}
	if s.adopt(keys, now); now.UnixMilli() < s.renewAt.Load() {
		return nil
	}
	// If another replica came first, its write has renewed the record.
	if _, err = s.options.Records.Swap(ctx, []store.Swap{{Name: recordName, Old: value, New: value, TTL: recordLife}}); err == nil {
		s.renewAt.Store(now.Add(renewEvery).UnixMilli())
	}
	return err
}

func (s *Secrets) adopt(keys ring, now time.Time) {
	for {
		held := s.ring.Load()
		if s.ring.CompareAndSwap(held, new(held.union(keys, now))) {
			return
		}
	}
}
