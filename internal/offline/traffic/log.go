package traffic

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/weir-rls/weir/internal/table"
	"github.com/weir-rls/weir/pkg/policy"
)

// format is the kind of one line of a log. A container's output mixes them.
type format uint8

const (
	unknownFormat format = iota
	jsonFormat
	textFormat
	messageFormat
)

// messageStart matches what Envoy, Istio's agent, nginx, nginx's container and Apache write of themselves.
var messageStart = regexp.MustCompile(`^(\[\d{4}-\d\d-\d\d [\d:.]+\] ?\[\d+\]|\d{4}-\d\d-\d\dT[\d:.]+Z\s+(trace|debug|info|warn|warning|error|critical)\s|` +
	`\d{4}/\d\d/\d\d [\d:]+ \[\w+\]|[\w/.-]+\.sh: |\[\w{3} \w{3} \d\d [\d:.]+ \d{4}\] \[)`)

// arrayStart matches a JSON array of objects, which gets a message of its own.
var arrayStart = regexp.MustCompile(`^\[\s*(\{|$)`)

// containerPrefix matches what kubectl's --prefix and --timestamps, Docker Compose and a node's log file put before JSON.
var containerPrefix = regexp.MustCompile(`^(\[pod/\S+\] |[\w.-]+ +\| )?(\d{4}-\d\d-\d\dT\S+ (std(out|err) F )?)?\{`)

// unwrap gives a line as the proxy wrote it, without what a container's runtime added. The text formats pass over a prefix themselves.
func unwrap(line string) string {
	switch line = strings.TrimSpace(line); {
	case strings.HasPrefix(line, `{"log":"`) && strings.Contains(line, `","stream":"`):
		return strings.TrimSpace(gjson.Get(line, "log").Str)
	case strings.HasSuffix(line, "}") && line[0] != '{':
		return line[max(len(containerPrefix.FindString(line))-1, 0):]
	default:
		return line
	}
}

func formatOf(line string) format {
	switch {
	case strings.HasPrefix(line, "{"):
		return jsonFormat
	case isText(line):
		return textFormat
	case messageStart.MatchString(line):
		return messageFormat
	case arrayStart.MatchString(line):
		return jsonFormat
	default:
		return unknownFormat
	}
}

// logReader reads a line at a time, in any of the formats.
type logReader struct {
	lines   *table.Lines
	mapping []policy.Entry
	known   map[string]bool
	setter
	// previous is the format of the last line that had one.
	previous format

	// loose holds a line's fields, which are its attributes if it gives no others.
	loose []field
	// uses remembers what each field's name is good for.
	uses map[string]use
	// sources holds the top-level field of a JSON line that each of mapping names.
	sources []gjson.Result
}

type field struct {
	policy.Entry
	use
}

// use says whether a field is read under its own name, and which other it stands in for, if any.
type use struct {
	own       bool
	standsFor string
}

func newLogReader(lines *table.Lines, first format, options Options) *logReader {
	known := map[string]bool{}
	for _, name := range options.Known {
		known[name] = true
	}
	return &logReader{lines: lines, mapping: options.Map, known: known, setter: setter{endings: options.Endings}, previous: first, uses: map[string]use{}, sources: make([]gjson.Result, len(options.Map))}
}

func (r *logReader) Read(e *Event) error {
	for {
		line, err := r.lines.Next()
		if err != nil {
			return err
		}
		if line = unwrap(line); line == "" {
			continue
		}
		e.reset(r.lines.Number, len(line))
		if err := r.parse(line, e); err != nil {
			return &table.LineError{Line: e.Line, Err: err}
		}
		return nil
	}
}

func (r *logReader) parse(line string, e *Event) (err error) {
	r.loose = r.loose[:0]
	own := formatOf(line)
	// A line with no format is taken for more of the same. A message may go on for many, with pieces of JSON among them.
	if r.previous != jsonFormat && own == jsonFormat && !gjson.Valid(line) {
		own = unknownFormat
	}
	switch r.previous = cmp.Or(own, r.previous); {
	case r.previous == messageFormat:
		return ErrNoRequest
	case r.previous == jsonFormat:
		err = r.parseJSON(line, e)
	case own == textFormat:
		err = r.parseText(line, e)
	default:
		return ErrDamaged
	}
	if err = cmp.Or(err, r.takeLoose(e)); err == nil && e.At.IsZero() {
		return errNoTime
	}
	e.moveToStart()
	return err
}

// useOf is the zero value for a field that the policy has no use for. Most fields of a log are such.
func (r *logReader) useOf(name string) use {
	found, remembered := r.uses[name]
	if remembered {
		return found
	}
	wanted := func(name string) bool {
		return (len(r.known) == 0 || r.known[name] || name == fieldAt || name == fieldHits) && !hasKey(r.mapping, name)
	}
	found.own = wanted(name)
	if other := standsFor(name); other != name && wanted(other) {
		found.standsFor = other
	}
	const maxRemembered = 1024
	if len(r.uses) < maxRemembered {
		r.uses[strings.Clone(name)] = found
	}
	return found
}

func (r *logReader) addLoose(e *Event, name, value string) {
	if use := r.useOf(name); use.own || use.standsFor != "" {
		r.loose = append(r.loose, field{policy.Entry{Key: name, Value: value}, use})
	} else {
		e.dropped = true
	}
}

// takeLoose sets the fields under their own names first, so that a stand-in only fills a gap.
func (r *logReader) takeLoose(e *Event) (err error) {
	for i := range r.loose {
		if f := &r.loose[i]; f.own && !e.Explicit {
			err = cmp.Or(err, r.set(e, f.Key, f.Value))
		} else if f.own {
			err = cmp.Or(err, r.note(e, f.Key, f.Value))
		}
	}
	for i := range r.loose {
		switch f := &r.loose[i]; {
		case f.standsFor == "":
		case f.standsFor == fieldAt && !e.At.IsZero(), f.standsFor == fieldHits && e.Hits != 0:
		case f.standsFor == fieldAt, f.standsFor == fieldHits, !e.Explicit && !hasKey(e.Attributes, f.standsFor):
			err = cmp.Or(err, r.set(e, f.standsFor, f.Value))
		}
	}
	return err
}
