package web

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/version"
)

const (
	maxAttempts     = 4
	maxRedirects    = 10
	maxRetryAfter   = 30 * time.Second
	idleConnections = 64
	idleTimeout     = 30 * time.Second
)

// client is shared for its connections. It speaks HTTP/1, so that parallel reads get a connection each.
var client = &http.Client{
	Transport: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DisableCompression:  true,
		MaxIdleConns:        idleConnections,
		MaxIdleConnsPerHost: idleConnections,
		IdleConnTimeout:     idleTimeout,
		DialContext:         (&net.Dialer{Timeout: defaultStall}).DialContext,
		TLSHandshakeTimeout: defaultStall,
	},
	CheckRedirect: checkRedirect,
}

func checkRedirect(next *http.Request, via []*http.Request) error {
	next.Header.Del("Referer") // it would hand the query to the next server
	switch {
	case len(via) > maxRedirects:
		return errs.New(errs.IO, "there are more than %d redirects", maxRedirects)
	case next.URL.Scheme != "https" && next.URL.Scheme != "http":
		return errs.New(errs.IO, "a redirect leads to something other than HTTP")
	case next.URL.Scheme == "http" && via[len(via)-1].URL.Scheme == "https":
		return errs.New(errs.Denied, "a redirect leads from https:// to http://")
	}
	return nil
}

// endpoint sends the requests for one URL.
type endpoint struct {
	url    string
	name   string // for messages
	tuning Tuning
}

var errStalled = errors.New("the server stopped sending")

// get sends one request, for a range or for the whole file. Its reply is a success, or the refusal of the range.
// Each request starts at the URL as it was given, since the signed address that a redirect names may soon expire.
func (e endpoint) get(ctx context.Context, byteRange string) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	body := &watchedBody{ctx: ctx, cancel: cancel, stall: e.tuning.Stall}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, e.url, nil)
	if err != nil || request.URL.Host == "" {
		cancel(nil)
		return nil, errs.New(errs.Invalid, "%s is not a valid URL", e.name)
	}
	request.URL.RawQuery = strings.ReplaceAll(request.URL.RawQuery, " ", "%20")
	request.Header.Set("User-Agent", "ursusbridge/"+version.Number)
	request.Header.Set("Accept-Encoding", "identity")
	if byteRange != "" {
		request.Header.Set("Range", byteRange)
	}
	body.timer = time.AfterFunc(body.stall, func() { cancel(errStalled) })
	reply, err := client.Do(request)
	body.timer.Stop()
	if err != nil {
		defer cancel(nil)
		if ended := context.Cause(ctx); ended != nil {
			return nil, ended
		}
		return nil, e.sendError(err)
	}
	body.ReadCloser = reply.Body
	reply.Body = body
	switch reply.StatusCode {
	case http.StatusOK, http.StatusPartialContent, http.StatusRequestedRangeNotSatisfiable:
		return reply, nil
	}
	body.Close()
	return nil, e.statusError(reply)
}

// watchedBody fails when a read waits too long. A limit on the whole request would fail a large file on a slow line.
type watchedBody struct {
	io.ReadCloser
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
	stall  time.Duration
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.stall)
	n, err := b.ReadCloser.Read(p)
	b.timer.Stop()
	if err != nil && b.ctx.Err() != nil {
		return n, context.Cause(b.ctx)
	}
	return n, err
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}

// sendError takes the URL out of the error of a request that got no reply.
func (e endpoint) sendError(err error) error {
	if outer, ok := errors.AsType[*url.Error](err); ok {
		err = outer.Err
	}
	ours, isOurs := errors.AsType[*errs.Error](err)
	lookup, isLookup := errors.AsType[*net.DNSError](err)
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case isOurs:
		return errs.New(ours.Kind, "%s: %w", e.name, err)
	case isUntrusted, isLookup && lookup.IsNotFound, errors.Is(err, http.ErrSchemeMismatch):
		return errs.New(errs.IO, "%s: %w", e.name, err)
	case strings.Contains(err.Error(), "Location header"): // net/http quotes it, with its query
		return errs.New(errs.IO, "%s: a redirect leads to no valid URL", e.name)
	}
	return err
}

// busyError is a status that asks for another attempt.
type busyError struct {
	status     string
	retryAfter time.Duration
}

func (e busyError) Error() string { return e.status }

// statusError describes a refusal in HTTP's words. The server's own may repeat the query.
func (e endpoint) statusError(reply *http.Response) error {
	code := reply.StatusCode
	status := strings.TrimSpace("the server answered " + strconv.Itoa(code) + " " + http.StatusText(code))
	kind := errs.IO
	switch code {
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		seconds, _ := strconv.ParseInt(reply.Header.Get("Retry-After"), 10, 32)
		return busyError{status: status, retryAfter: min(time.Duration(seconds)*time.Second, maxRetryAfter)}
	case http.StatusNotFound, http.StatusGone:
		kind = errs.NotFound
		if strings.Contains(e.name, "*") {
			status += "; a URL is no glob, so give a list of them"
		}
	case http.StatusUnauthorized, http.StatusForbidden:
		kind = errs.Denied
	}
	return errs.New(kind, "%s: %s", e.name, status)
}

// retry makes attempts until one succeeds, or fails in a way that another would too. Such a failure is an
// [errs.Error], which names the file already, or is a fault of the local disk.
func (e endpoint) retry(ctx context.Context, attempt func() error) error {
	for number := 1; ; number++ {
		err := attempt()
		_, isFinal := errors.AsType[*errs.Error](err)
		_, isLocal := errors.AsType[*fs.PathError](err)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case isFinal:
			return err
		case isLocal || number == maxAttempts:
			return errs.New(errs.IO, "%s: %s", e.name, reason(err))
		}
		// A random pause keeps requests that failed together from coming back together.
		longest := e.tuning.Backoff << (number - 1)
		busy, _ := errors.AsType[busyError](err)
		select {
		case <-time.After(max(busy.retryAfter, longest/2+rand.N(longest/2+1))):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func reason(err error) string {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return "the server's reply broke off"
	}
	return err.Error()
}
