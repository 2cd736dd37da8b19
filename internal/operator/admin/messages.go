package admin

import (
	"bytes"
	"encoding/json"
	"errors"
	"time"

	"github.com/weir-rls/weir/internal/operator/history"
	"github.com/weir-rls/weir/internal/operator/live"
	"github.com/weir-rls/weir/pkg/policy"
)

// The bodies of the API. api/openapi.yaml says what each field means.

// Attribute is an entry of a descriptor.
type Attribute = policy.Entry

// Attributes are in order, which matters to a descriptors: tree.
type Attributes []Attribute

func (a Attributes) String() string { return live.Describe(a) }

// UnmarshalJSON reads a list of keys and values, or an object in the order that it is written.
func (a *Attributes) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if !bytes.HasPrefix(data, []byte("{")) {
		return decoder.Decode((*[]Attribute)(a))
	}
	// The data is one valid value, or this method would not have been called.
	_, _ = decoder.Token()
	for decoder.More() {
		key, _ := decoder.Token()
		value, _ := decoder.Token()
		text, isText := value.(string)
		if !isText {
			return errors.New("each attribute's value must be a string")
		}
		*a = append(*a, Attribute{Key: key.(string), Value: text})
	}
	return nil
}

// Who is a call as a proxy would describe it.
type Who struct {
	Domain     string     `json:"domain,omitempty"`
	Attributes Attributes `json:"attributes,omitempty"`
}

// Target picks counters.
type Target struct {
	Who
	Limit string `json:"limit,omitempty"`
}

// Terms say how long an override or a ban lasts, and why it was set.
type Terms struct {
	For  string `json:"for,omitempty"`
	Note string `json:"note,omitempty"`
}

// BanRequest bans a caller.
type BanRequest struct {
	Target
	Terms
	DryRun bool `json:"dry_run,omitempty"`
}

// ResetRequest forgets what was used.
type ResetRequest struct {
	Target
	DryRun bool `json:"dry_run,omitempty"`
}

// UndoRequest takes back a change.
type UndoRequest struct {
	Token string `json:"token"`
}

// Override replaces a limit for one key.
type Override struct {
	Target
	Quota *float64 `json:"quota"`
	Terms
}

// SetRequest sets overrides, all or none.
type SetRequest struct {
	Overrides []Override `json:"overrides"`
	DryRun    bool       `json:"dry_run,omitempty"`
}

// RemoveRequest removes overrides or bans, by target or by id.
type RemoveRequest struct {
	Target
	IDs    []string `json:"ids,omitempty"`
	DryRun bool     `json:"dry_run,omitempty"`
}

// Entry is an override or a ban as it is stored.
type Entry struct {
	ID     string `json:"id"`
	Domain string `json:"domain"`
	// Limit is empty for a ban on all of a caller's calls. Limits is set for a ban of format 1 that is on several.
	Limit  string   `json:"limit"`
	Limits []string `json:"limits,omitempty"`
	// By names the attributes that a ban goes by, and Name gives their values if a replica remembers them.
	By   []string `json:"by,omitempty"`
	Name string   `json:"name,omitempty"`
	// Ladder is set for a ban that a limit's ladder gave.
	Ladder  bool      `json:"ladder,omitempty"`
	Quota   *float64  `json:"quota,omitempty"`
	Note    string    `json:"note,omitempty"`
	SetAt   time.Time `json:"set_at,omitzero"`
	Expires time.Time `json:"expires,omitzero"`
	// Orphaned is set if the policy no longer has the limit, or has it with other counters.
	Orphaned bool `json:"orphaned,omitempty"`
}

// Listing is a page of entries.
type Listing struct {
	Entries []Entry `json:"entries"`
	Next    string  `json:"next,omitempty"`
	// Warning says what the list lacks.
	Warning string `json:"warning,omitempty"`
}

// Change is an entry with its key: what a request did to one counter or ban, or what a look-up found.
type Change struct {
	Entry
	Key Attributes `json:"key,omitempty"`
	// Shared is set if the key is not one caller's.
	Shared   bool   `json:"shared,omitempty"`
	Replaces *Entry `json:"replaces,omitempty"`
}

// Changes is the answer to a request that changes counters.
type Changes struct {
	Changed []Change `json:"changed"`
	// Kept holds the counters that a reset left alone because others share them.
	Kept []Change `json:"kept,omitempty"`
	// Cleared holds the signals that a reset found against the caller, and forgot.
	Cleared  Attributes `json:"cleared,omitempty"`
	Warnings []string   `json:"warnings,omitempty"`
	DryRun   bool       `json:"dry_run,omitempty"`
	// Undo is the token that takes the change back, if that can be done.
	Undo string `json:"undo,omitempty"`
}

