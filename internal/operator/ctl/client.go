// Package ctl is the client behind weir ctl: it calls the admin API, reads files of overrides and writes tables.
package ctl

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/weir-rls/weir/internal/operator/admin"
	"github.com/weir-rls/weir/internal/tlsfiles"
)

const timeout = 30 * time.Second

// Connection says how to reach an admin port.
type Connection struct {
	// Addr is host:port, or a URL.
	Addr  string
	Token admin.Token
	TLS   tlsfiles.Files
	// Operator is the name for the audit log.
	Operator string
}

// Client calls one admin port.
type Client struct {
	base, token, operator string
	http                  http.Client
}

// Open reads the connection's files. It does not connect.
func (c Connection) Open() (*Client, error) {
	token, err := c.Token.Read()
	if err != nil {
		return nil, err
	}
	settings, err := c.TLS.Client(slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	base := strings.TrimSuffix(strings.TrimSpace(c.Addr), "/")
	switch {
	case strings.Contains(base, "://"):
	case c.TLS.Set():
		base = "https://" + base
	default:
		base = "http://" + base
	}
	// The transport takes no proxy from the environment, which would see the token.
	transport := &http.Transport{TLSClientConfig: settings()}
	return &Client{base: base, token: token, operator: c.Operator, http: http.Client{Transport: transport, Timeout: timeout}}, nil
}

// Get asks for a path. An error that the API gave is an *admin.Problem.
func Get[Reply any](ctx context.Context, c *Client, path string) (Reply, error) {
	return send[Reply](ctx, c, http.MethodGet, path, nil)
}

// Post sends a request to a path.
func Post[Reply, Request any](ctx context.Context, c *Client, path string, request Request) (reply Reply, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return reply, err
	}
	return send[Reply](ctx, c, http.MethodPost, path, bytes.NewReader(body))
}

func send[Reply any](ctx context.Context, c *Client, method, path string, body io.Reader) (reply Reply, err error) {
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, body)
	if err != nil {
		return reply, fmt.Errorf("--admin-addr: %w", err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(admin.OperatorHeader, c.operator)
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return reply, fmt.Errorf("cannot reach the admin port (see --admin-addr): %w", err)
	}
	defer response.Body.Close()

	decoder, problem := json.NewDecoder(response.Body), &admin.Problem{Status: response.StatusCode}
	switch {
	case response.StatusCode == http.StatusOK && decoder.Decode(&reply) == nil:
		return reply, nil
	case decoder.Decode(problem) != nil || problem.Message == "":
		return reply, fmt.Errorf("%s answered %s, not as a Weir admin port does: check the port, and whether it needs https://", c.base, response.Status)
	case response.StatusCode == http.StatusUnauthorized:
		return reply, fmt.Errorf("%w: set WEIR_ADMIN_TOKEN or --admin-token-file", problem)
	default:
		return reply, problem
	}
}

// List reads every page of overrides or bans. An empty domain or limit stands for all.
func (c *Client) List(ctx context.Context, path, domain, limit string) (admin.Listing, error) {
	all, params := admin.Listing{Entries: []admin.Entry{}}, url.Values{"domain": {domain}, "limit": {limit}}
	for {
		page, err := Get[admin.Listing](ctx, c, path+"?"+params.Encode())
		if all.Entries, all.Warning = append(all.Entries, page.Entries...), page.Warning; err != nil || page.Next == "" {
			return all, err
		}
		params.Set("from", page.Next)
	}
}
