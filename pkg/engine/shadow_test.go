package engine_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/pkg/policy"
)

// shadows gives the verdict and the shadow verdict of each of some like calls.
func (s *service) shadows(calls int, descriptors ...policy.Descriptor) (told []string) {
	for range calls {
		d := s.decide(descriptors...)
		told = append(told, d.Verdict.String()+" "+d.ShadowVerdict.String()+" "+d.ShadowReason)
	}
	return told
}

func TestTheStrictestShadowIsNamed(t *testing.T) {
	s := newService(t, `
limits:
  - {name: slow, by: [account], limit: 1, per: 1h, shadow: true, escalate: {delay: {for: 1s, up_to: 1000%}}}
  - {name: trial, by: [account], limit: 2, per: 1h, shadow: true}
  - {name: real, by: [account], limit: 3, per: 1h}`)
	require.Equal(t, []string{"allow allow ", "allow delay slow", "allow refuse trial", "refuse refuse trial"}, s.shadows(4, on("account=a")))
}

func TestAShadowInQuotaModeWouldActOnlyWithNoAlternative(t *testing.T) {
	s := newService(t, `
descriptors:
  - {key: a, quota_mode: true, shadow_mode: true, rate_limit: {unit: hour, requests_per_unit: 1}}
  - {key: b, quota_mode: true, shadow_mode: true, rate_limit: {unit: hour, requests_per_unit: 2}}`)
	require.Equal(t, []string{"allow allow ", "allow allow ", "allow refuse a"}, s.shadows(3, on("a=1"), on("b=1")))
}

func TestADomainInShadowStopsOnlyWhomItDenies(t *testing.T) {
	s := newService(t, `
shadow: true
deny: [{account: mallory}]
limits: [{name: budget, by: [account], limit: 1, per: 1h, shadow: false}]
descriptors: [{key: path, rate_limit: {unit: hour, requests_per_unit: 1}}]`)
	inline := on("other=x")
	inline.Inline = policy.NewInlineLimit(1, "hour", 1)
	for name, descriptor := range map[string]policy.Descriptor{"budget": on("account=a"), "path": on("path=/"), policy.InlineName: inline} {
		require.Equal(t, []string{"allow allow ", "allow refuse " + name}, s.shadows(2, descriptor))
	}
	require.Equal(t, []string{"refuse allow "}, s.shadows(1, on("account=mallory")))
}
