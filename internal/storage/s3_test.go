//go:build unix

package storage_test

import (
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/s3test"
)

func TestUploadAndRangedReadsRideOutFaults(t *testing.T) {
	var parts, gets atomic.Int32
	a := s3test.Fake(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch {
		case r.URL.Query().Has("partNumber") && parts.Add(1) == 2:
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.Method == http.MethodGet && r.Header.Get("Range") != "" && gets.Add(1) == 1:
			whole := httptest.NewRecorder()
			next.ServeHTTP(whole, r)
			for key, values := range whole.Header() {
				w.Header()[key] = values
			}
			w.WriteHeader(whole.Code)
			_, _ = w.Write(whole.Body.Bytes()[:100]) // the body breaks off
		default:
			next.ServeHTTP(w, r)
		}
	})
	data := make([]byte, 13<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	bucket, key, _ := a.Bucket("s3://lake/big")
	upload := bucket.Create(t.Context(), key, storage.IfAbsent)
	_, err := upload.Write(data)
	require.NoError(t, err)
	require.NoError(t, upload.Close())
	require.EqualValues(t, 4, parts.Load(), "three parts and a retry")

	f, err := a.Open(t.Context(), "s3://lake/big")
	require.NoError(t, err)
	got := make([]byte, 1000)
	_, err = f.ReadAt(got, 6<<20-500)
	require.NoError(t, err)
	require.Equal(t, data[6<<20-500:][:1000], got)
	n, err := f.ReadAt(got, f.Size()-10)
	require.Equal(t, io.EOF, err)
	require.Equal(t, data[len(data)-10:], got[:n])

	put(t, a, "s3://lake/big", strings.Repeat("x", 2000))
	_, err = f.ReadAt(got, 0)
	require.ErrorContains(t, err, "replaced while it was being read")
}

func TestFailedUploadIsAbortedAfterBoundedRetries(t *testing.T) {
	var tries, aborts atomic.Int32
	a := s3test.Fake(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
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
	bucket, key, _ := a.Bucket("s3://lake/big")
	upload := bucket.Create(t.Context(), key, storage.Always)
	_, err := upload.Write(make([]byte, 6<<20))
	require.NoError(t, err)
	require.Equal(t, errs.IO, errs.KindOf(upload.Close()))
	require.EqualValues(t, 5, tries.Load())
	require.EqualValues(t, 1, aborts.Load())
	_, err = a.Open(t.Context(), "s3://lake/big")
	require.Equal(t, errs.NotFound, errs.KindOf(err))
}

func TestCredentialsComeFromOptionsThenEnvironmentThenFiles(t *testing.T) {
	var authorization atomic.Value
	endpoint := s3test.Fake(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		authorization.Store(r.Header.Get("Authorization"))
		next.ServeHTTP(w, r)
	}).S3.Endpoint
	home := t.TempDir()
	put(t, storage.Access{}, home+"/.aws/credentials",
		"[default]\naws_access_key_id = FILE\naws_secret_access_key = s\n[night]\naws_access_key_id = NIGHT\naws_secret_access_key = s\n")
	put(t, storage.Access{}, home+"/.aws/config", "[default]\nregion = r1\n[profile night]\nregion = r2\ns3 =\n  addressing_style = path\n")
	keys := map[string]string{"HOME": home, "AWS_ACCESS_KEY_ID": "ENV", "AWS_SECRET_ACCESS_KEY": "s", "AWS_REGION": "r3"}
	for _, c := range []struct {
		env     map[string]string
		options storage.S3Options
		want    string
	}{
		{map[string]string{"AWS_REGION": "r"}, storage.S3Options{}, "^$"},
		{map[string]string{"HOME": home}, storage.S3Options{}, `=FILE/\d+/r1/`},
		{map[string]string{"HOME": home, "AWS_PROFILE": "night"}, storage.S3Options{}, `=NIGHT/\d+/r2/`},
		{keys, storage.S3Options{}, `=ENV/\d+/r3/`},
		{keys, storage.S3Options{Profile: "night"}, `=NIGHT/\d+/r3/`},
		{keys, storage.S3Options{AccessKeyID: "OPTION", SecretAccessKey: "s", Region: "r4"}, `=OPTION/\d+/r4/`},
	} {
		c.env["AWS_ENDPOINT_URL"] = endpoint
		a := storage.Access{Getenv: func(name string) string { return c.env[name] }, S3: c.options}
		_, err := a.Open(t.Context(), "s3://lake/none")
		require.Equal(t, errs.NotFound, errs.KindOf(err), err)
		require.Regexp(t, c.want, authorization.Load())
	}
}

func TestS3SettingsAreCheckedWithoutQuotingSecrets(t *testing.T) {
	var o storage.S3Options
	require.NoError(t, o.Set("ursus.s3.secret_access_key", "hunter2"))
	_, readable := o.Get("ursus.s3.secret_access_key")
	require.False(t, readable)
	require.Equal(t, errs.Unsupported, errs.KindOf(o.Set("ursus.s3.nothing", "")))
	a := storage.Access{Getenv: func(string) string { return "" }, S3: o}
	_, _, halfKey := a.Bucket("s3://lake/x")
	_, _, inAddress := a.Bucket("s3://me:hunter2@lake/x")
	for _, err := range []error{halfKey, inAddress, o.Set("ursus.s3.endpoint", "http://me:hunter2@127.0.0.1")} {
		require.Equal(t, errs.Invalid, errs.KindOf(err))
		require.NotContains(t, err.Error(), "hunter2")
	}
}
