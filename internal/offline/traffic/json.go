package traffic

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/weir-rls/weir/internal/offline/sandbox"
	"github.com/weir-rls/weir/internal/serving/signals"
	"github.com/weir-rls/weir/pkg/policy"
)

type jsonReader struct {
	lines   *lines
	mapping []policy.Entry
	// sources holds the top-level field of a line that each of mapping names.
	sources []gjson.Result
	known   map[string]bool
	// loose holds a line's top-level fields, which are its attributes if it gives no others.
	loose []policy.Entry
}

func newJSONReader(text *lines, options Options) *jsonReader {
	known := map[string]bool{}
	for _, name := range options.Known {
		known[name] = true
	}
	return &jsonReader{lines: text, mapping: options.Map, sources: make([]gjson.Result, len(options.Map)), known: known}
}

// unread reports whether the policy has no use for an attribute. Most fields of a log are such.
func (r *jsonReader) unread(name string) bool { return len(r.known) > 0 && !r.known[name] }

func (r *jsonReader) Read(e *Event) error {
	line, err := r.lines.next()
	if err != nil {
		return err
	}
	e.reset(r.lines.number, len(line))
	if err := r.parse(line, e); err != nil {
		return &LineError{e.Line, err}
	}
	return nil
}

func (r *jsonReader) parse(line string, e *Event) (err error) {
	if line[0] == '[' {
		return errors.New("a JSON array or a plain-text log; write one object a line, as jq -c '.[]' and Envoy's json_format do, or add --skip-bad-lines")
	}
	if line[0] != '{' || !gjson.Valid(line) {
		return errors.New("not valid JSON; write one whole object a line")
	}
	root, structured := gjson.Parse(line), false
	r.loose = r.loose[:0]
	clear(r.sources)
	root.ForEach(func(key, value gjson.Result) bool {
		for i := range r.mapping {
			if r.mapping[i].Value == key.Str && !r.sources[i].Exists() {
				r.sources[i] = value
			}
		}
		switch name := key.Str; {
		case value.Type == gjson.Null:
		case name == "attributes":
			structured, err = true, r.readAttributes(value, e)
		case name == "descriptors":
			structured, err = true, readDescriptors(value, e)
		case name == "load" && value.IsObject():
			e.Load, err = readLoad(value)
		case r.mapped(name):
		case name == fieldAt || name == fieldDomain || name == fieldHits:
			err = e.set(name, textOf(value))
		case value.Type == gjson.JSON:
		case r.unread(name) && standsFor(name) == "":
			e.dropped = true
		default:
			r.loose = append(r.loose, policy.Entry{Key: name, Value: textOf(value)})
		}
		return err == nil
	})
	for i, pair := range r.mapping {
		// A field's own name may hold dots, so it is a path only if there is no such field.
		value := r.sources[i]
		if !value.Exists() {
			value = root.Get(pair.Value)
		}
		err = cmp.Or(err, e.set(pair.Key, textOf(value)))
	}
	if err = cmp.Or(err, r.takeLoose(e, structured)); err == nil && e.At.IsZero() {
		return errNoTime
	}
	return err
}

func (r *jsonReader) mapped(name string) bool { return hasKey(r.mapping, name) }

func hasKey(entries []policy.Entry, key string) bool {
	return slices.ContainsFunc(entries, func(entry policy.Entry) bool { return entry.Key == key })
}

func (r *jsonReader) takeLoose(e *Event, structured bool) (err error) {
	for _, field := range r.loose {
		switch name := standsFor(field.Key); {
		case r.mapped(name):
		case name == fieldAt && e.At.IsZero(), name == fieldHits && e.Hits == 0,
			name == fieldAddress && !structured && !hasKey(r.loose, name) && !hasKey(e.Attributes, name):
			err = cmp.Or(err, e.set(name, field.Value))
		}
		if !structured {
			err = cmp.Or(err, e.set(field.Key, field.Value))
		}
	}
	return err
}

