package storage

import (
	"io"
	"net/http"
	"sync"
)

// fenced stops an attempt from reading its request's body once it is over. net/http may go on reading after
// an early answer, while the S3 client rewinds that same body for the next attempt.
type fenced struct{ next http.RoundTripper }

func (f fenced) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Body == nil || req.Body == http.NoBody {
		return f.next.RoundTrip(req)
	}
	body := &fencedBody{ReadCloser: req.Body}
	req = req.Clone(req.Context())
	req.Body = body
	resp, err := f.next.RoundTrip(req)
	if err != nil {
		body.end()
		return nil, err
	}
	resp.Body = endingBody{resp.Body, body}
	return resp, nil
}

type fencedBody struct {
	io.ReadCloser
	mu    sync.Mutex
	ended bool
}

func (b *fencedBody) Read(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ended {
		return 0, io.EOF
	}
	return b.ReadCloser.Read(p)
}

func (b *fencedBody) end() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ended = true
}

// endingBody is a response's body. Closing it ends the attempt.
type endingBody struct {
	io.ReadCloser
	request *fencedBody
}

func (b endingBody) Close() error {
	b.request.end()
	return b.ReadCloser.Close()
}
