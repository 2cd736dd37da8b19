package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir-rls/weir/internal/offline/sandbox"
	"github.com/weir-rls/weir/pkg/policy"
)

// DefaultPageRequests is a page with its scripts, styles and images.
const DefaultPageRequests = 40

// Options configures an audit. Only the names are required.
type Options struct {
	Names Names
	// Domain picks one. All are audited if it is empty.
	Domain string
	// With holds attributes that every request carries.
	With []policy.Entry
	// Skip names scenarios to leave out.
	Skip         []string
	PageRequests int
}

// Entry is the result of one scenario on one domain.
type Entry struct {
	Domain   string `json:"domain"`
	Scenario string `json:"scenario"`
	Claim    string `json:"claim"`
	Result
}

// Report is the results of an audit.
type Report []Entry

// Scenarios lists all, in the order in which they run.
func Scenarios() []Scenario {
	return slices.Concat([]Scenario{
		{"roaming-account", "One account from ten addresses is limited", roamingAccount},
		{"shared-address", "Ten accounts behind one address are not limited as one", sharedAddress},
		{"slow-crowd", "A hundred sources at one request a second are noticed", slowCrowd},
		{"window-edge", "Nobody gets twice the limit at a window's edge", windowEdge},
		{"page-load", "The burst of a page load passes", pageLoad},
		{"ipv6-rotation", "Changing address inside an IPv6 block buys nothing", ipv6Rotation},
		{"sms-flood", "One phone number cannot be flooded by many senders", smsFlood},
		{"missing-attribute", "Leaving out an attribute does not lift all limits", missingAttribute},
	}, adaptiveScenarios(), scriptScenarios(), peopleScenarios())
}

// Run tries every scenario, each on counters of its own.
func Run(p *policy.Policy, options Options) (Report, error) {
	scenarios, domains := Scenarios(), slices.Sorted(maps.Keys(p.Domains))
	var names []string
	for _, scenario := range scenarios {
		names = append(names, scenario.Name)
	}
	for _, name := range options.Skip {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("there is no scenario %s; use one of %s", sandbox.Printable(name), strings.Join(names, ", "))
		}
	}
	if options.Domain != "" {
		if _, err := p.Domain(options.Domain); err != nil {
			return nil, err
		}
		domains = []string{options.Domain}
	}

	var report Report
	for _, domain := range domains {
		trial := &Trial{Domain: p.Domains[domain], Names: options.Names, policy: p, with: options.With, pageRequests: cmp.Or(options.PageRequests, DefaultPageRequests)}
		for _, scenario := range scenarios {
			result := Result{Status: Skipped}
			if !slices.Contains(options.Skip, scenario.Name) {
				trial.Reset()
				result = scenario.Run(trial)
			}
			report = append(report, Entry{domain, scenario.Name, scenario.Claim, result})
		}
	}
	return report, nil
}

// Count is how many scenarios ended so.
func (r Report) Count(status Status) (count int) {
	for _, entry := range r {
		if entry.Status == status {
			count++
		}
	}
	return count
}

// Passed reports whether nothing was found, and something was shown to hold.
func (r Report) Passed() bool { return r.Count(Finding) == 0 && r.Count(Holds) > 0 }
