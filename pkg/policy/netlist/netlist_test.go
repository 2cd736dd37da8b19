package netlist_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/pkg/policy/netlist"
)

const aws = `{"syncToken": "1", "prefixes": [
  {"ip_prefix": "198.51.100.0/24", "region": "GLOBAL", "service": "EC2"},
  {"ip_prefix": "192.0.2.0/24", "region": "GLOBAL", "service": "CLOUDFRONT"}],
  "ipv6_prefixes": [{"ipv6_prefix": "2001:db8::/32", "service": "CLOUDFRONT"}]}`

func forms() map[string]string {
	return map[string]string{
		"Google and Bing": `{"creationTime": "2027-01-01T00:00:00.000000", "prefixes": [{"ipv4Prefix": "192.0.2.0/24"}, {"ipv6Prefix": "2001:db8::/32"}]}`,
		"Cloudflare":      `{"result": {"ipv4_cidrs": ["192.0.2.0/24"], "ipv6_cidrs": ["2001:db8::/32"], "etag": "a"}, "success": true}`,
		"Fastly":          "\ufeff" + `{"addresses":["192.0.2.0\/24"],"ipv6_addresses":["2001:db8::\/32"]}`,
		"CloudFront":      `{"CLOUDFRONT_GLOBAL_IP_LIST": ["192.0.2.0/24"], "CLOUDFRONT_REGIONAL_EDGE_IP_LIST": ["2001:db8::/32"]}`,
		"an array":        `["192.0.2.0/24", "2001:db8::/32"]`,
		"plain":           "192.0.2.0/24\n2001:db8::/32",
		"comments":        "; a block list\n# 198.51.100.1\n192.0.2.0/24 ; SBL1\n\n  2001:DB8::/32 // 198.51.100.1\n",
		"a spreadsheet":   "\ufeffNetwork,Note\r\n\"192.0.2.9/24\",office\r\n,\r\n2001:db8::/32\u00a0\t5\r\n",
		"a range":         "192.0.2.0-192.0.2.255\r2001:db8::/32\r",
		"UTF-16":          "\xff\xfe" + strings.Join(strings.Split("192.0.2.0/24\r\n2001:db8::/32", ""), "\x00") + "\x00",
	}
}

func TestEachFormGivesTheSameNetworks(t *testing.T) {
	for name, text := range forms() {
		networks, err := netlist.Parse([]byte(text), "")
		require.NoError(t, err, name)
		assert.Equal(t, "[192.0.2.0/24 2001:db8::/32]", fmt.Sprint(networks), name)
	}
	networks, err := netlist.Parse([]byte(aws), "cloudfront")
	require.NoError(t, err)
	assert.Equal(t, "[192.0.2.0/24 2001:db8::/32]", fmt.Sprint(networks))

	networks, err = netlist.Parse([]byte("# nobody today\n"), "")
	require.NoError(t, err)
	assert.Empty(t, networks)
}

func TestABadListIsRefusedWithItsCause(t *testing.T) {
	for _, c := range [][3]string{
		{"", "", "holds no networks"},
		{"Not Found", "", "holds no networks"},
		{"<html>\n<body>", "", `line 1: "<html>"`},
		{"192.0.2.0/24\n192.0.2.300", "", `line 2: "192.0.2.300"`},
		{"192.0.2.0 255.255.255.0", "", "not one network"},
		{"192.0.2.1 - 192.0.2.9", "", "not one network"},
		{"192.0.2.0 /24", "", "not one network"},
		{aws[:100], "", "cut short"},
		{`{"success": false, "result": null}`, "", "no networks in a form"},
		{`{"prefixes": [{"cidr": "192.0.2.0/24"}]}`, "", "cidr"},
		{aws, "", "one of CLOUDFRONT, EC2"},
		{aws, "S3", `no entry has the service "S3"`},
		{"192.0.2.1", "S3", "remove service"},
		{strings.Repeat(" ", netlist.MaxBytes+1), "", "larger than 16 MiB"},
		{strings.Repeat("::1-7fff::\n", netlist.MaxNetworks/100), "", "more than 500000 networks"},
	} {
		_, err := netlist.Parse([]byte(c[0]), c[1])
		assert.ErrorContains(t, err, c[2])
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range forms() {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		networks, _ := netlist.Parse(data, "")
		for _, network := range networks {
			require.True(t, network.IsValid() && network == network.Masked(), network)
		}
	})
}
