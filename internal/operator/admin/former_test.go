package admin_test

import (
	"testing"

	goredis "github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/operator/admin"
	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/store/storetest"
)

const formerPolicy = `
domain: shop
limits:
  - {name: pages, by: [ip], limit: 100, per: 1h}
  - {name: logins, when: {action: login}, by: [ip], limit: 100, per: 1h}
  - {name: sms, when: {action: sms}, by: [ip], limit: 100, per: 1h}
`

// storeFormerBans writes what format 1 held after `weir ctl ban --note scraping` of 192.0.2.1, and then of 192.0.2.2.
func storeFormerBans(t *testing.T, client *goredis.Client) {
	const (
		table         = "weir1:{8n}:table:"
		first, second = "\x00\xf0\xb5[\x19.zB\x00\x00\x00\x00\x00\x000C", "\x00\x90\xbc[\x19.zB\x00\x00\x00\x00\x00\x000C"
		pages         = `{"domain":"shop","limit":"pages","rule":"7b1d3a41","note":"scraping"}`
		logins        = `{"domain":"shop","limit":"logins","rule":"a582301f","note":"scraping"}`
		sms           = `{"domain":"shop","limit":"sms","rule":"9536e7d3","note":"scraping"}`
	)
	for i, row := range [][2]string{
		{"\xcb\xac\xfd\xeb\xd6\xba\xb7\x1dMJ\x0e\x01!\\\b:b", first + pages},
		{"1rY\xe2\xb1\x1a$EB\x19r\x85\x80\xd9\xf6{b", first + logins},
		{"\x06\xce\x03\xaa\xaa\xafDa\x7f\xfe.\x98X\x1a\xd1wb", first + sms},
		{"\xc9\xcc\x0f\xa4\x16e\t\xb0^\xc6\xfb]\x86 \xc7\xe7b", second + pages},
		{"\xf7\x1b&\xf6\xe8\xa1\xd2\xc8\xc1\xa7\xab%5Il\x1bb", second + logins},
		{"t\xeb2Z\x0egx\xa4\a\a2Z\xac\x8e\xe5\x15b", second + sms},
	} {
		require.NoError(t, client.HSet(t.Context(), table+"rows", row[0], row[1]).Err())
		require.NoError(t, client.Do(t.Context(), "zadd", table+"order", i+1, row[0]).Err())
	}
	require.NoError(t, client.Do(t.Context(), "zadd", table+"marks", 3, "EBNO3AVKSJDIR6TXTOXPSHHZFN", 6, "QDUC74S4OTHPILEWVOIYPD46OX").Err())
	require.NoError(t, client.HSet(t.Context(), table+"head", "count", 6, "sequence", 6, "mark", "QDUC74S4OTHPILEWVOIYPD46OX").Err())
}

func TestBansOfFormat1HoldAndAreListedAndLiftedOnce(t *testing.T) {
	node := testenv.StartNode(t, testenv.Guard{})
	storeFormerBans(t, node.Client)
	r := onRedis(t, "redis://"+node.Addr, "weir-0", formerPolicy, storetest.NewClock())
	admitted := func(address string) int {
		return r.admitted(1, "remote_address", address, "action", "login") + r.admitted(1, "remote_address", address, "action", "sms")
	}
	bans := r.bans()
	require.Equal(t, []int{0, 0, 2}, []int{admitted("192.0.2.1"), admitted("192.0.2.2"), admitted("192.0.2.3")})
	require.Len(t, bans, 2)
	require.Equal(t, []string{"logins", "pages", "sms"}, bans[0].Limits)
	require.Equal(t, 2, ok[admin.Status](r, "/v1/status", "").Bans)
	require.Len(t, r.lookUp(`{"remote_address": "192.0.2.1"}`).Bans, 1)

	require.Len(t, r.change("/v1/bans/remove", `{"attributes": {"remote_address": "192.0.2.1"}}`), 1)
	require.Equal(t, []int{2, 0}, []int{admitted("192.0.2.1"), admitted("192.0.2.2")})
	require.Len(t, r.change("/v1/bans/remove", `{"ids": ["`+r.bans()[0].ID+`"]}`), 1)
	require.Equal(t, 2, admitted("192.0.2.2"))
	require.Empty(t, r.bans())
}
