package redis

import (
	"context"
	_ "embed"
	"time"

	goredis "github.com/redis/go-redis/v9"
)

//go:embed decide.lua
var decideSource string

// script is a Lua script that must run at most once for each call.
type script struct{ source, hash string }

func newScript(source string) script { return script{source, goredis.NewScript(source).Hash()} }

// once stops go-redis from sending a command again after a lost reply, which would charge twice.
type once struct{ *goredis.StringCmd }

func (once) NoRetry() bool { return true }

// migrationPause is the wait before asking again for a slot that is moving between a Cluster's nodes.
const migrationPause = 2 * time.Millisecond

func (s script) run(ctx context.Context, client goredis.UniversalClient, keys []string, argument []byte) ([]byte, error) {
	cmd := s.command(ctx, keys, argument)
	cmd.SetErr(client.Process(ctx, once{cmd}))
	return s.result(ctx, client, cmd)
}

// command names the script by its hash.
func (s script) command(ctx context.Context, keys []string, argument []byte) *goredis.StringCmd {
	args := append(make([]any, 0, len(keys)+4), "evalsha", s.hash, len(keys))
	for i := range keys {
		args = append(args, &keys[i])
	}
	// The first key is passed by value, because the Cluster client routes by it.
	args[3] = keys[0]
	return goredis.NewStringCmd(ctx, append(args, argument)...)
}

// result reads a command's reply. It sends the command again only when Redis says that it did not run.
func (s script) result(ctx context.Context, client goredis.UniversalClient, cmd *goredis.StringCmd) ([]byte, error) {
	for args := cmd.Args(); ; {
		switch err := cmd.Err(); {
		case goredis.HasErrorPrefix(err, "NOSCRIPT") && args[0] == "evalsha":
			args[0], args[1] = "eval", s.source
		case goredis.IsTryAgainError(err) && ctx.Err() == nil:
			time.Sleep(migrationPause)
		default:
			return cmd.Bytes()
		}
		cmd = goredis.NewStringCmd(ctx, args...)
		cmd.SetErr(client.Process(ctx, once{cmd}))
	}
}

// unpacker reads MessagePack, and yields zero values after its first error.
type unpacker struct {
	rest []byte
	err  error
}

func unpack[T any](r *unpacker, read func([]byte) (T, []byte, error)) (value T) {
	if r.err == nil {
		value, r.rest, r.err = read(r.rest)
	}
	return value
}
