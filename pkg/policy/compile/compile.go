// Package compile turns policy files into the model of package policy, and reports every fault with its place.
package compile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // a minimal image has no time zones of its own

	"go.yaml.in/yaml/v4"

	"github.com/weir-rls/weir/pkg/policy"
)

// Files compiles a policy. The policy is nil if any diagnostic is more than a warning.
func Files(files []policy.File, options Options) (*policy.Policy, policy.Diagnostics) {
	compiled := &policy.Policy{Domains: map[string]*policy.Domain{}, Files: files, Hash: policy.Hash(files)}
	var diagnostics policy.Diagnostics
	names := map[limitName]policy.Pos{}
	for _, file := range files {
		c := compiler{reader: reader{file: file.Name}, policy: compiled, options: options, names: names, lists: file.Lists}
		c.compileFile(file.Data)
		diagnostics = append(diagnostics, c.diagnostics...)
	}
	if diagnostics.Err() != nil {
		return nil, diagnostics.Sorted()
	}
	for _, domain := range compiled.Domains {
		domain.Finish()
		diagnostics = slices.Concat(diagnostics, banWarnings(domain), options.signalWarnings(domain))
	}
	return compiled, diagnostics.Sorted()
}

// compiler adds one file to a policy.
type compiler struct {
	reader
	policy  *policy.Policy
	options Options
	names   map[limitName]policy.Pos
	lists   []policy.List
	// domain is the one being read.
	domain *policy.Domain
}

type limitName struct{ domain, name string }

func (c *compiler) compileFile(data []byte) {
	start := &yaml.Node{}
	if len(data) > MaxFileBytes {
		c.errorf(start, "the file is larger than %d MiB; split it", MaxFileBytes>>20)
		return
	}
	documents := 0
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil && documents > 0 && c.options.FirstDocumentOnly {
			c.warnf(start, "only a file's first document is read, and what follows it is not valid YAML; remove that")
			return
		} else if err != nil {
			c.syntaxError(err, data)
			return
		}
		if len(document.Content) == 0 || resolve(document.Content[0]) == nil {
			continue
		}
		if documents++; documents > 1 && c.options.FirstDocumentOnly {
			c.warnf(&document, "only a file's first document is read; move this one to a file of its own")
			return
		}
		if c.withinBounds(&document) {
			c.compileDomain(document.Content[0])
		}
	}
	if documents == 0 {
		c.errorf(start, "the file is empty; it needs a domain, and limits or descriptors")
	}
}

func (c *compiler) syntaxError(err error, data []byte) {
	at, message := &yaml.Node{}, err.Error()
	if fault, located := errors.AsType[*yaml.LoadError](err); located {
		at.Line, at.Column, message = fault.Mark.Line, fault.Mark.Column, fault.Message
		if fault.ContextMsg != "" {
			message += fmt.Sprintf(" (%s on line %d)", fault.ContextMsg, fault.ContextMark.Line)
		}
	}
	if before, _, found := bytes.Cut(data, []byte("\u00a0")); found {
		message += fmt.Sprintf(", and line %d has a non-breaking space", 1+bytes.Count(before, []byte("\n")))
	}
	c.errorf(at, "not valid YAML: %s; save as UTF-8, indent with spaces, and quote values such as \"*\"", message)
}

func (c *compiler) compileDomain(n *yaml.Node) {
	f := c.treeFields(n, "a policy", "domain", "limits", "descriptors", "attributes", "allow", "deny", "callers", "headers", "shadow", "timezone", "signals", "request", "responses")
	if n.Kind != yaml.MappingNode {
		return
	}
	name := c.text(f.get("domain"), "domain")
	if name == "" {
		c.errorf(n, "domain is missing; add the one that Envoy sends, as in domain: edge")
	}
	c.domain = c.policy.Domains[name]
	if c.domain != nil && !c.options.MergeDomains && name != "" {
		c.errorf(f.get("domain"), "domain %q is defined at %s already; keep a domain in one file", name, c.domain.Pos)
	}
	if c.domain == nil {
		c.domain = policy.NewDomain(name, c.pos(n))
		c.domain.OnFailure, c.domain.QuotaMode = cmp.Or(c.options.OnFailure, c.domain.OnFailure), c.options.QuotaMode
		c.policy.Domains[name] = c.domain
	}

	d := c.domain
	c.compileHeaders(f.get("headers"))
	d.Shadow = c.boolean(f.get("shadow"), "shadow", d.Shadow)
	d.Zone = c.zone(f.get("timezone"), d.Zone)
	c.compileRequest(f.get("request"))
	c.compileAttributes(f.get("attributes"))
	if callers := f.get("callers"); callers != nil {
		d.Callers = c.attrs(callers, "callers")
	}
	c.compileSignals(f.get("signals"))
	d.Allow = append(d.Allow, c.conditions(f.get("allow"), "allow")...)
	d.Deny = append(d.Deny, c.conditions(f.get("deny"), "deny")...)
	for _, item := range c.list(f.get("limits"), "limits") {
		c.compileLimit(item)
	}
	c.compileTree(d.Tree, f.get("descriptors"))
	c.compileResponses(f.get("responses"))

	switch {
	case f.key("limits") != nil && f.get("limits") == nil:
		c.errorf(f.key("limits"), "limits is empty; add a limit, or write limits: [] to have none")
	case f.get("limits") == nil && f.get("descriptors") == nil && f.get("deny") == nil:
		c.warnf(n, "domain %q limits nothing; add limits or descriptors", name)
	}
}

func (c *compiler) compileHeaders(n *yaml.Node) {
	if d := c.domain; n != nil && strings.HasPrefix(n.Value, "draft") {
		d.Headers, d.HeadersDraft12 = true, c.word(n, "headers", "draft-12") != ""
	} else {
		d.Headers = c.boolean(n, "headers", d.Headers)
	}
}

func (c *compiler) zone(n *yaml.Node, fallback *time.Location) *time.Location {
	if n == nil {
		return fallback
	}
	zone, err := time.LoadLocation(c.text(n, "timezone"))
	// Local would differ between replicas.
	if err != nil || zone == time.Local {
		c.errorf(n, "unknown timezone %q; use an IANA name such as Europe/Berlin", n.Value)
		return fallback
	}
	return zone
}

// register gives a limit its Index.
func (c *compiler) register(limit *policy.Limit) {
	limit.Index = len(c.policy.Limits)
	c.policy.Limits = append(c.policy.Limits, limit)
}
