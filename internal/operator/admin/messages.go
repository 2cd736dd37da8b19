package admin

import (
	"bytes"
	"encoding/json"
	"errors"
	"time"

	"github.com/weir-rls/weir/internal/operator/live"
)

// The bodies of the API. api/openapi.yaml says what each field means.

// Attribute is an entry of a descriptor.
type Attribute = live.Attribute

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

// RemoveRequest removes overrides or bans, by target or by counter.
type RemoveRequest struct {
	Target
	IDs []string `json:"ids,omitempty"`
}

// Entry is an override or a ban as it is stored.
type Entry struct {
	ID      string    `json:"id"`
	Domain  string    `json:"domain"`
	Limit   string    `json:"limit"`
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
}

// Change is what a request did to one counter.
type Change struct {
	Entry
	Key Attributes `json:"key,omitempty"`
}

// Changes is the answer to a request that changes counters.
type Changes struct {
	Changed []Change `json:"changed"`
	// Cleared holds the signals that a reset found against the caller, and forgot.
	Cleared Attributes `json:"cleared,omitempty"`
}

// Inspection is what a call would be told, and why.
type Inspection struct {
	Domain            string            `json:"domain"`
	Verdict           string            `json:"verdict"`
	Reason            string            `json:"reason,omitempty"`
	RetryAfterSeconds int64             `json:"retry_after_seconds"`
	AllowListed       bool              `json:"allow_listed"`
	Degraded          bool              `json:"degraded"`
	Signals           map[string]string `json:"signals,omitempty"`
	Counters          []Counter         `json:"counters"`
}

// Counter is the state of one limit for one key.
type Counter struct {
	ID            string     `json:"id"`
	Limit         string     `json:"limit"`
	Key           Attributes `json:"key"`
	Assuming      Attributes `json:"assuming,omitempty"`
	Verdict       string     `json:"verdict"`
	Shadow        bool       `json:"shadow"`
	Quota         float64    `json:"quota"`
	Per           string     `json:"per"`
	Capacity      float64    `json:"capacity"`
	Used          float64    `json:"used"`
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