// textOf keeps a number as it was written: a long identifier would not survive as a float.
func textOf(value gjson.Result) string {
	if value.Type == gjson.String || value.Type == gjson.Null {
		return value.Str
	}
	return value.Raw
}

func (r *jsonReader) readAttributes(attributes gjson.Result, e *Event) (err error) {
	if !attributes.IsObject() {
		return errors.New(`attributes must be an object, as in {"account": "a"}`)
	}
	add := func(name string, value gjson.Result) {
		if value.Type == gjson.JSON {
			err = fmt.Errorf("attribute %s must be text, a number or a list of them", sandbox.Printable(name))
		} else if value.Type != gjson.Null && !r.mapped(name) {
			e.Attributes = append(e.Attributes, policy.Entry{Key: name, Value: textOf(value)})
		}
	}
	attributes.ForEach(func(key, value gjson.Result) bool {
		if value.Type != gjson.JSON || !value.IsArray() {
			add(key.Str, value)
			return true
		}
		for _, item := range value.Array() {
			add(key.Str, item)
		}
		return true
	})
	return err
}

func readLoad(load gjson.Result) (*signals.Figure, error) {
	cpu, memory := load.Get("cpu"), load.Get("memory")
	isShare := func(figure gjson.Result) bool {
		return !figure.Exists() || figure.Type == gjson.Number && figure.Num >= 0 && figure.Num <= 1
	}
	if !isShare(cpu) || !isShare(memory) || !cpu.Exists() && !memory.Exists() {
		return nil, errors.New(`load takes shares from 0 to 1, as in {"cpu": 0.9, "memory": 0.5}`)
	}
	return &signals.Figure{CPU: cpu.Num, Memory: memory.Num}, nil
}

var errDescriptors = errors.New(`descriptors must be a list such as [{"entries": [{"key": "k", "value": "v"}]}]`)

// readDescriptors reads the descriptors of a RateLimitRequest in JSON.
func readDescriptors(list gjson.Result, e *Event) (err error) {
	if !list.IsArray() {
		return errDescriptors
	}
	list.ForEach(func(_, item gjson.Result) bool {
		e.Descriptors = slices.Grow(e.Descriptors, 1)[:len(e.Descriptors)+1]
		descriptor := &e.Descriptors[len(e.Descriptors)-1]
		*descriptor = policy.Descriptor{Entries: descriptor.Entries[:0]}
		err = readDescriptor(item, descriptor)
		return err == nil
	})
	return err
}

func readDescriptor(item gjson.Result, d *policy.Descriptor) (err error) {
	if !item.IsObject() {
		return errDescriptors
	}
	item.ForEach(func(key, value gjson.Result) bool {
		switch name := key.Str; {
		case value.Type == gjson.Null:
		case name == "entries" && value.IsArray():
			value.ForEach(func(_, entry gjson.Result) bool {
				key := entry.Get("key")
				if d.Entries = append(d.Entries, policy.Entry{Key: textOf(key), Value: textOf(entry.Get("value"))}); !key.Exists() {
					err = errDescriptors
				}
				return err == nil
			})
		case standsFor(name) == fieldHits:
			d.HasHits = true
			d.Hits, err = parseCount(name, textOf(value))
		case (name == "is_negative_hits" || name == "isNegativeHits") && value.IsBool():
			d.Refund = value.Bool()
		case name == "limit":
			d.Override = readOverride(value)
		default:
			err = fmt.Errorf("cannot read %s in a descriptor; %w", sandbox.Printable(name), errDescriptors)
		}
		return err == nil
	})
	return err
}

func readOverride(limit gjson.Result) policy.Override {
	number := func(snake, camel string) uint32 {
		return uint32(min(cmp.Or(limit.Get(snake).Uint(), limit.Get(camel).Uint()), math.MaxUint32))
	}
	return policy.NewOverride(number("requests_per_unit", "requestsPerUnit"), limit.Get("unit").Str, number("unit_multiplier", "unitMultiplier"))
}
