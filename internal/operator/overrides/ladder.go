package overrides

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-rls/weir/internal/operator/live"
	"github.com/weir-rls/weir/internal/serving/record"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

// LadderSaveInterval is how often a server saves a LadderList.
const LadderSaveInterval = 2 * time.Second

// MaxLadderBans bounds the list of the ladder's bans. Any more hold all the same, and show in a look-up.
const MaxLadderBans = 500

// LadderBan tells where a ban by a limit's ladder is kept. It is stored data, which docs/storage.md describes.
type LadderBan struct {
	// Strikes is an ID in hexadecimal.
	Strikes string           `json:"strikes"`
	Rule    string           `json:"rule"`
	Until   algorithm.Millis `json:"until"`
}

// LadderList lists the bans that ladders have given, which the store itself cannot. It is an engine.Observer.
// The list only points at bans: the strikes that it names say whether each still holds.
type LadderList struct {
	Names live.Names

	record    record.Record
	operators *Mirror
	// seen holds a hash of each recent ban, so that a banned caller's flood takes no lock.
	seen [4096]atomic.Uint64

	mu      sync.Mutex
	unsaved map[string]LadderBan
}

// NewLadderList returns a list that Save keeps in a record.
func NewLadderList(records store.Records, operators *Mirror) *LadderList {
	return &LadderList{record: record.Record{Store: records, Name: "ladder-bans"}, operators: operators, unsaved: map[string]LadderBan{}}
}

// RuleOf is the short form of a limit's seed by which stored entries name it.
func RuleOf(limit *policy.Limit) string {
	seed := limit.Seed()
	return hex.EncodeToString(seed[:4])
}

// SetPolicy implements engine.Observer.
func (*LadderList) SetPolicy(*policy.Policy) {}

// Observe implements engine.Observer.
func (l *LadderList) Observe(_ context.Context, d *engine.Decision) {
	if d.Verdict != engine.Refuse {
		return
	}
	for i := range d.Outcomes {
		if o := &d.Outcomes[i]; o.BannedFor > 0 && o.HasSubject && !o.Limit.Shadow {
			until := d.Now + o.BannedFor
			subject := binary.LittleEndian.Uint64(o.Subject[:])
			if seen, hash := &l.seen[subject%uint64(len(l.seen))], subject^uint64(until/algorithm.Second); seen.Load() != hash {
				seen.Store(hash)
				l.note(d, o, until)
			}
		}
	}
}

func (l *LadderList) note(d *engine.Decision, o *engine.Outcome, until algorithm.Millis) {
	if override, _ := l.operators.Lookup(o.ID); override.BannedFor > 0 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.unsaved) < MaxLadderBans {
		strikes := o.Limit.StrikesID(o.ID, o.Subject)
		ban := LadderBan{Strikes: hex.EncodeToString(strikes[:]), Rule: RuleOf(o.Limit), Until: until}
		l.unsaved[ban.Strikes] = ban
		l.Names.Add(strikes, live.SubjectOf(o.Match, d.Call, d.Attributes()))
	}
}

// Save adds the new bans to the stored list.
func (l *LadderList) Save(ctx context.Context) error {
	fresh := l.copyUnsaved()
	if len(fresh) == 0 {
		return nil
	}
	err := l.record.Apply(ctx, func(old []byte) ([]byte, time.Duration) {
		bans := l.merge(old, fresh)
		if len(bans) == 0 {
			return old, 0
		}
		next, _ := json.Marshal(bans) // they hold only text and integers
		return next, (bans[0].Until - l.operators.Now() + algorithm.Day).Duration()
	})
	if err == nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		maps.DeleteFunc(l.unsaved, func(id string, ban LadderBan) bool { return fresh[id] == ban })
	}
	return err
}

// Bans lists the bans that have not run out, those that last longest first.
func (l *LadderList) Bans(ctx context.Context) ([]LadderBan, error) {
	stored, err := l.record.Load(ctx)
	if err != nil {
		return nil, err
	}
	return l.merge(stored, l.copyUnsaved()), nil
}

func (l *LadderList) copyUnsaved() map[string]LadderBan {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.unsaved)
}

func (l *LadderList) merge(stored []byte, fresh map[string]LadderBan) []LadderBan {
	var bans []LadderBan
	_ = json.Unmarshal(stored, &bans) // no record is an empty list
	bans = slices.DeleteFunc(bans, func(ban LadderBan) bool { return fresh[ban.Strikes] != LadderBan{} })
	now := l.operators.Now()
	bans = slices.DeleteFunc(slices.AppendSeq(bans, maps.Values(fresh)), func(ban LadderBan) bool { return ban.Until <= now })
	slices.SortFunc(bans, func(a, b LadderBan) int {
		return cmp.Or(cmp.Compare(b.Until, a.Until), cmp.Compare(a.Strikes, b.Strikes))
	})
	return bans[:min(len(bans), MaxLadderBans)]
}
