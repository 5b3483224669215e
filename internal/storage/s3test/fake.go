package s3test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/ursusbridge/ursusbridge/internal/storage/stores"
)

// Fake serves a new Store. If intercept is not nil it gets every request, and may pass it on to next.
func Fake(t testing.TB, intercept func(w http.ResponseWriter, r *http.Request, next http.Handler)) stores.Config {
	t.Helper()
	store := NewStore(t)
	var handler http.Handler = store
	if intercept != nil {
		handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { intercept(w, r, store) })
	}
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return configFor(server.URL)
}

// Store is gofakes3 in memory, with the UploadPartCopy that it lacks.
type Store struct{ fake http.Handler }

// NewStore returns a store that holds an empty bucket.
func NewStore(t testing.TB) Store {
	t.Helper()
	backend := s3mem.New()
	if err := backend.CreateBucket(Bucket); err != nil {
		t.Fatal(err)
	}
	return Store{gofakes3.New(backend).Server()}
}

func (s Store) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	source := r.Header.Get("X-Amz-Copy-Source")
	if source == "" || !r.URL.Query().Has("partNumber") {
		s.fake.ServeHTTP(w, r)
		return
	}
	get := httptest.NewRequest(http.MethodGet, "/"+strings.TrimPrefix(source, "/"), nil)
	get.Header.Set("Range", r.Header.Get("X-Amz-Copy-Source-Range"))
	reply := Record(s.fake, get)
	if reply.Code < http.StatusMultipleChoices {
		reply = s.Do(http.MethodPut, r.URL.String(), reply.Body.Bytes())
	}
	if reply.Code != http.StatusOK {
		Fail(w, reply.Code, "NoSuchKey")
		return
	}
	_, _ = fmt.Fprintf(w, "<CopyPartResult><ETag>%s</ETag></CopyPartResult>", reply.Header().Get("ETag"))
}

// Do answers a request without a network.
func (s Store) Do(method, target string, body []byte) *httptest.ResponseRecorder {
	request := httptest.NewRequest(method, target, bytes.NewReader(body))
	request.Header.Set("Content-Length", strconv.Itoa(len(body)))
	return Record(s, request)
}

// Record carries out a request, and keeps the reply from the client.
func Record(next http.Handler, r *http.Request) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	next.ServeHTTP(reply, r)
	return reply
}

// Fail answers with one of S3's errors.
func Fail(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>injected</Message></Error>", code)
}

// Cut sends what has been written to w, if anything, and closes the connection.
func Cut(w http.ResponseWriter) {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		panic(err)
	}
	_ = buffered.Flush()
	_ = conn.Close()
}
