package policy

import (
	"encoding/hex"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The Lua that `weir envoy` prints reads paths in the same way, and a test holds the two together.

// PathPattern is a path of an action, cut at its slashes.
type PathPattern struct {
	// Segments are globs in lower case.
	Segments []string
	// Open is set if a path may go on past them.
	Open bool
}

// NewPathPattern reads a path in which a star stands for any text within a segment, and a final star for all that follows.
func NewPathPattern(text string) PathPattern {
	segments := strings.FieldsFunc(lowerASCII(unescape(text)), func(r rune) bool { return r == '/' })
	// A server runs a script such as /login.php whatever follows its name.
	open := len(segments) > 0 && (strings.HasSuffix(text, "*") || strings.Contains(segments[len(segments)-1], "."))
	return PathPattern{Segments: segments, Open: open}
}

func (p PathPattern) matches(segments []string) bool {
	if len(segments) > len(p.Segments) && !p.Open {
		return false
	}
	for i, pattern := range p.Segments {
		segment := ""
		if i < len(segments) {
			segment = lowerASCII(segments[i])
		}
		if !fits(pattern, segment) && (i < len(p.Segments)-1 || !hasSuffixAfter(pattern, segment)) {
			return false
		}
	}
	return true
}

func fits(pattern, text string) bool {
	return pattern == text || strings.Contains(pattern, "*") && glob(strings.Split(pattern, "*")).matches(text)
}

// hasSuffixAfter reports whether a segment is the name and then what frameworks ignore, as in sms.json or sms;v=1.
func hasSuffixAfter(name, segment string) bool {
	rest, found := strings.CutPrefix(segment, name)
	return found && rest != "" && !strings.ContainsAny(rest[:1], "abcdefghijklmnopqrstuvwxyz0123456789_-")
}

// pathReadings gives a path's segments as most servers read it, and then as those do that take an
// escaped slash for a slash and drop ;parameters and outer spaces, if that differs.
func pathReadings(target string) [][]string {
	if end := strings.IndexAny(target, "?#"); end >= 0 {
		target = target[:end]
	}
	plain := resolveDots(target, unescape)
	if !strings.ContainsFunc(target, func(r rune) bool { return r == '%' || r == ';' || r <= ' ' }) {
		return [][]string{plain}
	}
	loose := resolveDots(strings.Join(plain, "/"), func(segment string) string {
		name, _, _ := strings.Cut(segment, ";")
		return strings.TrimFunc(name, func(r rune) bool { return r <= ' ' })
	})
	if slices.Equal(plain, loose) {
		return [][]string{plain}
	}
	return [][]string{plain, loose}
}

// resolveDots cuts a path at slashes and backslashes, cleans each segment, and leaves out the empty ones.
func resolveDots(path string, clean func(string) string) []string {
	segments := make([]string, 0, strings.Count(path, "/")+1)
	for segment := range strings.SplitSeq(strings.ReplaceAll(path, `\`, "/"), "/") {
		switch segment = clean(segment); segment {
		case ".":
		case "..":
			segments = segments[:max(len(segments)-1, 0)]
		default:
			segments = append(segments, segment)
		}
	}
	return slices.DeleteFunc(segments, func(segment string) bool { return segment == "" })
}

var escapedByte = regexp.MustCompile(`%[[:xdigit:]]{2}`)

// unescape keeps a malformed escape as it is, where net/url would give up on the whole text.
func unescape(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	return escapedByte.ReplaceAllStringFunc(text, func(escape string) string {
		decoded, _ := hex.DecodeString(escape[1:]) // the pattern matched two hex digits
		return string(decoded)
	})
}

// lowerASCII leaves other bytes alone, as Lua does.
func lowerASCII(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return 'A' <= r && r <= 'Z' }) {
		return text
	}
	lowered := []byte(text)
	for i, b := range lowered {
		if 'A' <= b && b <= 'Z' {
			lowered[i] += 'a' - 'A'
		}
	}
	return string(lowered)
}

// Entries gives what a request's line alone tells: its actions, and the attributes that are segments or constants.
func (r *Request) Entries(actions []*Action, target string) (entries []Entry) {
	add := func(key, value string) {
		// Envoy cannot pass on a zero byte.
		if strings.Contains(value, "\x00") {
			value = Unreadable
		}
		if entry := (Entry{key, value}); !slices.Contains(entries, entry) {
			entries = append(entries, entry)
		}
	}
	for _, action := range actions {
		add(ActionKey, action.Name)
	}
	if len(actions) == 0 {
		add(ActionKey, PageAction)
	}
	for _, source := range r.Sources(actions) {
		for _, name := range source.Names {
			switch source.Kind {
			case FromValue:
				add(source.Attribute, name)
			case FromSegment:
				number, _ := strconv.Atoi(name) // the compiler has parsed it
				for _, segments := range pathReadings(target) {
					if number <= len(segments) {
						add(source.Attribute, segments[number-1])
					}
				}
			}
		}
	}
	return entries
}
