package challenge

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func BenchmarkValid(b *testing.B) {
	const others = "session=0123456789abcdef0123456789abcdef; theme=dark; _ga=GA1.2.1234567890.1234567890"
	r := startAlone(b, challenging("l", "account", "difficulty: 8"))
	o, pass := r.inspect("account=a").Outcomes[0], r.solve("account=a")
	for name, cookie := range map[string]string{"no pass": others, "a pass": others + "; " + pass} {
		b.Run(name, func(b *testing.B) {
			attributes, valid := attributesOf(r, cookie), false
			b.ReportAllocs()
			for b.Loop() {
				_, proofs := r.gate.Find(attributes, o.Limit, o.Subject)
				valid = len(proofs) > 0
			}
			require.Equal(b, name == "a pass", valid)
		})
	}
}
