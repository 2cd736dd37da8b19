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

func (r *logReader) parseJSON(line string, e *Event) (err error) {
	if line[0] == '[' {
		return errors.New("a JSON array; write one object a line, as jq -c '.[]' does")
	}
	if line[0] != '{' || !gjson.Valid(line) {
		return errors.New("not valid JSON; write one whole object a line")
	}
	root, hasClient := gjson.Parse(line), false
	clear(r.sources)
	root.ForEach(func(key, value gjson.Result) bool {
		for i := range r.mapping {
			if r.mapping[i].Value == key.Str && !r.sources[i].Exists() {
				r.sources[i] = value
			}
		}
		hasClient = hasClient || key.Str == "client"
		switch name := key.Str; {
		case value.Type == gjson.Null:
		case name == "attributes":
			e.Explicit, err = true, r.readAttributes(value, e)
		case name == "descriptors":
			e.Explicit, err = true, readDescriptors(value, e)
		case name == "load" && value.IsObject():
			e.Load, err = readLoad(value)
		case hasKey(r.mapping, name):
		case name == usage && value.IsObject() && r.endings:
			err = e.readUsage(value)
		case name == fieldAt || name == fieldDomain || name == fieldHits:
			err = r.set(e, name, textOf(value))
		case value.Type != gjson.JSON:
			r.addLoose(e, name, textOf(value))
		}
		return err == nil
	})
	// The access log of weir envoy has attributes beside its other fields.
	e.Explicit = e.Explicit && (!hasClient || len(e.Descriptors) > 0)
	for i, pair := range r.mapping {
		// A field's own name may hold dots, so it is a path only if there is no such field.
		value := r.sources[i]
		if !value.Exists() {
			value = root.Get(pair.Value)
		}
		err = cmp.Or(err, r.set(e, pair.Key, textOf(value)))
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

func (r *logReader) readAttributes(attributes gjson.Result, e *Event) (err error) {
	if !attributes.IsObject() {
		return errors.New(`attributes must be an object, as in {"account": "a"}`)
	}
	add := func(name string, value gjson.Result) {
		if value.Type == gjson.JSON {
			err = fmt.Errorf("attribute %s must be text, a number or a list of them", sandbox.Printable(name))
		} else if value.Type != gjson.Null && !hasKey(r.mapping, name) {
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
	isText := func(share gjson.Result) bool { return share.Exists() && share.Type != gjson.Number }
	figure := &signals.Figure{CPU: cpu.Num, Memory: memory.Num}
	if isText(cpu) || isText(memory) || !cpu.Exists() && !memory.Exists() || figure.Check() != nil {
		return nil, errors.New(`load takes shares, where 1 is full, as in {"cpu": 0.9, "memory": 0.5}`)
	}
	return figure, nil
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
		case name == "hits_addend" || name == "hitsAddend":
			d.HasHits = true
			d.Hits, err = parseCount(name, textOf(value))
		case (name == "is_negative_hits" || name == "isNegativeHits") && value.IsBool():
			d.Refund = value.Bool()
		case name == "limit":
			d.Inline = readInline(value)
		default:
			err = fmt.Errorf("cannot read %s in a descriptor; %w", sandbox.Printable(name), errDescriptors)
		}
		return err == nil
	})
	return err
}

func readInline(limit gjson.Result) policy.InlineLimit {
	number := func(snake, camel string) uint32 {
		return uint32(min(cmp.Or(limit.Get(snake).Uint(), limit.Get(camel).Uint()), math.MaxUint32))
	}
	return policy.NewInlineLimit(number("requests_per_unit", "requestsPerUnit"), limit.Get("unit").Str, number("unit_multiplier", "unitMultiplier"))
}
