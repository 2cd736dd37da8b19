package telemetry_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestHoldsAreCountedByHowTheyEnd(t *testing.T) {
	r := newRig(t).start(`
domain: edge
limits:
  - {name: slots, by: [account], concurrent: 2}
  - {name: tokens, by: [account], counts: tokens, limit: 1000, per: 1h, reserve: {default: 100}}`)
	hold := r.decide(t.Context(), callOf("edge", "account=a")).Hold
	r.send(2, "account=a")
	r.send(3, "account=a", "report=tokens", "hold="+hold)
	r.send(1, "hold=forged")
	r.expect(map[string]float64{
		`weir_holds_opened_total{domain="edge"}`:                             2,
		`weir_holds_ended_total{domain="edge",ending="settled"}`:             1,
		`weir_holds_ended_total{domain="edge",ending="repeated"}`:            2,
		`weir_holds_ended_total{domain="edge",ending="unknown"}`:             1,
		`weir_limit_held_total{domain="edge",limit="slots",shadow="false"}`:  2,
		`weir_limit_held_total{domain="edge",limit="tokens",shadow="false"}`: 200,
		`weir_unmatched_calls_total{domain="edge"}`:                          0,
	})
	assert.Empty(t, newRig(t).start(budgetPolicy).seriesWith("weir_holds_"), "no limit holds anything")
}
