package stats

import (
	"bufio"
	"errors"
	"maps"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	dogstatsd "github.com/DataDog/datadog-go/v5/statsd"
	"github.com/cactus/go-statsd-client/v5/statsd"
)

const (
	dialTimeout, flushTimeout = time.Second, 3 * time.Second
	// packetBytes fits one datagram on an Ethernet.
	packetBytes = 1432
)

// tagValue is a tag's value as envoyproxy/ratelimit sends it.
func tagValue(value string) string {
	return strings.NewReplacer(".", "_", ":", "_", "|", "_").Replace(value)
}

// plainSink speaks statsd, which has no tags: they go on the end of each name, as .__key=value.
type plainSink struct {
	statsd.Statter
	tags string
}

func openStatsd(options StatsdOptions, tags map[string]string) (sink, error) {
	conn, err := net.DialTimeout(options.Network, options.Addr, dialTimeout)
	if err != nil {
		return nil, err
	}
	_ = conn.SetDeadline(time.Now().Add(flushTimeout)) // fails only on a closed connection
	var s plainSink
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		s.tags += ".__" + key + "=" + tagValue(tags[key])
	}
	s.Statter, err = statsd.NewClientWithSender(lineSender{conn, bufio.NewWriterSize(conn, packetBytes)}, "", 0)
	return s, err
}

func (s plainSink) count(stat string, delta int64) error { return s.Inc(stat+s.tags, delta, 1) }

func (s plainSink) gauge(stat string, level int64) error { return s.Gauge(stat+s.tags, level, 1) }

func (s plainSink) timing(stat string, rate float64) func(int64) error {
	stat += s.tags
	return func(millis int64) error { return s.Timing(stat, millis, float32(rate)) }
}

// lineSender gives the statsd client, which has only UDP of its own, any connection. No write splits a line.
type lineSender struct {
	conn   net.Conn
	buffer *bufio.Writer
}

func (l lineSender) Send(line []byte) (int, error) {
	if len(line) >= l.buffer.Available() {
		if err := l.buffer.Flush(); err != nil {
			return 0, err
		}
	}
	return l.buffer.Write(append(line, '\n'))
}

func (l lineSender) Close() error { return errors.Join(l.buffer.Flush(), l.conn.Close()) }

// Mogrifier renames the stats that match a pattern. In Name and in the tags' values, $1 is the first group.
type Mogrifier struct {
	Pattern *regexp.Regexp
	Name    string
	Tags    map[string]string
}

var groupReference = regexp.MustCompile(`\$\d+`)

func mogrify(mogrifiers []Mogrifier, stat string) (name string, tags []string) {
	for _, m := range mogrifiers {
		groups := m.Pattern.FindStringSubmatch(stat)
		if groups == nil {
			continue
		}
		// Regexp.Expand would read $1_total as a group named 1_total.
		expand := func(template string) string {
			return groupReference.ReplaceAllStringFunc(template, func(reference string) string {
				if group, err := strconv.Atoi(reference[1:]); err == nil && group < len(groups) {
					return groups[group]
				}
				return reference
			})
		}
		for _, key := range slices.Sorted(maps.Keys(m.Tags)) {
			tags = append(tags, key+":"+expand(m.Tags[key]))
		}
		return expand(m.Name), tags
	}
	return stat, nil
}

// dogSink speaks DogStatsD. Its client adds the tags that Datadog's DD_ variables ask for.
type dogSink struct {
	*dogstatsd.Client
	mogrifiers []Mogrifier
}

func openDogStatsD(options StatsdOptions, tags map[string]string) (sink, error) {
	var constant []string
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		constant = append(constant, key+":"+tagValue(tags[key]))
	}
	client, err := dogstatsd.New(options.Addr,
		dogstatsd.WithTags(constant), dogstatsd.WithoutClientSideAggregation(), dogstatsd.WithoutTelemetry(), dogstatsd.WithWorkersCount(1))
	return dogSink{client, options.Mogrifiers}, err
}

func (s dogSink) count(stat string, delta int64) error {
	name, tags := mogrify(s.mogrifiers, stat)
	err := s.Count(name, delta, tags, 1)
	// One name that no datagram holds must not keep back the rest.
	if _, tooLong := errors.AsType[dogstatsd.MessageTooLongError](err); tooLong {
		return nil
	}
	return err
}

func (s dogSink) gauge(stat string, level int64) error {
	name, tags := mogrify(s.mogrifiers, stat)
	return s.Gauge(name, float64(level), tags, 1)
}

func (s dogSink) timing(stat string, rate float64) func(int64) error {
	name, tags := mogrify(s.mogrifiers, stat)
	return func(millis int64) error { return s.TimeInMilliseconds(name, float64(millis), tags, rate) }
}
