package s3_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/s3"
	"github.com/ursusbridge/ursusbridge/internal/storage/s3test"
)

type interceptor = func(w http.ResponseWriter, r *http.Request, next http.Handler)

func open(t *testing.T, options s3.Options) *s3.Bucket {
	t.Helper()
	bucket, err := s3.NewBucket(s3test.Bucket, options)
	require.NoError(t, err)
	return bucket
}

// fake returns a bucket whose uploads have parts of 1,000 bytes.
func fake(t *testing.T, intercept interceptor) *s3.Bucket {
	options := s3test.Fake(t, intercept).S3
	options.PartBytes = 1000
	return open(t, options)
}

func put(t *testing.T, bucket *s3.Bucket, keys ...string) {
	t.Helper()
	for _, key := range keys {
		_, err := bucket.Put(t.Context(), key, []byte("data"), s3.Always)
		require.NoError(t, err)
	}
}

func upload(t *testing.T, bucket *s3.Bucket, key string, data []byte) error {
	u := bucket.Create(t.Context(), key, s3.IfAbsent)
	defer u.Abort()
	if _, err := u.Write(data); err != nil {
		return err
	}
	return u.Close()
}

func list(t *testing.T, bucket *s3.Bucket) (keys []string, err error) {
	err = bucket.Walk(t.Context(), "", func(object s3.Object) bool {
		keys = append(keys, object.Key)
		return true
	})
	return keys, err
}

func TestUploadAndRangedReadsRideOutFaults(t *testing.T) {
	var parts, gets atomic.Int32
	bucket := fake(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch {
		case r.URL.Query().Has("partNumber") && parts.Add(1) == 2:
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.Header.Get("Range") != "" && gets.Add(1) == 1:
			whole := s3test.Record(next, r)
			for key, values := range whole.Header() {
				w.Header()[key] = values
			}
			w.WriteHeader(whole.Code)
			_, _ = w.Write(whole.Body.Bytes()[:100]) // the body breaks off
		default:
			next.ServeHTTP(w, r)
		}
	})
	data := make([]byte, 2500)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	require.NoError(t, upload(t, bucket, "big", data))
	require.EqualValues(t, 4, parts.Load(), "three parts and a retry")

	f, err := bucket.Open(t.Context(), "big")
	require.NoError(t, err)
	got := make([]byte, 1000)
	_, err = f.ReadAt(got, 500)
	require.NoError(t, err)
	require.Equal(t, data[500:1500], got)
	n, err := f.ReadAt(got, f.Size()-10)
	require.Equal(t, io.EOF, err)
	require.Equal(t, data[len(data)-10:], got[:n])

	put(t, bucket, "big")
	_, err = f.ReadAt(got, 0)
	require.ErrorContains(t, err, "replaced while it was being read")
}

func TestIgnoredRangeIsRefused(t *testing.T) {
	bucket := fake(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		r.Header.Del("Range")
		next.ServeHTTP(w, r)
	})
	put(t, bucket, "key")
	f, err := bucket.Open(t.Context(), "key")
	require.NoError(t, err)
	_, err = f.ReadAt(make([]byte, 2), 1)
	require.ErrorContains(t, err, "does not honour ranged reads")
}

func TestFailedUploadIsAbortedAfterBoundedRetries(t *testing.T) {
	var tries, aborts atomic.Int32
	bucket := fake(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Query().Has("partNumber") {
			tries.Add(1)
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		if r.Method == http.MethodDelete && r.URL.Query().Has("uploadId") {
			aborts.Add(1)
		}
		next.ServeHTTP(w, r)
	})
	require.Equal(t, errs.IO, errs.KindOf(upload(t, bucket, "big", make([]byte, 1000))))
	require.EqualValues(t, 5, tries.Load())
	require.EqualValues(t, 1, aborts.Load())
	_, err := bucket.Stat(t.Context(), "big")
	require.Equal(t, errs.NotFound, errs.KindOf(err))
}

