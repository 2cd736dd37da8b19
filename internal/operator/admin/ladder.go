package admin

import (
	"context"
	"slices"

	"github.com/weir-rls/weir/internal/operator/live"
	"github.com/weir-rls/weir/internal/operator/overrides"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

// bansAtOnce keeps reading a long list of bans from holding up the store.
const bansAtOnce = 100

// ladderBan is a ban that a limit's ladder gave.
type ladderBan struct {
	strikes store.ID
	limit   *policy.Limit
	// key is empty for a ban that was found in the list.
	key   Attributes
	until algorithm.Millis
}

func (b *ladderBan) change() Change {
	return Change{Entry: Entry{ID: hexOf(b.strikes), Domain: b.limit.Domain.Name, Limit: b.limit.Name, Ladder: true, Expires: b.until.Time()}, Key: b.key}
}

// strikesOf names the caller's strikes on a counter, if its limit's ladder bans.
func (s *selection) strikesOf(m policy.Match) (store.ID, bool) {
	if !m.Limit.Ladder.Bans() {
		return store.ID{}, false
	}
	subject, exists := m.Limit.Subject(m.ID, &s.matcher.Attributes)
	return m.Limit.StrikesID(m.ID, subject), exists
}

// ladderBans finds the ladders' bans on the selection's caller.
func (a *API) ladderBans(ctx context.Context, s *selection) ([]ladderBan, error) {
	var possible []ladderBan
	for _, m := range s.matches {
		if id, mayBan := s.strikesOf(m); mayBan && !m.Limit.Shadow {
			possible = append(possible, ladderBan{strikes: id, limit: m.Limit, key: live.SubjectOf(&m, s.call, &s.matcher.Attributes)})
		}
	}
	return a.stillBanned(ctx, possible)
}

// listedLadderBans finds the ladders' bans on anyone, and reports whether the list is full.
func (a *API) listedLadderBans(ctx context.Context) (bans []ladderBan, full bool, err error) {
	listed, err := a.Ladder.Bans(ctx)
	if err != nil {
		return nil, false, err
	}
	limits := a.rules()
	for _, ban := range listed {
		if id, err := parseID(ban.Strikes); err == nil && limits[ban.Rule] != nil && limits[ban.Rule].Ladder.Bans() {
			bans = append(bans, ladderBan{strikes: id, limit: limits[ban.Rule]})
		}
	}
	bans, err = a.stillBanned(ctx, bans)
	return bans, len(listed) == overrides.MaxLadderBans, err
}

// stillBanned keeps the bans that the store holds, and says when each ends.
func (a *API) stillBanned(ctx context.Context, possible []ladderBan) (bans []ladderBan, err error) {
	for some := range slices.Chunk(possible, bansAtOnce) {
		var peek store.Call
		for _, ban := range some {
			rule := &ban.limit.Ladder.Ban.Rule
			peek.Checks = append(peek.Checks, store.Check{
				ID: ban.strikes, Rule: rule, Room: algorithm.Max, Op: store.Peek, Role: store.Advisory, Strikes: rule, StrikesID: ban.strikes, OnFailure: store.Fail,
			})
		}
		if err := a.Store.Decide(ctx, &peek); err != nil {
			return nil, err
		}
		for i, ban := range some {
			if result := peek.Results[i]; result.BannedFor > 0 {
				ban.until = result.At + result.BannedFor
				bans = append(bans, ban)
			}
		}
	}
	return bans, nil
}
