package signal

import (
	"context"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

// Call is one call, as its domain's signals see it. They must not keep it.
type Call struct {
	Domain     *policy.Domain
	Attributes *policy.Attributes
	Now        algorithm.Millis
	// Learn is false if judging the call must leave no trace.
	Learn bool
	// By holds the attributes that name the caller for the signal that is being asked.
	By []policy.Attr
	// Surge is set by the surge signal, for those after it.
	Surge Surge

	Profiles *Profiles
	Seed     store.ID

	// deadline ends all waiting for profiles. It is zero until the first wait.
	deadline time.Time
	// last is the latest result of Profile, since signals mostly name the same caller.
	last struct {
		attr      policy.Attr
		profile   *Profile
		available bool
	}
}

// Surge is the state of a call's group.
type Surge struct {
	Group Group
	// Since is zero unless there is a surge. Onset is when its first calls may have come.
	Since, Onset algorithm.Millis
}

// Profile reads the profile of the caller that the first present attribute names. It is nil if there is
// none. If the store does not answer in time, it is this replica's copy, and is not available.
func (c *Call) Profile(ctx context.Context, by []policy.Attr) (profile *Profile, available bool) {
	attr := c.Attributes.Caller(by)
	if attr == policy.NoAttr {
		return nil, true
	}
	if last := &c.last; last.profile == nil || last.attr != attr {
		last.attr, last.profile = attr, c.Profiles.Cached(c.ProfileID(attr), c.Now)
		last.available = c.Profiles.refresh(ctx, last.profile, c.Now, &c.deadline)
	}
	return c.last.profile, c.last.available
}

// ProfileID names the profile for an attribute that is present. It hashes the attribute's name too, so
// that a device cannot pose as an account.
func (c *Call) ProfileID(attr policy.Attr) store.ID {
	return policy.Digest(c.Seed, c.Domain.AttrName(c.Attributes.Origin(attr)), c.Attributes.Value(attr))
}

// Group is the hash of an action, or of whatever else divides a domain's calls. It is positive.
type Group int64

// MaxGroups bounds the groups that a signal follows in one domain.
const MaxGroups = 64

// GroupOf hashes a value.
func GroupOf(value string) Group { return Group(xxhash.Sum64String(value)>>17) + 1 }
