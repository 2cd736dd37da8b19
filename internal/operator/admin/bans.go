package admin

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/weir-rls/weir/internal/operator/live"
	"github.com/weir-rls/weir/internal/operator/overrides"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
)

// maxBanKey bounds the attributes of one ban, since each call is tested against every set of them that is in use.
const maxBanKey = 4

// ban refuses all of a caller's calls, or those that one limit counts.
func (a *API) ban(ctx context.Context, request BanRequest) (Changes, error) {
	s, err := a.resolve(request.Target)
	if err != nil {
		return Changes{}, err
	}
	var edits []edit
	if request.Limit == "" {
		edits, err = s.callerBan()
	} else if s = s.only(func(m policy.Match) bool { return !m.Limit.Shadow }); len(s.matches) == 0 {
		err = invalidf("a ban on a shadow limit would refuse nothing")
	} else {
		edits, err = s.edits(overrides.Ban), s.refuseBystanders()
	}
	if err = cmp.Or(err, a.applyTerms(edits, request.Terms)); err != nil {
		return Changes{}, err
	}
	changes, err := a.set(ctx, "ban", edits, request.DryRun)
	if s.matcher.Listing() == policy.Allowed {
		changes.Warnings = append(changes.Warnings, "The policy's allow: list comes first, so this ban will not refuse the calls that are on it.")
	}
	return changes, err
}

// caller is the given attribute that names a caller best, as the engine reads it.
func (s *selection) caller() (caller policy.Entry, found bool) {
	if attr := s.matcher.Caller(s.domain.Callers); attr != policy.NoAttr {
		attr = s.matcher.Origin(attr)
		return policy.Entry{Key: s.domain.AttrName(attr), Value: s.matcher.Value(attr)}, true
	}
	for entry := range s.call.Callers {
		if len(s.domain.Limits) == 0 && slices.Contains(s.domain.TreeKeys(), entry.Key) {
			return entry, true
		}
	}
	return caller, false
}

// banKey is the attributes that a ban goes by: the caller, with any that a limit's key needs to tell two callers
// of one name apart, such as a tenant. If the attributes name no caller, it is all of them.
func (s *selection) banKey() (key []policy.Entry, err error) {
	caller, named := s.caller()
	if named {
		key = append(key, caller)
	}
	keyed := named
	for _, given := range s.Attributes {
		counted := slices.ContainsFunc(s.matches, func(m policy.Match) bool {
			names := s.keyOf(&m)
			return names.has(given.Key) && (!named || names.has(caller.Key))
		})
		if named && (!counted || given.Key == caller.Key || s.domain.Feeds(given.Key, s.domain.Callers...) || policy.IsCommon(given.Key)) {
			continue
		}
		if attr, known := s.domain.Attr(given.Key); known && s.matcher.Value(attr) != "" {
			given.Value = s.matcher.Value(attr)
		}
		key, keyed = append(key, given), keyed || counted
	}
	if !keyed {
		return nil, s.noCaller()
	}
	if len(key) > maxBanKey {
		return nil, invalidf("a ban goes by at most %d attributes, unless it names its limit: %s", maxBanKey, s.choices())
	}
	for _, entry := range key {
		switch attr, known := s.domain.Attr(entry.Key); {
		case !known:
		case len(s.matcher.Values(attr)) > 1:
			return nil, invalidf("a ban names one %s", entry.Key)
		case slices.ContainsFunc(s.domain.Signals, func(signal policy.Signal) bool { return s.domain.Feeds(signal.Name, attr) }):
			return nil, invalidf("a ban cannot go by the signal %s; the policy's deny: list can", entry.Key)
		}
	}
	slices.SortStableFunc(key, func(a, b policy.Entry) int { return cmp.Compare(a.Key, b.Key) })
	return key, nil
}

func (s *selection) noCaller() error {
	if keyed := s.only(func(m policy.Match) bool { return len(m.Key) > 0 }); len(keyed.matches) > 0 {
		return invalidf("these attributes name no caller; to ban one key of a limit, name the limit: %s", keyed.choices())
	}
	return s.noKey()
}