// Inspection is how a caller stands, and why.
type Inspection struct {
	Domain string    `json:"domain"`
	At     time.Time `json:"at"`
	// Verdict is that of the next call, if it also has the attributes of Assuming.
	Verdict           string     `json:"verdict"`
	Assuming          Attributes `json:"assuming,omitempty"`
	Reason            string     `json:"reason,omitempty"`
	RetryAfterSeconds int64      `json:"retry_after_seconds"`
	AllowListed       bool       `json:"allow_listed"`
	Degraded          bool       `json:"degraded"`
	// Unseen is set if Weir holds nothing of the caller, as when a value is mistyped.
	Unseen bool `json:"unseen"`
	// Latest is the last time in a day that the caller was slowed or stopped.
	Latest    *history.Entry    `json:"latest,omitempty"`
	History   HistoryState      `json:"history"`
	Bans      []Change          `json:"bans"`
	Overrides []Change          `json:"overrides"`
	Assumed   []Assumption      `json:"assumed"`
	Signals   map[string]string `json:"signals,omitempty"`
	Counters  []Counter         `json:"counters"`
	// Unread counts the counters that were left out, of a caller who has very many.
	Unread int `json:"unread,omitempty"`
}

// Unknown is the verdict of a look-up that could not read the store, or what last stopped the caller.
const Unknown = "unknown"

// HistoryState says how far a look-up with no Latest shows that the caller was not stopped.
type HistoryState string

// The states, as the API spells them.
const (
	HistoryComplete    HistoryState = "complete"
	HistoryIncomplete  HistoryState = "incomplete"
	HistoryUnavailable HistoryState = "unavailable"
	HistoryOff         HistoryState = "off"
)

// Assumption is an attribute that a look-up was not given.
type Assumption struct {
	Attribute string `json:"attribute"`
	// Affects names the limits whose verdicts depend on it, and Unchecked what cannot be read without it.
	Affects   []string `json:"affects,omitempty"`
	Unchecked []string `json:"unchecked,omitempty"`
}

// Counter is the state of one limit for one key.
type Counter struct {
	ID            string     `json:"id"`
	Limit         string     `json:"limit"`
	Key           Attributes `json:"key"`
	Shared        bool       `json:"shared"`
	Assuming      Attributes `json:"assuming,omitempty"`
	Verdict       string     `json:"verdict"`
	Shadow        bool       `json:"shadow"`
	Quota         float64    `json:"quota"`
	Per           string     `json:"per"`
	Concurrent    bool       `json:"concurrent,omitempty"`
	Capacity      float64    `json:"capacity"`
	Used          float64    `json:"used"`
	Held          float64    `json:"held"`
	Remaining     float64    `json:"remaining"`
	ResetSeconds  int64      `json:"reset_seconds"`
	BannedSeconds int64      `json:"banned_seconds"`
	Override      *Entry     `json:"override,omitempty"`
	Ban           *Entry     `json:"ban,omitempty"`
}

// PassRequest asks for a pass: for a target, or for the ticket that a visitor brought to a URL.
type PassRequest struct {
	Target
	For    string `json:"for,omitempty"`
	URL    string `json:"url,omitempty"`
	Ticket string `json:"ticket,omitempty"`
}

// Pass is the cookies that let a caller past challenges.
type Pass struct {
	Cookie    string   `json:"cookie"`
	SetCookie []string `json:"set_cookie"`
}

// RotateRequest replaces the secret that signs passes.
type RotateRequest struct {
	Grace string `json:"grace,omitempty"`
}

// LoadRequest says how busy the protected system is.
type LoadRequest struct {
	Domain string   `json:"domain,omitempty"`
	CPU    *float64 `json:"cpu,omitempty"`
	Memory *float64 `json:"memory,omitempty"`
	Source string   `json:"source,omitempty"`
	For    string   `json:"for,omitempty"`
}

// Done is the answer to a request that has nothing more to tell.
type Done struct {
	Done bool `json:"done"`
}

// Problem is the body of every error.
type Problem struct {
	Message string `json:"error"`
	// Item is the place of the override at fault in a SetRequest.
	Item *int `json:"item,omitempty"`
	// Status is the HTTP status.
	Status int `json:"-"`
}

func (p *Problem) Error() string { return p.Message }