func TestPartsHaveOneSizeUpToTheLimit(t *testing.T) {
	var parts, odd atomic.Int32
	options := s3test.Fake(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !r.URL.Query().Has("partNumber") {
			next.ServeHTTP(w, r)
			return
		}
		parts.Add(1)
		if r.ContentLength != 2 {
			odd.Add(1)
		}
		w.Header().Set("ETag", `"1"`)
	}).S3
	options.PartBytes = 2
	u := open(t, options).Create(t.Context(), "big", s3.Always)
	defer u.Abort()
	u.SkipParts(9990)
	_, err := u.Write(make([]byte, 20))
	require.NoError(t, err, "the last ten parts")
	_, err = u.Write(make([]byte, 2))
	require.ErrorContains(t, err, "larger than 10000 parts of 2 B, the most that S3 takes: raise ursus.s3.part_size")
	require.Positive(t, parts.Load())
	require.Zero(t, odd.Load())
}

// Stores other than AWS's refuse the SDK's own checksums and chunked bodies, or need an MD5.
func TestEveryBodyHasAnMD5AndNoOtherChecksum(t *testing.T) {
	var bodies atomic.Int32
	bucket := fake(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		headers := strings.ToLower(fmt.Sprint(r.Header))
		if strings.Contains(headers, "checksum") || strings.Contains(headers, "aws-chunked") {
			t.Errorf("%s %s has the headers %s", r.Method, r.URL, headers)
		}
		if r.Header.Get("Content-Md5") != "" {
			bodies.Add(1)
		}
		next.ServeHTTP(w, r)
	})
	put(t, bucket, "a")
	require.NoError(t, upload(t, bucket, "b", make([]byte, 1001)))
	_, _, err := bucket.Get(t.Context(), "a")
	require.NoError(t, err)
	require.NoError(t, bucket.Remove(t.Context(), "a", "b"))
	require.EqualValues(t, 4, bodies.Load(), "an object, two parts and a batch of deletions")
}

func TestKeysThatABatchDoesNotConfirmAreDeletedSingly(t *testing.T) {
	bucket := fake(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch {
		case r.URL.Query().Has("delete"):
			_, _ = io.WriteString(w, "<DeleteResult><Error><Key>a</Key><Code>InternalError</Code></Error></DeleteResult>")
		case r.Method == http.MethodDelete && strings.HasSuffix(r.URL.Path, "locked"):
			s3test.Fail(w, http.StatusForbidden, "AccessDenied")
		default:
			next.ServeHTTP(w, r)
		}
	})
	put(t, bucket, "a", "b", "locked")
	require.EqualError(t, bucket.Remove(t.Context(), "a", "b", "locked"), "s3://lake/locked: injected (AccessDenied)")
	keys, err := list(t, bucket)
	require.NoError(t, err)
	require.Equal(t, []string{"locked"}, keys)
}

func TestAwkwardKeysAreCopiedAndDeleted(t *testing.T) {
	bucket := fake(t, nil)
	keys := []string{"a b+c", "é=%41/x", "q?v=1&w#", "<&>", "bell\a"}
	put(t, bucket, "bell\uFFFD")
	for _, key := range keys {
		put(t, bucket, key)
		require.NoError(t, bucket.Copy(t.Context(), key, "copy", 4, s3.Always), key)
	}
	require.NoError(t, bucket.Remove(t.Context(), keys...))
	left, err := list(t, bucket)
	require.NoError(t, err)
	require.Equal(t, []string{"bell\uFFFD", "copy"}, left)
}

func TestListingFollowsPagesAndDecodesKeys(t *testing.T) {
	keys := []string{"a b+c", "é/%41", "z"}
	bucket := fake(t, func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		page := len(r.URL.Query().Get("continuation-token"))
		_, _ = fmt.Fprintf(w, `<ListBucketResult><EncodingType>url</EncodingType><IsTruncated>%t</IsTruncated>
			<NextContinuationToken>%s</NextContinuationToken><Contents><Key>%s</Key></Contents></ListBucketResult>`,
			page < len(keys)-1, strings.Repeat("x", page+1), url.QueryEscape(keys[page]))
	})
	got, err := list(t, bucket)
	require.NoError(t, err)
	require.Equal(t, keys, got)
}

func TestIncompleteRepliesConfirmNothing(t *testing.T) {
	for _, body := range []string{
		"", "  \n", "<html></html>", "<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>",
		"<ListBucketResult><IsTruncated>false</IsTruncated><Contents><Key>a</Key></Contents>",
	} {
		bucket := fake(t, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { _, _ = io.WriteString(w, body) })
		_, listErr := list(t, bucket)
		_, putErr := bucket.Put(t.Context(), "a", nil, s3.Always)
		_, _, getErr := bucket.Get(t.Context(), "a")
		copyErr := bucket.Copy(t.Context(), "a", "b", 1, s3.Always)
		for i, err := range []error{listErr, putErr, getErr, copyErr, upload(t, bucket, "a", make([]byte, 2000))} {
			require.Equal(t, errs.IO, errs.KindOf(err), "call %d with %q: %v", i, body, err)
		}
	}
}

