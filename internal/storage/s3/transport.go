package s3

import (
	"bytes"
	"context"
	"encoding/xml"
	"io"
	"net"
	"net/http"
	"time"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"

	"github.com/ursusbridge/ursusbridge/internal/base/detach"
)

// idleConnections is enough for the copies that publish a dataset to reuse their connections.
const idleConnections = 128

// newBuildableClient returns the SDK's HTTP client, with connections that fail when they stall.
// A limit on a request's whole time would fail a large transfer on a slow line.
func newBuildableClient(stall time.Duration) *awshttp.BuildableClient {
	return awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		dial := t.DialContext
		t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dial(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return watchedConn{conn, stall}, nil
		}
		// With HTTP/2, one request's traffic would hide that another on the same connection has stalled.
		t.Protocols = new(http.Protocols)
		t.Protocols.SetHTTP1(true)
		t.ForceAttemptHTTP2 = false
		t.TLSClientConfig.NextProtos = nil
		t.MaxIdleConns = idleConnections
		t.MaxIdleConnsPerHost = idleConnections
		t.IdleConnTimeout = stall / 2
	})
}

// watchedConn times out when no byte has moved, in either direction, for too long.
type watchedConn struct {
	net.Conn
	stall time.Duration
}

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.stall)) // if the connection is closed, the read says so
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	const step = 64 << 10 // each step that gets through is progress
	written := 0
	for written < len(p) {
		_ = c.SetDeadline(time.Now().Add(c.stall))
		n, err := c.Conn.Write(p[written:min(written+step, len(p))])
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// newHTTPClient returns a client that follows no redirect: a request for another region must be signed again.
func newHTTPClient(transport http.RoundTripper, pace *detach.Pace) *http.Client {
	return &http.Client{
		Transport:     regionReporter{paceMeter{transport, pace}},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// paceMeter notes how long the store takes to answer. It leaves out large uploads, whose time depends on the line.
type paceMeter struct {
	next http.RoundTripper
	pace *detach.Pace
}

func (m paceMeter) RoundTrip(request *http.Request) (*http.Response, error) {
	const smallBytes = 64 << 10
	start := time.Now()
	response, err := m.next.RoundTrip(request)
	if err == nil && request.ContentLength <= smallBytes {
		m.pace.Answered(time.Since(start))
	}
	return response, err
}

// regionReporter moves the region that a refusal names in its body, which the SDK drops, into the usual header.
type regionReporter struct{ next http.RoundTripper }

func (r regionReporter) RoundTrip(request *http.Request) (*http.Response, error) {
	const maxErrorBytes = 64 << 10
	response, err := r.next.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusBadRequest || response.Header.Get(regionHeader) != "" {
		return response, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes))
	if err != nil {
		return nil, err
	}
	var refusal struct{ Region string }
	if xml.Unmarshal(body, &refusal) == nil {
		response.Header.Set(regionHeader, refusal.Region)
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}