func (s *selection) callerBan() ([]edit, error) {
	key, err := s.banKey()
	if err != nil {
		return nil, err
	}
	_, named := s.caller()
	ban := edit{Entry: overrides.Entry{Counter: overrides.CallerID(s.domain.Name, key), Kind: overrides.Ban, Expires: algorithm.Never}, shared: !named}
	ban.Domain = s.domain.Name
	for _, entry := range key {
		ban.By, ban.key = append(ban.By, entry.Key), append(ban.key, live.Shown(s.domain, entry.Key, entry.Value))
	}
	return []edit{ban}, nil
}

// operatorsBans lists the bans that operators have put on the selection's caller, or on its counters.
func (a *API) operatorsBans(s *selection) (bans []edit) {
	var d engine.Decision
	if a.Engine.Prepare(s.call, &d); d.Domain == nil {
		return nil
	}
	caller, _ := s.caller()
	for _, entry := range a.Overrides.CallerBans(&d) {
		ban := edit{Entry: entry, shared: true}
		for _, name := range entry.By {
			for value := range d.ValuesOf(name) {
				ban.key = append(ban.key, live.Shown(s.domain, name, value))
			}
			if attr, known := s.domain.Attr(name); name == caller.Key || known && slices.Contains(s.domain.Callers, attr) {
				ban.shared = false
			}
		}
		bans = append(bans, ban)
	}
	return append(bans, a.whole(a.inForce(s.edits(overrides.Ban)))...)
}

// whole gives each ban of format 1 all its rows, and lists it once.
func (a *API) whole(bans []edit) (once []edit) {
	if !slices.ContainsFunc(bans, func(ban edit) bool { return ban.By == nil }) {
		return bans
	}
	former := a.Overrides.FormerBans()
	for _, ban := range bans {
		if rows := former[ban.Counter]; len(rows) > 1 {
			ban.Entry, ban.others = rows[0], rows[1:]
		}
		if !slices.ContainsFunc(once, func(earlier edit) bool { return earlier.Counter == ban.Counter }) {
			once = append(once, ban)
		}
	}
	return once
}

// unban lifts operators' bans and the ladder's.
func (a *API) unban(ctx context.Context, request RemoveRequest) (Changes, error) {
	lifted, kept, byLadder, err := a.bansNamed(ctx, request)
	if err != nil {
		return Changes{}, err
	}
	changes, err := a.remove(ctx, "unban", lifted, request.DryRun)
	for _, ban := range kept {
		changes.Warnings = append(changes.Warnings, fmt.Sprintf("The ban on %s stays. Its id is %s.", cmp.Or(ban.key.String(), "everyone"), hexOf(ban.Counter)))
	}
	for i := 0; i < len(byLadder) && err == nil; i++ {
		change := byLadder[i].change()
		if changes.Changed, changes.Undo = append(changes.Changed, change), ""; !request.DryRun {
			err = a.Store.Forget(ctx, byLadder[i].strikes, &byLadder[i].limit.Ladder.Ban.Rule)
			a.auditChanges(ctx, "unban", Changes{Changed: []Change{change}}, err)
		}
	}
	return changes, err
}

// bansNamed finds the bans that a request lifts, and those that reach its caller and stay.
func (a *API) bansNamed(ctx context.Context, request RemoveRequest) (lifted, kept []edit, byLadder []ladderBan, err error) {
	s, ids, err := a.removal(ctx, overrides.Ban, request, a.resolve)
	switch {
	case err != nil:
		return nil, nil, nil, err
	case s == nil:
		byLadder, _, err = a.listedLadderBans(ctx)
		byLadder = slices.DeleteFunc(byLadder, func(ban ladderBan) bool {
			return !slices.ContainsFunc(ids, func(id edit) bool { return id.Counter == ban.strikes })
		})
		return a.whole(a.inForce(ids)), nil, byLadder, err
	case s.Limit != "":
		lifted = a.inForce(s.edits(overrides.Ban))
	case len(s.Attributes) == 0:
		return nil, nil, nil, s.noKey()
	}
	for _, ban := range a.operatorsBans(s) {
		// What is done for one caller must leave a ban on the caller's whole network alone.
		given := len(ban.key) > 0 && !slices.ContainsFunc(ban.key, func(part Attribute) bool { return !s.Attributes.has(part.Key) })
		if s.Limit == "" && (!ban.shared || given) {
			lifted = append(lifted, ban)
		} else if s.Limit == "" || ban.OnCaller() {
			kept = append(kept, ban)
		}
	}
	byLadder, err = a.ladderBans(ctx, s)
	return lifted, kept, byLadder, err
}
