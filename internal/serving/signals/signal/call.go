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
	// Learn is false if judging the call must leave no trace. Report is set in its place for a report that is charged.
	Learn, Report bool
	// Wait is set if the call waits for profiles to be read. Otherwise it is judged by this replica's copies.
	Wait bool
	// Guessed is set by a signal whose value may be too strict for want of a fresh copy.
	Guessed bool
	// By holds the attributes that name the caller for the signal that is being asked.
	By []policy.Attr
	// Surge is set by the surge signal, for those after it.
	Surge Surge

	Profiles *Profiles
	Seed     store.ID

	// deadline is zero until the first wait.
	deadline time.Time
	// last is the latest result of Profile, since signals mostly name the same caller.
	last struct {
		attr              policy.Attr
		profile           *Profile
		available, waited bool
	}
	scratch *scratch
}

// longestWait bounds the time that a call waits for records.
const longestWait = 250 * time.Millisecond

// Deadline ends all the call's waiting for records. That takes at most a third of the caller's time, so
// a slow store cannot make the proxy give up and let the request through.
func (c *Call) Deadline(ctx context.Context) time.Time {
	if c.deadline.IsZero() {
		wait := longestWait
		if callers, set := ctx.Deadline(); set {
			wait = min(wait, time.Until(callers)/3)
		}
		c.deadline = time.Now().Add(wait)
	}
	return c.deadline
}

// Reset empties the call, and keeps its memory.
func (c *Call) Reset() { *c = Call{scratch: c.scratch} }

// Surge is the state of a call's group.
type Surge struct {
	Group Group
	// Since is zero unless there is a surge. Onset is when its first calls may have come.
	Since, Onset algorithm.Millis
}

// Profile gives the profile of the caller that the first present attribute names, or nil if there is none. It
// must not be changed, and lasts until the call asks for another. It is not available if the store is out of reach.
func (c *Call) Profile(ctx context.Context, by []policy.Attr) (profile *Profile, available bool) {
	attr := c.Attributes.Caller(by)
	if attr == policy.NoAttr {
		return nil, true
	}
	if last := &c.last; last.profile == nil || last.attr != attr || last.waited != c.Wait {
		last.profile, last.available = c.find(ctx, c.ProfileID(attr))
		last.attr, last.waited = attr, c.Wait
	}
	return c.last.profile, c.last.available
}

func (c *Call) find(ctx context.Context, id store.ID) (profile *Profile, available bool) {
	profile = c.View(id)
	feed, available := c.Profiles.feed.latest.Get(c.Now)
	switch {
	case c.Wait && profile.readSince(c.Now-freshFor+1):
		return profile, true
	case c.Wait:
	case !available || profile.readSince(feed.missedAt):
		return profile, available
	case !feed.mayName(id, c.Now):
		// A copy that there is may hold an alarm that was cleared.
		if profile.readSince(0) {
			c.ReadLater(profile)
		}
		return profile, true
	}
	profile = c.Open(profile)
	return profile, c.Profiles.refresh(ctx, profile, c.Deadline(ctx))
}

// ReadLater has a viewed profile read behind the call, unless the copy is current.
func (c *Call) ReadLater(viewed *Profile) {
	if feed, available := c.Profiles.feed.latest.Get(c.Now); c.Learn && available && !viewed.readSince(feed.missedAt) {
		profile := c.Open(viewed)
		profile.Lock()
		defer profile.Unlock()
		profile.queueLocked()
	}
}

// View gives this replica's copy of a profile, which must not be changed, and lasts until the call asks for another.
func (c *Call) View(id store.ID) *Profile {
	if c.last.profile = nil; c.scratch == nil {
		c.scratch = new(scratch)
	}
	return c.Profiles.view(id, c.Now, c.scratch)
}

// Open gives a profile that was viewed, to change it.
func (c *Call) Open(viewed *Profile) *Profile {
	if viewed != &c.scratch.Profile {
		return viewed
	}
	c.last.profile = nil
	return c.Profiles.Open(viewed.id, c.Now)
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
