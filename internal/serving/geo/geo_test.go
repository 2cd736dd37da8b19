package geo

import (
	"log/slog"
	"net/netip"
	"os"
	"testing"
	"time"

	"github.com/maxmind/mmdbwriter/mmdbtype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/offline/sandbox"
	"github.com/weir-rls/weir/internal/serving/source"
	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
)

func TestALimitCoversAWholeAutonomousSystem(t *testing.T) {
	databases, err := Open([]string{
		testenv.WriteFile(t, "asn.mmdb", testenv.MaxMindDB(t, testenv.AutonomousSystem(64496), "192.0.2.0/24", "198.51.100.0/24", "2001:db8::/32")),
		testenv.WriteFile(t, "country.mmdb", testenv.MaxMindDB(t, mmdbtype.Map{"country": mmdbtype.Map{"iso_code": mmdbtype.String("DE")}}, "203.0.113.0/24")),
	})
	require.NoError(t, err)
	compiled, diagnostics := source.Compile([]policy.File{{Data: []byte("domain: d\ndeny: [{country: DE}]\nlimits: [{name: asn, by: [asn], limit: 2, per: 1h}]")}}, compile.Options{})
	require.NoError(t, diagnostics.Err())
	box := sandbox.New(compiled, time.Now(), sandbox.Options{Geography: databases})
	var reasons []string
	for _, address := range []string{"192.0.2.1", "2001:db8::1", "::ffff:198.51.100.1", "203.0.113.1", "10.0.0.1", "no address"} {
		d, err := box.Decide(&policy.Call{Domain: "d", Descriptors: []policy.Descriptor{{Entries: []policy.Entry{{Key: "remote_address", Value: address}}}}})
		require.NoError(t, err)
		reasons = append(reasons, d.Reason)
	}
	assert.Equal(t, []string{"", "", "asn", engine.ReasonDenied, "", ""}, reasons)
}

func TestAChangedFileIsReloadedAndABadOneIsNot(t *testing.T) {
	path := testenv.WriteFile(t, "asn.mmdb", testenv.MaxMindDB(t, testenv.AutonomousSystem(64496), "192.0.2.0/24"))
	databases, err := Open([]string{path})
	require.NoError(t, err)
	asn := func() string {
		databases.reload(slog.New(slog.DiscardHandler))
		return databases.ASN(netip.MustParseAddr("192.0.2.1"))
	}
	require.NoError(t, os.WriteFile(path, []byte("half a downl"), 0o600))
	assert.Equal(t, "64496", asn())
	_, err = Open([]string{path})
	assert.ErrorContains(t, err, "is not a MaxMind DB")

	require.NoError(t, os.Remove(path))
	assert.Equal(t, "64496", asn())
	assert.Equal(t, "64496", asn())
	assert.EqualValues(t, 2, databases.Failures())

	require.NoError(t, os.WriteFile(path, []byte(testenv.MaxMindDB(t, testenv.AutonomousSystem(64497), "192.0.2.0/24")), 0o600))
	assert.Equal(t, "64497", asn())
}

func TestAnEnterpriseDatabaseGivesTheASN(t *testing.T) {
	record := mmdbtype.Map{"traits": testenv.AutonomousSystem(64496)}
	databases, err := Open([]string{testenv.WriteFile(t, "enterprise.mmdb", testenv.MaxMindDB(t, record, "192.0.2.0/24"))})
	require.NoError(t, err)
	assert.Equal(t, "64496", databases.ASN(netip.MustParseAddr("192.0.2.1")))
}
