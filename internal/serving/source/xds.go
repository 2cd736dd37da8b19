package source

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/cenkalti/backoff/v7"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/weir-rls/weir/internal/outage"
	"github.com/weir-rls/weir/internal/tlsfiles"
	"github.com/weir-rls/weir/pkg/policy"
)

// XDSType is the resource that holds one domain's rules.
const XDSType = "type.googleapis.com/ratelimit.config.ratelimit.v3.RateLimitConfig"

const (
	firstRetry, longestRetry = 75 * time.Millisecond, 4 * time.Second
	// xdsPing finds a dead connection. gRPC servers punish more frequent pings by default.
	xdsPing = 6 * time.Minute
	// renackDelay slows a server that answers each NACK by sending the same rules again, as go-control-plane does.
	renackDelay = time.Second
	// maxNackBytes keeps a NACK well within what a server will read.
	maxNackBytes = 16 << 10
)

// XDS takes rules from a control plane, over a state-of-the-world ADS stream.
type XDS struct {
	// Addr is a gRPC target, such as host:port.
	Addr         string
	NodeID       string
	NodeMetadata map[string]string
	// Headers are sent with the stream.
	Headers map[string]string
	// UseTLS is implied by any setting in TLS.
	UseTLS bool
	TLS    tlsfiles.Files
	// MaxMessageBytes defaults to the most that policy files may hold.
	MaxMessageBytes int
}

// XDSClient keeps a holder up to date with a control plane.
type XDSClient struct {
	options     XDS
	holder      *Holder
	log         *slog.Logger
	credentials func() credentials.TransportCredentials
	// latest tells the last delivery from others, and fault is why that was refused, if it was.
	latest string
	fault  error
}

// Client checks the settings. It does not connect.
func (x XDS) Client(holder *Holder, log *slog.Logger) (*XDSClient, error) {
	c := &XDSClient{options: x, holder: holder, log: log, credentials: insecure.NewCredentials}
	if x.UseTLS || x.TLS.Set() {
		current, err := x.TLS.Client(log)
		if err != nil {
			return nil, fmt.Errorf("xDS TLS: %w", err)
		}
		c.credentials = func() credentials.TransportCredentials { return credentials.NewTLS(current()) }
	}
	return c, nil
}

// Watch applies what the control plane sends, and reconnects, until the context ends. The last good rules stay in force meanwhile.
func (c *XDSClient) Watch(ctx context.Context) {
	waits := backoff.ExponentialBackOff{InitialInterval: firstRetry, MaxInterval: longestRetry, Multiplier: 2, RandomizationFactor: 0.3}
	failures := outage.NewLog(c.log.With("addr", c.options.Addr), "no xDS stream; reconnecting", "")
	for {
		started := time.Now()
		err := c.follow(ctx)
		if ctx.Err() != nil {
			return
		}
		if time.Since(started) > time.Minute {
			waits.Reset()
		}
		failures.Note(err)
		pause(ctx, waits.NextBackOff())
	}
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}

// follow runs one stream until it fails. Each has its own connection, so that names and certificates are read afresh.
func (c *XDSClient) follow(ctx context.Context) error {
	options := []grpc.DialOption{
		grpc.WithTransportCredentials(c.credentials()),
		grpc.WithDisableServiceConfig(),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: xdsPing}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(cmp.Or(c.options.MaxMessageBytes, maxBytes))),
	}
	conn, err := grpc.NewClient(c.options.Addr, options...)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	ctx = metadata.NewOutgoingContext(ctx, metadata.New(c.options.Headers))
	stream, err := discoveryv3.NewAggregatedDiscoveryServiceClient(conn).StreamAggregatedResources(ctx)
	if err != nil {
		return err
	}
	// A new stream names no version: a control plane that restarted may have given the old one to new rules.
	request := &discoveryv3.DiscoveryRequest{Node: c.node(), TypeUrl: XDSType}
	for {
		_ = stream.Send(request) // Recv gives the cause of a failure
		response, err := stream.Recv()
		if err != nil {
			return err
		}
		request = &discoveryv3.DiscoveryRequest{Node: request.Node, TypeUrl: XDSType, VersionInfo: request.VersionInfo, ResponseNonce: response.GetNonce()}
		if repeated := c.deliver(response); c.fault == nil {
			request.VersionInfo = response.GetVersionInfo()
		} else {
			request.ErrorDetail = status.Newf(codes.InvalidArgument, "%.*s", maxNackBytes, c.fault).Proto()
			if repeated {
				pause(ctx, renackDelay)
			}
		}
	}
}

// deliver hands a response to the holder, unless it repeats the one before.
func (c *XDSClient) deliver(response *discoveryv3.DiscoveryResponse) (repeated bool) {
	files, err := filesOf(response)
	delivery := policy.Hash(files)
	if err != nil {
		delivery = err.Error()
	}
	if delivery == c.latest {
		return true
	}
	if c.latest, c.fault = delivery, err; err != nil {
		c.holder.Reject(err)
	} else {
		c.fault = c.holder.Apply(files)
	}
	if c.fault != nil && c.holder.Status().Policy == nil {
		c.log.Error("the control plane's rules are rejected, and there are no earlier ones", "error", c.fault)
	}
	return false
}

func (c *XDSClient) node() *corev3.Node {
	fields := map[string]*structpb.Value{}
	for key, value := range c.options.NodeMetadata {
		fields[key] = structpb.NewStringValue(value)
	}
	return &corev3.Node{Id: c.options.NodeID, UserAgentName: "weir", Metadata: &structpb.Struct{Fields: fields}}
}
