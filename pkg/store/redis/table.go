package redis

import (
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/binary"
	"errors"
	"math"

	"github.com/tinylib/msgp/msgp"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

//go:embed table.lua
var tableSource string

var errTableReply = errors.New("the table's keys hold data of another format")

// table keeps its keys on the first shard, so that one script reaches them all on a Cluster too.
type table struct {
	*shard
	script  script
	keys    []string
	maxRows int
}

// NewTable returns the table that all stores with this key prefix share.
func (s *Store) NewTable(maxRows int) store.Table {
	t := &table{shard: s.shards[0], script: newScript(tableSource), maxRows: maxRows}
	for _, name := range []string{"head", "rows", "order", "due", "marks"} {
		t.keys = append(t.keys, t.layout.prefix+"table:"+name)
	}
	return t
}

// Write implements store.Table.
func (t *table) Write(ctx context.Context, rows []store.Row) error {
	request := msgp.AppendString(msgp.AppendInt(t.request("write", 4), t.maxRows), rand.Text())
	request = msgp.AppendArrayHeader(request, uint32(len(rows)))
	for i := range rows {
		request = msgp.AppendStringFromBytes(request, rows[i].Key[:])
	}
	request = msgp.AppendArrayHeader(request, uint32(3*len(rows)))
	for _, row := range rows {
		request = msgp.AppendString(msgp.AppendInt64(msgp.AppendInt64(request, int64(row.Written)), int64(row.Expires)), row.Value)
	}
	reply, err := t.run(ctx, request)
	if string(reply) == "full" {
		return store.ErrTableFull
	}
	return err
}

// Read implements store.Table.
func (t *table) Read(ctx context.Context, after store.Cursor) (store.Page, error) {
	reply, err := t.run(ctx, msgp.AppendString(msgp.AppendInt64(t.request("read", 2), after.Sequence), after.Mark))
	switch {
	case err != nil:
		return store.Page{}, err
	case string(reply) == "lost":
		return store.Page{}, store.ErrCursorLost
	default:
		return decodePage(reply)
	}
}

// request starts the script's argument: the verb and the time.
func (t *table) request(verb string, arguments uint32) []byte {
	return msgp.AppendInt64(msgp.AppendString(msgp.AppendArrayHeader(nil, 2+arguments), verb), int64(t.clock.now()))
}

func (t *table) run(ctx context.Context, request []byte) ([]byte, error) {
	if t.broken.Load() {
		return nil, unavailable(errBreakerOpen)
	}
	ctx, cancel := context.WithTimeout(ctx, t.options.Timeout)
	defer cancel()
	reply, err := t.script.run(ctx, t.client, t.keys, request)
	if err != nil {
		return nil, unavailable(err)
	}
	return reply, nil
}

func decodePage(reply []byte) (store.Page, error) {
	r := unpacker{rest: reply}
	unpack(&r, msgp.ReadArrayHeaderBytes)
	var page store.Page
	page.Now = algorithm.Millis(unpack(&r, msgp.ReadInt64Bytes))
	page.Swept = algorithm.Millis(unpack(&r, msgp.ReadInt64Bytes))
	page.Next.Sequence = unpack(&r, msgp.ReadInt64Bytes)
	page.More = page.Next.Sequence < unpack(&r, msgp.ReadInt64Bytes)
	page.Next.Mark = unpack(&r, msgp.ReadStringBytes)
	page.Rows = make([]store.Row, unpack(&r, msgp.ReadArrayHeaderBytes))
	for i := range page.Rows {
		copy(page.Rows[i].Key[:], unpack(&r, msgp.ReadStringZC))
	}
	unpack(&r, msgp.ReadArrayHeaderBytes)
	for i := range page.Rows {
		row, stored := &page.Rows[i], unpack(&r, msgp.ReadStringZC)
		if len(stored) < 16 {
			return store.Page{}, errTableReply
		}
		row.Written, row.Expires, row.Value = storedTime(stored), storedTime(stored[8:]), string(stored[16:])
	}
	return page, r.err
}

func storedTime(word []byte) algorithm.Millis {
	return algorithm.Millis(math.Float64frombits(binary.LittleEndian.Uint64(word)))
}
