package bridge_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/storage/s3"
	"github.com/ursusbridge/ursusbridge/internal/storage/s3test"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

func TestS3AIsS3(t *testing.T) {
	config := s3test.Fake(t, nil)
	opts := byKey(bridge.Append)
	opts.S3 = bridge.S3Options{Endpoint: config.S3.Endpoint, AccessKeyID: "key", SecretAccessKey: "secret"}
	for _, dest := range []string{"s3://lake/d", "s3a://lake/d"} {
		_, err := bridge.Export(t.Context(), pairs("a1"), dest, opts)
		require.NoError(t, err)
	}
	files := testenv.Must(config.Access().List(t.Context(), "s3a://lake/d/*/*.parquet"))
	require.Len(t, files, 2)
	require.True(t, strings.HasPrefix(files[0].Path, "s3a://lake/d/"))
}

func TestGoogleGetsOnlyItsOwnKeysAndNoConditions(t *testing.T) {
	signatures := make(chan string, 100)
	config := s3test.Fake(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		signatures <- r.Header.Get("Authorization") + r.Header.Get("X-Amz-Security-Token")
		next.ServeHTTP(w, r)
	})
	t.Setenv("AWS_ACCESS_KEY_ID", "aws-key")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "aws-secret")
	t.Setenv("AWS_SESSION_TOKEN", "aws-token")
	t.Setenv("URSUSBRIDGE_GCS_ACCESS_KEY_ID", "")
	t.Setenv("URSUSBRIDGE_GCS_SECRET_ACCESS_KEY", "")
	google := bridge.GCSOptions{Endpoint: config.S3.Endpoint, AccessKeyID: "google-key", SecretAccessKey: "secret"}

	for _, opts := range []bridge.Options{{}, byKey(bridge.Overwrite), {Format: bridge.FormatDelta}} {
		opts.GCS = google
		_, err := bridge.Export(t.Context(), pairs("a1"), "gs://lake/a", opts)
		require.ErrorIs(t, err, errors.ErrUnsupported)
		require.ErrorContains(t, err, "no conditional writes")
	}
	overwrite := bridge.Options{GCS: google, Mode: bridge.Overwrite}
	_, err := bridge.Export(t.Context(), pairs("a1"), "gs://lake/a.csv", overwrite)
	require.NoError(t, err)
	require.NotEmpty(t, signatures)
	for len(signatures) > 0 {
		signature := <-signatures
		require.Contains(t, signature, "google-key/")
		require.NotContains(t, signature, "aws-")
		require.NotContains(t, signature, "accept-encoding")
	}

	config.Google = s3.GoogleOptions{Endpoint: config.S3.Endpoint}
	store := testenv.Must(config.Access().StoreOf("gs://lake/a.csv"))
	require.Contains(t, string(testenv.Must(store.ReadFile(t.Context(), "gs://lake/a.csv"))), "a,1\n")
	require.Empty(t, <-signatures)
}
