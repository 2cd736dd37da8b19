package policy

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestPatternsAgreeWithRegularExpressions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOfN(rapid.StringMatching(`[ab*]{1,5}`), 1, 8).Draw(t, "patterns")
		value := rapid.StringMatching(`[ab]{0,6}`).Draw(t, "value")
		var compiled Patterns
		var want []int
		for i, text := range texts {
			compiled.add(text, i)
			if regexp.MustCompile("^" + strings.ReplaceAll(text, "*", ".*") + "$").MatchString(value) {
				want = append(want, i)
			}
		}
		require.ElementsMatch(t, want, compiled.Find(nil, value))
	})
}
