// Package rest is a client of an Iceberg REST catalog. It has only the requests, and knows nothing of what a table's
// metadata means.
//
// client.go connects and sends, auth.go gets tokens, and requests.go has a method for each request that we need.
// No error of this package holds a token or a secret.
package rest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/version"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// Config says how to reach a catalog.
type Config struct {
	// Endpoint is the address that /v1/config follows.
	Endpoint  string
	Warehouse string
	// Token is a bearer token. Without one, ClientSecret gets tokens by OAuth2's flow of client credentials.
	Token                  string
	ClientID, ClientSecret string
	// TokenURL is the catalog's own by default, and Scope is catalog.
	TokenURL, Scope string
	// NoVending keeps the catalog from being asked for the credentials of its tables' storage.
	NoVending bool
}

// Client is safe for concurrent use.
type Client struct {
	config    Config
	http      *http.Client
	auth      *authenticator
	base      string // what the paths of requests follow
	separator string // between the levels of a namespace
	defaults  map[string]string
}

const (
	requestTime   = 2 * time.Minute
	maxReplyBytes = 1 << 30
	readTries     = 3
	readPause     = 200 * time.Millisecond
)

// Connect fetches the catalog's configuration, which also proves the credentials.
func Connect(ctx context.Context, config Config) (*Client, error) {
	config.Endpoint = strings.TrimRight(config.Endpoint, "/")
	if err := checkAddress("the catalog's ENDPOINT", config.Endpoint); err != nil {
		return nil, err
	}
	c := &Client{config: config, base: config.Endpoint + "/v1/"}
	c.http = &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute},
		Timeout:   requestTime,
		// A redirect would send the secret on to wherever it points.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	var err error
	c.auth, err = newAuthenticator(config, c.http)
	if err != nil {
		return nil, err
	}
	query := url.Values{}
	if config.Warehouse != "" {
		query.Set("warehouse", config.Warehouse)
	}
	var reply struct{ Defaults, Overrides map[string]string }
	if err := c.get(ctx, "config", query, &reply); err != nil {
		c.Close()
		return nil, err
	}
	c.configure(reply.Defaults, reply.Overrides)
	return c, nil
}

// checkAddress does not show the text, which may hold a password.
func checkAddress(what, address string) error {
	u, err := url.Parse(address)
	isHTTP := err == nil && (u.Scheme == "http" || u.Scheme == "https")
	if !isHTTP || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return errs.New(errs.Invalid, "%s must read http[s]://host[:port][/path]", what)
	}
	return nil
}

func (c *Client) configure(defaults, overrides map[string]string) {
	c.defaults = merged(defaults, overrides)
	if prefix := strings.Trim(c.defaults["prefix"], "/"); prefix != "" {
		c.base += prefix + "/"
	}
	separator, _ := url.PathUnescape(c.defaults["namespace-separator"])
	c.separator = cmp.Or(separator, "\x1f")
}

// Close drops the idle connections. Requests that are under way go on.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Error is a request that failed.
type Error struct {
	// Status is that of the reply, or 0 if there was none.
	Status int
	// MayHaveActed says that the catalog may have carried the request out, or may yet.
	MayHaveActed bool
	message      string
}

func (e *Error) Error() string { return e.message }

// StatusOf returns the status of the reply that an error stands for, or 0.
func StatusOf(err error) int {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Status
	}
	return 0
}

var kindOfStatus = map[int]errs.Kind{
	http.StatusBadRequest:       errs.Invalid,
	http.StatusUnauthorized:     errs.Denied,
	http.StatusForbidden:        errs.Denied,
	http.StatusNotFound:         errs.NotFound,
	http.StatusMethodNotAllowed: errs.Unsupported,
	http.StatusNotAcceptable:    errs.Unsupported,
	http.StatusConflict:         errs.Exists,
	http.StatusNotImplemented:   errs.Unsupported,
	statusTokenExpired:          errs.Denied,
}

// statusTokenExpired is the catalog specification's own.
const statusTokenExpired = 419

// get reads, and tries again after a failure that may pass.
func (c *Client) get(ctx context.Context, path string, query url.Values, reply any) error {
	if len(query) > 0 {
		path += "?" + strings.ReplaceAll(query.Encode(), "+", "%20")
	}
	for try := 1; ; try++ {
		err := c.send(ctx, http.MethodGet, path, nil, reply)
		failure, _ := errors.AsType[*Error](err)
		mayPass := failure != nil && (failure.MayHaveActed || failure.Status == http.StatusTooManyRequests)
		if !mayPass || try == readTries {
			return err
		}
		storage.Pause(ctx, readPause*time.Duration(try))
		if err := ctx.Err(); err != nil {
			return err
		}
	}
}

// send makes a request once, or twice if its token had expired. The body and the reply may be nil.
func (c *Client) send(ctx context.Context, method, path string, body, reply any) (err error) {
	var payload []byte
	if body != nil {
		payload, err = json.Marshal(body)
		if err != nil {
			return err
		}
	}
	err = c.exchange(ctx, method, path, payload, reply)
	status := StatusOf(err)
	if (status == http.StatusUnauthorized || status == statusTokenExpired) && c.auth.forget() {
		return c.exchange(ctx, method, path, payload, reply)
	}
	return err
}

func (c *Client) exchange(ctx context.Context, method, path string, payload []byte, reply any) error {
	token, err := c.auth.token(ctx)
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(payload))
	if err != nil {
		return errs.New(errs.Invalid, "the catalog at %s gave a prefix that is no path", c.config.Endpoint)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "ursusbridge/"+version.Number)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	if !c.config.NoVending {
		request.Header.Set("X-Iceberg-Access-Delegation", "vended-credentials")
	}
	response, err := c.http.Do(request)
	if err != nil {
		return c.unanswered(ctx, err, token)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	switch {
	case err != nil:
		return c.unanswered(ctx, err, token)
	case response.StatusCode >= http.StatusMultipleChoices:
		return c.refused(response.StatusCode, data, token)
	case reply != nil && json.Unmarshal(data, reply) != nil:
		return errs.New(errs.IO, "the reply of %s is not that of an Iceberg REST catalog", c.config.Endpoint)
	}
	return nil
}

func (c *Client) unanswered(ctx context.Context, cause error, token string) error {
	network, _ := errors.AsType[*net.OpError](cause)
	neverSent := network != nil && network.Op == "dial"
	failure := &Error{MayHaveActed: !neverSent, message: c.auth.redact(cause.Error(), token)}
	if ctx.Err() != nil {
		return fmt.Errorf("%w: %w", ctx.Err(), failure)
	}
	return errs.New(errs.IO, "the catalog at %s did not answer: %w", c.config.Endpoint, failure)
}

func (c *Client) refused(status int, body []byte, token string) error {
	const shownBytes = 500
	var reply struct{ Error struct{ Message string } }
	_ = json.Unmarshal(body, &reply) // Another body, such as a proxy's page, is not shown.
	message := c.auth.redact(cmp.Or(reply.Error.Message, http.StatusText(status)), token)
	message = strings.ToValidUTF8(message[:min(len(message), shownBytes)], "")
	kind, isKnown := kindOfStatus[status]
	if !isKnown {
		kind = errs.IO
	}
	mayHaveActed := !isKnown && (status >= http.StatusInternalServerError || status == http.StatusRequestTimeout)
	failure := &Error{Status: status, MayHaveActed: mayHaveActed, message: message}
	return errs.New(kind, "the catalog at %s answered %d: %w", c.config.Endpoint, status, failure)
}
