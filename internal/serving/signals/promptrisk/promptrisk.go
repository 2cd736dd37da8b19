// Package promptrisk is the signal that marks callers who send noise or probes as prompts.
package promptrisk

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"unicode"

	"github.com/weir-rls/weir/internal/serving/signals/prompt"
	"github.com/weir-rls/weir/internal/serving/signals/signal"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
)

type millis = algorithm.Millis

const (
	maxPhrases     = 1000
	maxPhraseBytes = 256
)

// Definition describes the signal.
func Definition() signal.Definition {
	values := []string{prompt.None.String(), prompt.Noise.String(), prompt.Probing.String()}
	return signal.Definition{
		Signal: compile.Signal{Name: "prompt_risk", Values: values, Fields: []string{"by", "from", "for", "phrases"}, Read: read},
		Alarms: values[1:], New: func(signal.Env) signal.Signal { return promptRisk{} }, NewPart: func() signal.Part { return new(marks) },
	}
}

type settings struct {
	From       policy.Attr
	For        millis
	classifier func() *prompt.Classifier
}

func read(s compile.Section) any {
	phrases := s.Texts("phrases", func(phrase string) error {
		if len(phrase) > maxPhraseBytes || !strings.ContainsFunc(phrase, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
			return fmt.Errorf("a phrase needs a letter or a digit, and at most %d bytes", maxPhraseBytes)
		}
		return nil
	})
	if len(phrases) > maxPhrases {
		s.Errorf("phrases", "more than %d phrases; list fewer", maxPhrases)
	}
	return &settings{
		From: s.PrivateAttr("from", "prompt"), For: s.Duration("for", 0, 30*algorithm.Day, 10*algorithm.Minute),
		classifier: sync.OnceValue(func() *prompt.Classifier { return prompt.New(phrases) }),
	}
}

type promptRisk struct{}

// Judge implements signal.Signal.
func (promptRisk) Judge(ctx context.Context, call *signal.Call) (string, bool) {
	config, risk := policy.SettingsOf[settings](call.Domain), prompt.None
	for _, text := range call.Attributes.Values(config.From) {
		if text == policy.Unreadable {
			return policy.Unreadable, true
		}
		risk = max(risk, config.classifier().Classify(text))
	}
	profile, available := call.Profile(ctx, call.By)
	if profile == nil {
		return risk.String(), available
	}
	if call.Attributes.Value(config.From) != "" {
		// Format 1 named its marks in no feed.
		call.ReadLater(profile)
	}
	marking := call.Learn && risk != prompt.None
	if marking {
		profile = call.Open(profile)
	}
	profile.Lock()
	defer profile.Unlock()
	m := signal.PartOf[*marks](profile)
	if marking {
		until := &m.noiseUntil
		if risk == prompt.Probing {
			until = &m.probingUntil
		}
		*until = max(*until, call.Now+config.For)
		profile.ChangedLocked(call.Domain)
	}
	if call.Now < m.probingUntil {
		risk = prompt.Probing
	} else if call.Now < m.noiseUntil {
		risk = max(risk, prompt.Noise)
	}
	return risk.String(), available
}

// Sync has no record to exchange. It builds the classifier, so that the first prompt need not wait for that.
func (promptRisk) Sync(_ context.Context, domain *policy.Domain, _ millis) error {
	policy.SettingsOf[settings](domain).classifier()
	return nil
}

// Learn implements signal.Signal.
func (promptRisk) Learn(*signal.Call, *engine.Decision) {}

// States implements signal.Signal.
func (promptRisk) States(*policy.Domain, millis) []signal.State { return nil }

// marks is the signal's part of a profile.
type marks struct{ noiseUntil, probingUntil millis }

func (m *marks) Merge(stored *signal.Numbers) {
	m.noiseUntil = max(m.noiseUntil, signal.Next[millis](stored))
	m.probingUntil = max(m.probingUntil, signal.Next[millis](stored))
}

func (m *marks) Append(data []byte, _ *policy.Domain, now millis) ([]byte, millis) {
	return signal.Append(data, m.noiseUntil, m.probingUntil), max(m.noiseUntil, m.probingUntil) - now
}

func (*marks) Saved() {}

func (m *marks) AlarmUntil(*policy.Domain) millis { return max(m.noiseUntil, m.probingUntil) }

func (m *marks) Reset() { *m = marks{} }
