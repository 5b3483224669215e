package bridge_test

import (
	"io/fs"
	"net/http"
	"regexp"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/export/publish"
	"github.com/ursusbridge/ursusbridge/internal/storage/s3test"
)

func TestS3OptionsReachTheStore(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	var mu sync.Mutex
	signed := map[string]bool{}
	credential := regexp.MustCompile(`Credential=([^/]+)/[0-9]+/([^/]+)/`)
	server := s3test.Fake(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPut {
			who := credential.ReplaceAllString(credential.FindString(r.Header.Get("Authorization")), "$1 $2 ")
			mu.Lock()
			signed[who+r.Header.Get("X-Amz-Security-Token")] = true
			mu.Unlock()
		}
		next.ServeHTTP(w, r)
	})
	s := site{t, server, "s3://lake/"}
	opts := bridge.Options{S3: bridge.S3Options{
		Endpoint: server.S3.Endpoint, Region: "eu-west-3", AccessKeyID: "id", SecretAccessKey: "s", SessionToken: "token",
	}}
	for _, dest := range []string{"f.parquet", "d/"} {
		_, err := bridge.Export(t.Context(), pairs("a1"), s.base+dest, opts)
		require.NoError(t, err)
		require.Equal(t, "a1", s.read(dest))
	}
	require.Equal(t, map[string]bool{"id eu-west-3 token": true}, signed)

	opts.S3.PartBytes = 1 << 20
	_, err := bridge.Export(t.Context(), pairs("a1"), s.base+"g.parquet", opts)
	require.ErrorContains(t, err, "Options.S3.PartBytes must be a size from 5MiB")
}

func TestMessagesNameGoOptions(t *testing.T) {
	s := onDisk(t)
	for _, dest := range []string{"f.parquet", "d/"} {
		s.export(pairs("a1"), dest, bridge.Options{})
		_, err := bridge.Export(t.Context(), pairs("a2"), s.base+dest, bridge.Options{})
		require.ErrorIs(t, err, fs.ErrExist)
		require.EqualError(t, err, s.base+dest+" already exists; to replace it, use bridge.Overwrite as Options.Mode")
	}
	_, err := bridge.Export(t.Context(), pairs("a2"), s.base+"d", bridge.Options{Mode: bridge.ReplacePartitions})
	require.ErrorContains(t, err, "use Options.PartitionBy")
}

func TestACallerWithoutAccessReachesNothing(t *testing.T) {
	s := onDisk(t)
	for _, dest := range []string{"f.parquet", "d/"} {
		_, err := bridge.Export(t.Context(), pairs("a1"), s.base+dest, bridge.Options{}.OnBehalfOf(publish.Caller{}))
		require.ErrorIs(t, err, fs.ErrPermission)
	}
	require.Empty(t, s.names())
}
