package engine

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

func FuzzHoldToken(f *testing.F) {
	limit := &policy.Limit{Hold: policy.NewHold(algorithm.Minute, &policy.Reserve{})}
	holds := &policy.Holds{Limits: []*policy.Limit{limit}}
	real := holdToken{member: algorithm.Member{1}, held: []heldCounter{{limit: limit, id: store.ID{2}, cost: 3, at: 4, charged: true}}}
	f.Add(real.String())
	f.Add("AQ")
	f.Fuzz(func(t *testing.T, text string) {
		var read holdToken
		if !read.parse(text, holds) {
			require.NotEqual(t, real.String(), text)
			return
		}
		require.NotNil(t, read.mark().Rule)
		require.Equal(t, text == real.String(), read.String() == real.String())
	})
}
