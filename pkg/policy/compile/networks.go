package compile

import (
	"bytes"
	"net/netip"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/netlist"
)

// networks reads addresses, networks and {file: NAME} alike.
func (c *compiler) networks(items []*yaml.Node) []netip.Prefix {
	networks := []netip.Prefix{}
	for _, item := range items {
		if item.Kind == yaml.MappingNode {
			networks = append(networks, c.listedNetworks(item)...)
		} else if network, valid := policy.ParseNetwork(item.Value); valid {
			networks = append(networks, network)
		} else {
			c.errorf(item, "%q is not an address or a network; write it as in 192.0.2.0/24, or name a list as in {file: bots.txt}", item.Value)
		}
	}
	return networks
}

func (c *compiler) listedNetworks(n *yaml.Node) []netip.Prefix {
	f := c.fields(n, "a list of networks", "file", "service")
	file := c.require(n, f, "file", "bots.txt")
	if c.filled(file, "file") == "" {
		return nil
	}
	at := slices.IndexFunc(c.lists, func(list policy.List) bool { return list.Name == file.Value })
	if at < 0 {
		c.errorf(file, "%s was not given with this policy; write its networks out", file.Value)
		return nil
	}
	if err := c.lists[at].Err; err != nil {
		c.errorf(file, "cannot read this list: %v", err)
		return nil
	}
	networks, err := netlist.Parse(c.lists[at].Data, c.filled(f.get("service"), "service"))
	if err != nil {
		c.errorf(file, "%s: %v", file.Value, err)
	}
	return networks
}

// ListNames gives the lists of networks that a policy file names. Files needs them in the file's Lists.
func ListNames(data []byte) (names []string) {
	if len(data) > MaxFileBytes || !bytes.Contains(data, []byte("networks")) {
		return nil
	}
	var r reader // Files reports the faults
	var walk func(n *yaml.Node)
	walk = func(n *yaml.Node) {
		for i, child := range n.Content {
			if walk(child); n.Kind != yaml.MappingNode || i%2 == 0 || n.Content[i-1].Value != "networks" {
				continue
			}
			for _, item := range r.oneOrMany(resolve(child)) {
				if file := fields(r.pairs(item, "", false)).get("file"); file != nil {
					names = append(names, file.Value)
				}
			}
		}
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if decoder.Decode(&document) != nil || !r.withinBounds(&document) {
			slices.Sort(names)
			return slices.Compact(names)
		}
		walk(&document)
	}
}
