package compile

import "github.com/weir-rls/weir/pkg/store"

// Options adjusts compiling. The zero value works, and knows no signals.
type Options struct {
	// Signals are those that a policy may turn on.
	Signals []Signal
	// OnFailure is for limits that do not say. It defaults to counting locally.
	OnFailure store.OnFailure
	// MergeDomains lets several files add rules to one domain.
	MergeDomains bool
	// FirstDocumentOnly ignores all but the first YAML document in a file, as envoyproxy/ratelimit does.
	FirstDocumentOnly bool
	// QuotaMode puts every tree rule in quota mode.
	QuotaMode bool
}
