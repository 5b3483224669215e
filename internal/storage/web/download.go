package web

import (
	"compress/zlib"
	"context"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/zeebo/xxh3"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/unzstd"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// download is a whole file, in a temporary file with no name. [Visits.Close] closes that.
type download struct {
	file *os.File
	size int64
	sum  uint64
}

// download copies the body of a reply that should hold the whole file.
func (e endpoint) download(reply *http.Response) (*download, error) {
	if reply.StatusCode != http.StatusOK {
		return nil, e.statusError(reply)
	}
	content, err := e.decoded(reply)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	file, err := localfs.CreateNameless("download")
	if err != nil {
		return nil, errs.New(errs.IO, "%s: %w", e.name, err)
	}
	hash := xxh3.New()
	size, err := io.Copy(io.MultiWriter(file, hash), cancellable{reply.Request, content})
	if err != nil {
		file.Close()
		return nil, err
	}
	return &download{file: file, size: size, sum: hash.Sum64()}, nil
}

// cancellable ends with its request even while a decoder expands what it has already received.
type cancellable struct {
	request *http.Request
	content io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := context.Cause(c.request.Context()); err != nil {
		return 0, err
	}
	return c.content.Read(p)
}

// encodingOf returns a reply's content encoding, or "" if its bytes are the file's own.
func encodingOf(reply *http.Response) string {
	encoding := strings.ToLower(strings.TrimSpace(reply.Header.Get("Content-Encoding")))
	switch encoding {
	case "identity", "none", "utf-8", "aws-chunked": // object stores repeat whatever an uploader put there
		return ""
	}
	return encoding
}

// decoded undoes a content encoding. None is asked for, but a server may keep its files that way.
func (e endpoint) decoded(reply *http.Response) (io.ReadCloser, error) {
	encoding := encodingOf(reply)
	switch encoding {
	case "":
		return io.NopCloser(reply.Body), nil
	case "gzip", "x-gzip":
		return gzip.NewReader(reply.Body)
	case "deflate":
		return zlib.NewReader(reply.Body)
	case "br":
		return io.NopCloser(brotli.NewReader(reply.Body)), nil
	case "zstd":
		return unzstd.NewReader(reply.Request.Context(), reply.Body), nil
	default:
		return nil, errs.New(errs.Unsupported, "%s: the content encoding %.40q is not supported", e.name, encoding)
	}
}
