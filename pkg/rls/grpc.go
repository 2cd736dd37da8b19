package rls

import (
	"bytes"
	"context"
	"errors"
	"time"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
)

var errExpired = status.Error(codes.DeadlineExceeded, "the call expired before it was read")

// NewGRPCServer returns a server that carries RateLimitService. Interceptors do not see its calls.
func (s *Service) NewGRPCServer(options ...grpc.ServerOption) *grpc.Server {
	server := grpc.NewServer(append(options,
		grpc.ForceServerCodecV2(codec{encoding.GetCodecV2(proto.Name)}), grpc.MaxRecvMsgSize(MaxMessageBytes), grpc.InTapHandle(s.shedder.tap))...)
	description := rlsv3.RateLimitService_ServiceDesc
	description.Methods = []grpc.MethodDesc{{MethodName: "ShouldRateLimit", Handler: s.handle}}
	server.RegisterService(&description, nil)
	return server
}

// Shed counts the calls that were not decided: those turned away under overload, and those that had expired.
func (s *Service) Shed() (overloaded, expired int64) { return s.shedder.shed.Load(), s.expired.Load() }

func (s *Service) handle(_ any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
	now := time.Now()
	defer s.shedder.start(ctx, now).Add(-1)
	if deadline, set := ctx.Deadline(); ctx.Err() != nil || set && now.After(deadline) {
		s.expired.Add(1)
		return nil, errExpired
	}
	x := s.exchanges.Get().(*exchange)
	defer s.exchanges.Put(x)
	if err := decode(&x.request); err != nil {
		return nil, err
	}
	switch err := s.answer(ctx, x); {
	case err == nil:
		return mem.SliceBuffer(bytes.Clone(x.reply.data)), nil
	case callersFault(err):
		return nil, status.Error(codes.InvalidArgument, err.Error())
	case errors.Is(err, errPanic):
		return nil, status.Error(codes.Internal, err.Error())
	default:
		return nil, status.Error(codes.Unavailable, err.Error())
	}
}

// codec handles the service's own messages, and leaves those of health and reflection to the stock one.
type codec struct{ encoding.CodecV2 }

func (c codec) Marshal(message any) (mem.BufferSlice, error) {
	if encoded, ours := message.(mem.Buffer); ours {
		return mem.BufferSlice{encoded}, nil
	}
	return c.CodecV2.Marshal(message)
}

func (c codec) Unmarshal(data mem.BufferSlice, message any) error {
	target, ours := message.(*request)
	if !ours {
		return c.CodecV2.Unmarshal(data, message)
	}
	whole := data.MaterializeToBuffer(mem.DefaultBufferPool())
	defer whole.Free()
	return target.decode(whole.ReadOnlyData())
}
