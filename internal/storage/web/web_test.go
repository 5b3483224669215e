package web_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/web"
)

var content = bytes.Repeat([]byte("0123456789"), 1000)

// handler answers a request, given its number from 1.
type handler func(w http.ResponseWriter, r *http.Request, n int64)

func ranged(w http.ResponseWriter, r *http.Request, _ int64) {
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}

// read reads a signed URL in two ranges, and counts the requests.
func read(ctx context.Context, t *testing.T, stall time.Duration, h handler) (_ []byte, requests int64, err error) {
	var count atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || r.Referer() != "" {
			t.Errorf("got %s, with the referrer %q", r.Method, r.Referer())
		}
		h(w, r, count.Add(1))
	}))
	defer server.Close()
	defer func() { require.NotContains(t, fmt.Sprint(err), "hidden") }()
	address := strings.Replace(server.URL, "://", "://me:hidden@", 1) + "/a.csv?sig=hidden"
	entry, _, err := web.NewStore(web.Tuning{Backoff: time.Microsecond, Stall: stall}, nil).Stat(ctx, address)
	if err != nil {
		return nil, count.Load(), err
	}
	require.Equal(t, server.URL+"/a.csv", entry.Path)
	f := entry.Pinned.Open(ctx)
	data := make([]byte, entry.Size)
	half := len(data) / 2
	_, err = f.ReadAt(data[half:], int64(half))
	if err == nil {
		_, err = f.ReadAt(data[:half], 0)
	}
	return data, count.Load(), err
}

func breakOff(w http.ResponseWriter, part []byte) {
	_, _ = w.Write(part)
	w.(http.Flusher).Flush()
	panic(http.ErrAbortHandler)
}

func TestServersThatAreRead(t *testing.T) {
	for name, c := range map[string]struct {
		requests int64
		handler  handler
	}{
		"ranges":    {3, ranged},
		"no ranges": {1, func(w http.ResponseWriter, _ *http.Request, _ int64) { _, _ = w.Write(content) }},
		"ranges only at first": {2, func(w http.ResponseWriter, r *http.Request, n int64) {
			if n > 1 {
				r.Header.Del("Range")
			}
			ranged(w, r, n)
		}},
		"a redirect": {6, func(w http.ResponseWriter, r *http.Request, n int64) {
			if r.URL.Path == "/a.csv" {
				http.Redirect(w, r, "/signed?token=hidden", http.StatusFound)
				return
			}
			ranged(w, r, n)
		}},
		"busy": {6, func(w http.ResponseWriter, r *http.Request, n int64) {
			if n%2 == 1 {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			ranged(w, r, n)
		}},
		"a range that breaks off": {4, func(w http.ResponseWriter, r *http.Request, n int64) {
			if n == 2 {
				w.Header().Set("Content-Range", "bytes 5000-9999/10000")
				w.WriteHeader(http.StatusPartialContent)
				breakOff(w, content[5000:5123])
			}
			ranged(w, r, n)
		}},
		"ranges of gzip": {2, func(w http.ResponseWriter, r *http.Request, _ int64) {
			var packed bytes.Buffer
			z := gzip.NewWriter(&packed)
			_, _ = z.Write(content)
			_ = z.Close()
			w.Header().Set("Content-Encoding", "gzip")
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(packed.Bytes()))
		}},
	} {
		data, requests, err := read(t.Context(), t, 0, c.handler)
		require.NoError(t, err, name)
		require.Equal(t, content, data, name)
		require.Equal(t, c.requests, requests, name)
	}
}

func TestServersThatFail(t *testing.T) {
	for want, h := range map[string]handler{
		"was replaced": func(w http.ResponseWriter, r *http.Request, n int64) {
			w.Header().Set("ETag", fmt.Sprintf(`"%d"`, n/3))
			ranged(w, r, n)
		},
		"broke off": func(w http.ResponseWriter, _ *http.Request, _ int64) { breakOff(w, content[:100]) },
		"403 Forbidden": func(w http.ResponseWriter, r *http.Request, _ int64) {
			http.Error(w, r.URL.String(), http.StatusForbidden)
		},
		"10 redirects": func(w http.ResponseWriter, r *http.Request, _ int64) {
			http.Redirect(w, r, r.URL.String(), http.StatusFound)
		},
		"no valid URL": func(w http.ResponseWriter, _ *http.Request, _ int64) {
			w.Header().Set("Location", "/%zz?token=hidden")
			w.WriteHeader(http.StatusFound)
		},
		"another range": func(w http.ResponseWriter, r *http.Request, n int64) {
			r.Header.Set("Range", "bytes=0-0")
			ranged(w, r, n)
		},
		`encoding "compress"`: func(w http.ResponseWriter, _ *http.Request, _ int64) {
			w.Header().Set("Content-Encoding", "compress")
		},
	} {
		_, _, err := read(t.Context(), t, 0, h)
		require.ErrorContains(t, err, want)
	}
	_, requests, err := read(t.Context(), t, 0, func(w http.ResponseWriter, r *http.Request, _ int64) {
		http.NotFound(w, r)
	})
	require.ErrorIs(t, err, fs.ErrNotExist)
	require.EqualValues(t, 1, requests)
}

func TestASilentServerIsGivenUp(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	silent := func(w http.ResponseWriter, r *http.Request, n int64) {
		if n%2 == 0 {
			_, _ = io.WriteString(w, "a start")
			w.(http.Flusher).Flush()
		}
		<-r.Context().Done()
	}
	_, _, err := read(ctx, t, 20*time.Millisecond, silent)
	require.ErrorContains(t, err, "stopped sending")
	_, _, err = read(ctx, t, time.Hour, func(w http.ResponseWriter, r *http.Request, n int64) {
		cancel()
		silent(w, r, n)
	})
	require.ErrorIs(t, err, context.Canceled)
}

func TestShownHasNoSecret(t *testing.T) {
	for address, want := range map[string]string{
		"HTTPS://u:p@ss@h/a@b.csv?x=y/z#f": "HTTPS://h/a@b.csv",
		"http://u:p/s?s@h/a.csv":           "http://...",
		"http://h?x=a@b":                   "http://h",
		"dir/a?.csv":                       "dir/a?.csv",
	} {
		require.Equal(t, want, storage.Shown(address))
	}
}

func TestADownloadLastsAsLongAsItsVisits(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = w.Write(content)
	}))
	defer server.Close()
	var visits web.Visits
	store := web.NewStore(web.Tuning{}, &visits)
	f, err := store.Open(t.Context(), server.URL)
	require.NoError(t, err)
	data, err := store.ReadFile(t.Context(), server.URL)
	require.NoError(t, err)
	require.Equal(t, content, data)
	require.EqualValues(t, 1, requests.Load())

	visits.Close()
	_, err = f.ReadAt(data, 0)
	require.ErrorContains(t, err, fs.ErrClosed.Error())
}