func TestStalledConnectionIsGivenUp(t *testing.T) {
	var gets atomic.Int32
	options := s3test.Fake(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch {
		case r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "done"):
			s3test.Record(next, r)
		case r.Method == http.MethodPut:
			_, _ = io.Copy(io.Discard, r.Body)
		case r.Method == http.MethodGet && gets.Add(1) == 1:
			w.Header().Set("ETag", `"1"`)
			w.(http.Flusher).Flush()
		default:
			next.ServeHTTP(w, r)
			return
		}
		<-r.Context().Done()
	}).S3
	options.Stall = 100 * time.Millisecond
	bucket := open(t, options)
	put(t, bucket, "done")
	data, _, err := bucket.Get(t.Context(), "done")
	require.NoError(t, err)
	require.Equal(t, "data", string(data))
	_, err = bucket.Put(t.Context(), "pending", nil, s3.Always)
	require.ErrorIs(t, err, s3.ErrUncertain)
	require.ErrorContains(t, err, "timed out")
}

func TestBucketIsFollowedToItsRegion(t *testing.T) {
	redirect := func(status int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
			s3test.Fail(w, status, "PermanentRedirect")
		}
	}
	for name, refuse := range map[string]http.HandlerFunc{
		"301": redirect(http.StatusMovedPermanently),
		"307": redirect(http.StatusTemporaryRedirect),
		"400": redirect(http.StatusBadRequest),
		"only in the body": func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusBadRequest)
			_, _ = io.WriteString(w, "<Error><Code>AuthorizationHeaderMalformed</Code><Region>eu-north-1</Region></Error>")
		},
	} {
		var mu sync.Mutex
		var regions []string
		options := s3test.Fake(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			region := strings.Split(r.Header.Get("Authorization"), "/")[2]
			mu.Lock()
			regions = append(regions, region)
			mu.Unlock()
			if region != "eu-north-1" {
				next = refuse
			}
			next.ServeHTTP(w, r)
		}).S3
		_, err := open(t, options).Stat(t.Context(), "none")
		require.Equal(t, errs.NotFound, errs.KindOf(err), "%s: %v", name, err)
		put(t, open(t, options), "key")
		require.Equal(t, []string{"us-east-1", "eu-north-1"}, slices.Compact(regions), "%s: it is remembered", name)
	}
}

func TestOptionsAreCheckedWithoutQuotingSecrets(t *testing.T) {
	var o s3.Options
	require.NoError(t, cmp.Or(o.Set("ursus.s3.secret_access_key", "hunter2"), o.Set("ursus.s3.part_size", "64MiB")))
	_, readable := o.Get("ursus.s3.secret_access_key")
	require.False(t, readable)
	size, _ := o.Get("ursus.s3.part_size")
	require.Equal(t, "67108864", size)
	require.Equal(t, errs.Unsupported, errs.KindOf(o.Set("ursus.s3.nothing", "")))
	_, halfKey := s3.NewBucket("lake", o)
	_, inAddress := s3.NewBucket("me:hunter2@lake", o)
	inEndpoint := o.Set("ursus.s3.endpoint", "http://me:hunter2@127.0.0.1")
	for _, err := range []error{halfKey, inAddress, inEndpoint, o.Set("ursus.s3.part_size", "1MB")} {
		require.Equal(t, errs.Invalid, errs.KindOf(err))
		require.NotContains(t, err.Error(), "hunter2")
	}
}

// The delay is far longer than a cancelled job waits for a small request, and far shorter than a full batch may take.
func TestCleanupAfterACancellationWaitsForALargeDeletion(t *testing.T) {
	options := s3test.Fake(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		time.Sleep(200 * time.Millisecond)
		next.ServeHTTP(w, r)
	}).S3
	options.Grace = 0
	keys := make([]string, 1000)
	for i := range keys {
		keys[i] = fmt.Sprint("part-", i)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	ctx, release := storage.Cleanup(cancelled)
	defer release()
	require.NoError(t, open(t, options).Remove(ctx, keys...))
}
