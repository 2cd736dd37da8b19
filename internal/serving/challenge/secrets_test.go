package challenge

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/store"
	"github.com/weir-rls/weir/pkg/store/memory"
	"github.com/weir-rls/weir/pkg/store/storetest"
)

// fleet is a store that can be emptied or cut off, and the replicas on it.
type fleet struct {
	store.Records
	t     *testing.T
	clock *storetest.Clock
	down  bool
}

func newFleet(t *testing.T) *fleet {
	f := &fleet{t: t, clock: storetest.NewClock()}
	f.empty()
	return f
}

func (f *fleet) empty() { f.Records = memory.New(memory.Options{Clock: f.clock.Now}) }

func (f *fleet) Load(ctx context.Context, names []string) ([][]byte, error) {
	if f.down {
		return nil, store.ErrUnavailable
	}
	return f.Records.Load(ctx, names)
}

func (f *fleet) record() []byte {
	records, err := f.Load(f.t.Context(), []string{recordName})
	require.NoError(f.t, err)
	return records[0]
}

func (f *fleet) join(options SecretOptions) *replica {
	options.Records = f
	return startReplica(f.t, f.clock, options, challenging("l", "account", "difficulty: 1, pass_for: 30d"))
}

// sync lets one interval pass, in which each replica syncs.
func (f *fleet) sync(replicas ...*replica) {
	f.clock.Advance(syncEvery)
	for _, r := range replicas {
		require.NoError(f.t, r.secrets.Sync(f.t.Context()))
	}
}

func (r *replica) newPass() string          { return r.solve("account=a") }
func (r *replica) accepts(pass string) bool { return r.admits(pass, "account=a") }

func TestNothingIsStoredUntilAPolicyChallenges(t *testing.T) {
	f := newFleet(t)
	r := startReplica(t, f.clock, SecretOptions{Records: f}, "{name: l, by: [], limit: 1, per: 1s, escalate: {delay: {}}}")
	f.sync(r, f.join(SecretOptions{Given: secretOne}))
	assert.Nil(t, f.record())
	r.load(challenging("l", "account", ""))
	assert.NotNil(t, f.record())
}

func TestReplicasThatStartTogetherAgreeOnOneSecret(t *testing.T) {
	f := newFleet(t)
	replicas := make([]*replica, 8)
	var group errgroup.Group
	for i := range replicas {
		group.Go(func() error { replicas[i] = f.join(SecretOptions{}); return nil })
	}
	require.NoError(t, group.Wait())
	assert.Len(t, decodeRing(f.record()), 1)
	for _, r := range replicas {
		assert.True(t, r.accepts(replicas[0].newPass()))
	}
	assert.False(t, newFleet(t).join(SecretOptions{}).accepts(replicas[0].newPass()), "another installation")
}

func TestTheSecretLastsWhileItIsUsedAndThenExpires(t *testing.T) {
	f := newFleet(t)
	r := f.join(SecretOptions{})
	first := f.record()
	for range 10 {
		f.clock.Advance(recordLife / 2)
		require.Equal(t, first, f.record())
		f.sync(r)
	}
	f.clock.Advance(recordLife)
	assert.Nil(t, f.record())
}

func TestPassesSurviveAnEmptiedOrDamagedStore(t *testing.T) {
	f := newFleet(t)
	old := f.join(SecretOptions{})
	before := old.newPass()
	f.empty()
	f.clock.Advance(time.Second)
	newcomer := f.join(SecretOptions{})
	meanwhile := newcomer.newPass()
	f.sync(old, newcomer)
	for _, r := range []*replica{old, newcomer} {
		assert.True(t, r.accepts(before))
		assert.True(t, r.accepts(meanwhile))
	}

	for _, damage := range []string{"{", "[null, {}]"} {
		_, err := f.Swap(t.Context(), []store.Swap{{Name: recordName, Old: f.record(), New: []byte(damage), TTL: time.Hour}})
		require.NoError(t, err)
		f.sync(old)
		assert.True(t, f.join(SecretOptions{}).accepts(before))
	}
}

