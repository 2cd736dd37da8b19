package traffic

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/weir-rls/weir/internal/minheap"
)

// Input is a file, or standard input.
type Input struct {
	Name string
	io.Reader
}

// Merge reads inputs side by side, taking the earliest of their next lines each time. So the logs of
// several replicas, or of several days, may come in any order. An empty input is passed over.
func Merge(inputs []Input, options Options) (Reader, error) {
	m := &merger{several: len(inputs) > 1}
	for i, input := range inputs {
		reader, err := NewReader(input, options)
		if errors.Is(err, ErrEmpty) && m.several {
			continue
		} else if err != nil {
			return nil, named(input.Name, err)
		}
		m.waiting = append(m.waiting, &stream{Reader: reader, name: input.Name, order: i})
	}
	return m, nil
}

func named(name string, err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("%w: the gzip data is cut short; pipe it through zcat to replay what there is", err)
	}
	if name == "" {
		return err
	}
	return fmt.Errorf("%s: %w", name, err)
}

type stream struct {
	Reader
	name  string
	order int
	next  Event
}

type merger struct {
	several bool
	// ready holds the streams whose next event has been read, and waiting the others.
	ready   minheap.Heap[*stream]
	waiting []*stream
}

func (m *merger) Read(e *Event) error {
	for len(m.waiting) > 0 {
		s := m.waiting[0]
		err := s.Read(&s.next)
		if m.several {
			s.next.File = s.name
		}
		switch {
		case err == nil:
			m.ready.Push(s)
		case !errors.Is(err, io.EOF):
			e.reset(s.next.Line, s.next.Bytes)
			e.File = s.next.File
			return named(s.name, err)
		}
		m.waiting = append(m.waiting[:0], m.waiting[1:]...)
	}
	if len(m.ready) == 0 {
		return io.EOF
	}
	s := m.ready.Pop()
	*e, s.next, m.waiting = s.next, *e, append(m.waiting, s)
	return nil
}

func (s *stream) Before(other *stream) bool {
	return cmp.Or(s.next.At.Compare(other.next.At), s.order-other.order) < 0
}
