package rls

import (
	"strings"
	"testing"

	commonv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/weir-rls/weir/pkg/policy"
)

func FuzzDecodeAgreesWithTheGeneratedDecoder(f *testing.F) {
	seed, err := proto.Marshal(&rlsv3.RateLimitRequest{Domain: "d", HitsAddend: 3, Descriptors: []*commonv3.RateLimitDescriptor{
		{},
		{Entries: []*commonv3.RateLimitDescriptor_Entry{{Key: "a", Value: strings.Repeat("v", 200)}, {Key: "b"}}, HitsAddend: wrapperspb.UInt64(0)},
		{HitsAddend: wrapperspb.UInt64(1 << 60), IsNegativeHits: true, Limit: &commonv3.RateLimitDescriptor_RateLimitOverride{
			RequestsPerUnit: 7, Unit: typev3.RateLimitUnit_HOUR, UnitMultiplier: wrapperspb.UInt32(2),
		}},
	}})
	require.NoError(f, err)
	for cut := range 40 {
		f.Add(seed[:len(seed)-cut])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var ours request
		var stock rlsv3.RateLimitRequest
		ourErr, stockErr := ours.decode(data), proto.Unmarshal(data, &stock)
		if ours.call.Oversized || stockErr != nil && strings.Contains(stockErr.Error(), "invalid UTF-8") {
			return
		}
		require.Equal(t, stockErr != nil, ourErr != nil)
		if stockErr != nil {
			return
		}
		require.Equal(t, stock.GetDomain(), ours.call.Domain)
		require.EqualValues(t, stock.GetHitsAddend(), ours.call.Hits)
		require.Len(t, ours.call.Descriptors, len(stock.GetDescriptors()))
		for i, descriptor := range stock.GetDescriptors() {
			override, got := descriptor.GetLimit(), ours.call.Descriptors[i]
			want := policy.Descriptor{
				Hits: descriptor.GetHitsAddend().GetValue(), HasHits: descriptor.GetHitsAddend() != nil, Refund: descriptor.GetIsNegativeHits(),
				Inline: inlineLimitOf(override.GetRequestsPerUnit(), override.GetUnit(), override.GetUnitMultiplier().GetValue()),
			}
			for _, entry := range descriptor.GetEntries() {
				want.Entries = append(want.Entries, policy.Entry{Key: entry.GetKey(), Value: entry.GetValue()})
			}
			got.Entries = append([]policy.Entry(nil), got.Entries...)
			require.Equal(t, want, got)
		}
	})
}
