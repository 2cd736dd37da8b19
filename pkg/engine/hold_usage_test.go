package engine_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/pkg/engine"
)

// usedOf gives what each limit has used before a call with these entries.
func usedOf(s *service, entries string) (used []string) {
	for _, o := range s.decide(on(entries)).Outcomes {
		used = append(used, o.Before.String())
	}
	return used
}

func TestAPartialReportPaysAtLeastTheEstimate(t *testing.T) {
	for output, want := range map[uint64][]string{0: {"0.011", "400"}, 1000: {"0.011", "1400"}, 5000: {"0.051", "5400"}} {
		s := newService(t, budgetRules+"  - {name: no-reserve, by: [team], counts: tokens, limit: 1e6, per: 1h}")
		hold := s.decide(on("team=a,max_tokens=1000,input_tokens=400")).Hold
		for _, ending := range []engine.Ending{engine.Settled, engine.Repeated} {
			require.Equal(t, ending, s.decide(on("team=a,partial=true,hold="+hold), costing(400, "report=tokens,kind=in"), costing(output, "report=tokens,kind=out")).Ending)
		}
		require.Equal(t, want, usedOf(s, "team=a"), output)
	}
}

func TestEachChoiceReservesTheOutput(t *testing.T) {
	s := newService(t, budgetRules)
	require.Equal(t, "0.031", s.decide(on("team=a,max_tokens=1000,choices=3,input_tokens=400")).Outcomes[0].Cost.String())
	require.Equal(t, "0.08192", s.decide(on("team=a,choices=2")).Outcomes[0].Cost.String())
	require.True(t, s.decide(on("team=a,max_tokens=1e15,choices=1e30")).Outcomes[0].NeverFits)
}

func TestOnlyAFailureOrSilenceKeepsAFailuresEstimate(t *testing.T) {
	for ending, want := range map[string]string{
		",status=401,report=failed_login": "1", ",status=0": "1", ",report=succeeded_login": "0", ",status=200": "0",
	} {
		s := newService(t, "limits: [{name: failures, by: [user], counts: failed_login, limit: 5, per: 1h, reserve: {default: 1}}]")
		s.decide(on("user=a,hold=" + s.decide(on("user=a")).Hold + ending))
		require.Equal(t, []string{want}, usedOf(s, "user=a"), ending)
	}
}

// Envoy Gateway checks with no hits, and then repeats the entries with the cost.
func TestUnmarkedReportsAreChargedBesideHolds(t *testing.T) {
	s := newService(t, budgetRules+"descriptors: [{key: user, rate_limit: {unit: day, requests_per_unit: 1000}}]")
	for _, want := range []engine.Verdict{engine.Allow, engine.Allow, engine.Refuse} {
		check := s.decide(costing(0, "user=a"))
		require.Equal(t, want, check.Verdict)
		require.Empty(t, check.Hold)
		s.decide(costing(600, "user=a"))
	}
}