func TestAReplicaThatStartsInAnOutageChallengesAndIsBelievedAfterwards(t *testing.T) {
	f := newFleet(t)
	old := f.join(SecretOptions{})
	f.down = true
	newcomer := f.join(SecretOptions{})
	pass := newcomer.newPass()
	assert.True(t, newcomer.accepts(pass))
	assert.True(t, old.accepts(old.newPass()))
	require.ErrorIs(t, old.secrets.Rotate(t.Context(), 0), store.ErrUnavailable)

	f.down = false
	f.sync(newcomer, old)
	assert.True(t, old.accepts(pass))
	assert.True(t, newcomer.accepts(old.newPass()))
}

func TestAGentleRotationRejectsNoPassUntilItsGraceEnds(t *testing.T) {
	f := newFleet(t)
	a, b := f.join(SecretOptions{}), f.join(SecretOptions{})
	before := a.newPass()
	require.NoError(t, a.secrets.Rotate(t.Context(), time.Hour))
	assert.True(t, b.accepts(a.newPass()), "b has not heard of the new key")
	f.sync(a, b)
	f.clock.Advance(leadTime)
	after := b.newPass()
	assert.True(t, a.accepts(before))

	f.clock.Advance(time.Hour)
	for _, r := range []*replica{a, b} {
		assert.False(t, r.accepts(before))
		assert.True(t, r.accepts(after))
	}
	f.sync(a)
	assert.Len(t, decodeRing(f.record()), 1)
}

func TestARevokedSecretStaysRevoked(t *testing.T) {
	f := newFleet(t)
	a, straggler := f.join(SecretOptions{}), f.join(SecretOptions{})
	leaked := a.newPass()
	require.NoError(t, a.secrets.Rotate(t.Context(), time.Hour))
	require.NoError(t, a.secrets.Rotate(t.Context(), 0))
	assert.False(t, a.accepts(leaked))

	f.empty()
	f.sync(straggler, a, straggler)
	for _, r := range []*replica{a, straggler} {
		assert.False(t, r.accepts(leaked))
		assert.True(t, r.accepts(a.newPass()))
	}
}

func TestManyRotationsKeepTheRecordSmall(t *testing.T) {
	f := newFleet(t)
	a := f.join(SecretOptions{})
	for range 3 * maxKeys {
		require.NoError(t, a.secrets.Rotate(t.Context(), time.Hour))
	}
	assert.Len(t, decodeRing(f.record()), maxKeys)
	assert.True(t, f.join(SecretOptions{}).accepts(a.newPass()))
}

func TestGivenSecretsRotateThroughTheirFile(t *testing.T) {
	f := newFleet(t)
	path := testenv.WriteFile(t, "secret", "\ufeff"+secretOne+" \r\n\r\n")
	r := f.join(SecretOptions{File: path})
	rewrite := func(text string) error {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		return r.secrets.Sync(t.Context())
	}
	old := f.join(SecretOptions{Given: secretOne}).newPass()
	assert.True(t, r.accepts(old))
	require.ErrorIs(t, r.secrets.Rotate(t.Context(), 0), ErrGivenSecret)

	require.NoError(t, rewrite(secretTwo+"\n"+secretOne+"\n"))
	assert.True(t, r.accepts(old))
	assert.True(t, f.join(SecretOptions{Given: secretTwo}).accepts(r.newPass()), "the first one signs")
	require.Error(t, rewrite(""))
	assert.True(t, r.accepts(old), "a bad file changes nothing")
	require.NoError(t, rewrite(secretTwo))
	assert.False(t, r.accepts(old))
}

func TestBadSecretsAreExplainedAndNotRepeated(t *testing.T) {
	for why, options := range map[string]SecretOptions{
		"secret 2 must be at least 32": {Given: secretOne + " hunter2"},
		"ASCII":                        {File: testenv.WriteFile(t, "utf-16", "\xff\xfe"+secretOne)},
		"found 0":                      {Given: " "},
		"not both":                     {Given: secretOne, File: "secret"},
		"no such file":                 {File: t.TempDir() + "/missing"},
	} {
		_, err := NewSecrets(options)
		require.ErrorContains(t, err, why)
		assert.NotRegexp(t, "hunter2|"+secretOne, err.Error())
	}
}
