package web

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// resource is one version of the file at a URL. It is safe for concurrent use.
type resource struct {
	endpoint
	size           int64
	etag, modified string // either may be empty

	mu    sync.Mutex
	local *download // nil while the server answers ranges
}

// locate learns a file's size and version from its first byte. It never sends HEAD, which a signed URL refuses.
func locate(ctx context.Context, address string, tuning Tuning) (*resource, error) {
	r := &resource{endpoint: endpoint{url: address, name: storage.Shown(address), tuning: tuning}}
	wanted := byteRange(0, 1)
	err := r.retry(ctx, func() error {
		reply, err := r.get(ctx, wanted)
		if err != nil {
			return err
		}
		_, size, isRange := rangeOf(reply)
		if !isRange && reply.StatusCode != http.StatusOK && wanted != "" {
			// The file is empty, or the range is of an encoding or of an unknown whole.
			reply.Body.Close()
			wanted = ""
			reply, err = r.get(ctx, wanted)
			if err != nil {
				return err
			}
			isRange = false
		}
		defer reply.Body.Close()
		r.etag = reply.Header.Get("ETag")
		r.modified = reply.Header.Get("Last-Modified")
		if isRange {
			r.size = size
			_, _ = io.CopyN(io.Discard, reply.Body, 1) // so that the connection is used again
			return nil
		}
		r.local, err = r.download(reply)
		if err == nil {
			r.size = r.local.size
		}
		return err
	})
	return r, err
}

func byteRange(offset, size int64) string { return fmt.Sprintf("bytes=%d-%d", offset, offset+size-1) }

// rangeOf returns where a reply's bytes start and the size of their file, if it holds a range of the file as it is.
func rangeOf(reply *http.Response) (start, size int64, ok bool) {
	if reply.StatusCode != http.StatusPartialContent || encodingOf(reply) != "" {
		return 0, 0, false
	}
	var last int64
	_, err := fmt.Sscanf(reply.Header.Get("Content-Range"), "bytes %d-%d/%d", &start, &last, &size)
	return start, size, err == nil && 0 <= start && start <= last && last < size
}

func (r *resource) version() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.local != nil {
		return fmt.Sprintf("%x", r.local.sum)
	}
	return r.etag + " " + r.modified
}

// discard closes the file's download, if it has one.
func (r *resource) discard() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.local != nil {
		r.local.file.Close()
	}
}

// isVersionOf reports whether a reply says nothing against being of this version. Mirrors of one file may differ in
// their dates, so those count only where there are no ETags.
func (r *resource) isVersionOf(reply *http.Response) bool {
	etag := reply.Header.Get("ETag")
	if etag != "" && r.etag != "" {
		return strings.TrimPrefix(etag, "W/") == strings.TrimPrefix(r.etag, "W/")
	}
	modified := reply.Header.Get("Last-Modified")
	return modified == "" || r.modified == "" || modified == r.modified
}

func (r *resource) changedError() error {
	return errs.New(errs.Conflict, "%s was replaced while it was being read", r.name)
}

// Open implements storage.Pinned.
func (r *resource) Open(ctx context.Context) storage.File { return reader{ctx, r} }

// reader reads a resource until its context ends.
type reader struct {
	ctx context.Context
	*resource
}

func (r reader) Size() int64 { return r.size }

// Close does nothing, since no connection is held between reads, and a download serves later readers too.
func (r reader) Close() error { return nil }

func (r reader) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, errs.New(errs.Invalid, "%s: read at a negative offset", r.name)
	}
	want := int(min(int64(len(p)), max(r.size-offset, 0)))
	done := 0
	for done < want {
		err := r.retry(r.ctx, func() error {
			n, err := r.readSome(p[done:want], offset+int64(done))
			done += n
			if n > 0 { // the next request goes on from here, with all its attempts
				return nil
			}
			return err
		})
		if err != nil {
			return done, err
		}
	}
	if done < len(p) {
		return done, io.EOF
	}
	return done, nil
}

// readSome fills the start of p with at most one request. It returns an error if it reads nothing.
func (r reader) readSome(p []byte, offset int64) (int, error) {
	r.mu.Lock()
	local := r.local
	r.mu.Unlock()
	if local != nil {
		return local.file.ReadAt(p, offset)
	}
	reply, err := r.get(r.ctx, byteRange(offset, int64(len(p))))
	if err != nil {
		return 0, err
	}
	defer reply.Body.Close()
	start, size, isRange := rangeOf(reply)
	switch {
	case !r.isVersionOf(reply), isRange && size != r.size, reply.StatusCode == http.StatusRequestedRangeNotSatisfiable:
		return 0, r.changedError()
	case reply.StatusCode == http.StatusOK:
		local, err := r.keepWhole(reply)
		if err != nil {
			return 0, err
		}
		return local.file.ReadAt(p, offset)
	case !isRange || start != offset:
		return 0, errs.New(errs.IO, "%s: the server sent another range than was asked for", r.name)
	}
	return io.ReadFull(reply.Body, p)
}

// keepWhole downloads the reply of a server that has stopped answering ranges, unless another reader has done so.
func (r *resource) keepWhole(reply *http.Response) (*download, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.local != nil {
		return r.local, nil
	}
	local, err := r.download(reply)
	if err != nil {
		return nil, err
	}
	if local.size != r.size {
		local.file.Close()
		return nil, r.changedError()
	}
	r.local = local
	return local, nil
}
