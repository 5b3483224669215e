package bridge_test

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/s3test"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

func onS3(t *testing.T, intercept func(w http.ResponseWriter, r *http.Request, next http.Handler)) site {
	return site{t, s3test.Fake(t, intercept), "s3://lake/"}
}

func TestSuccessMarkerIsWrittenLast(t *testing.T) {
	var lastPut atomic.Value
	s := onS3(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPut {
			lastPut.Store(r.URL.Path)
		}
		next.ServeHTTP(w, r)
	})
	s.config.S3.Lease = time.Hour // no heartbeat follows the marker
	s.export(pairs("a1 b2"), "d", byKey(bridge.Create))
	require.Equal(t, "/lake/d/_SUCCESS", lastPut.Load())
}

func TestJobTakenForDeadCannotPublish(t *testing.T) {
	silent := onS3(t, nil)
	silent.config.S3.Lease = time.Hour
	impatient := silent
	impatient.config.S3.Lease = 30 * time.Millisecond
	err := silent.try(&hooked{RecordReader: pairs("a1"), end: func() error {
		return impatient.try(pairs("b2"), "d", byKey(bridge.Overwrite))
	}}, "d", byKey(bridge.Overwrite))
	require.ErrorContains(t, err, "taken over")
	require.Equal(t, "b2", silent.readBlindly("d"))
	silent.requireTidy()
}

// The job that takes over finds the first one's data published, and deletes the old. An undo would lose both.
func TestJobTakenOverAfterALostReplyKeepsItsFiles(t *testing.T) {
	var impatient site
	var copied, struck atomic.Bool
	appended := make(chan error, 1)
	s := onS3(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Header.Get("X-Amz-Copy-Source") != "" && strings.Contains(r.URL.Path, "k=b") {
			copied.Store(true)
		}
		writesJournal := r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, storage.JournalName)
		if !writesJournal || !copied.Load() || struck.Swap(true) {
			next.ServeHTTP(w, r)
			return
		}
		s3test.Record(next, r)
		appended <- impatient.try(pairs("c3"), "d", byKey(bridge.Append))
		s3test.Cut(w)
	})
	s.config.S3.Lease = time.Hour
	impatient = s
	impatient.config.S3.Lease = 30 * time.Millisecond
	s.export(pairs("a1"), "d", byKey(bridge.Create))
	require.ErrorIs(t, s.try(pairs("b2"), "d", byKey(bridge.Overwrite)), bridge.ErrUncertain)
	require.NoError(t, <-appended)
	require.Equal(t, "b2 c3", s.readBlindly("d"))
}

func TestOldDataStaysUntilEveryCopyIsSeen(t *testing.T) {
	for want, copied := range map[string]func(r *http.Request, next http.Handler){
		"is missing": func(*http.Request, http.Handler) {},
		"holds 4 bytes": func(r *http.Request, next http.Handler) {
			next.(s3test.Store).Do(r.Method, r.URL.Path, []byte("PAR1"))
		},
	} {
		s := onS3(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Header.Get("X-Amz-Copy-Source") == "" || !strings.Contains(r.URL.Path, "k=c") {
				next.ServeHTTP(w, r)
				return
			}
			copied(r, next)
			_, _ = io.WriteString(w, `<CopyObjectResult><ETag>"1"</ETag></CopyObjectResult>`)
		})
		s.export(pairs("a1 b2"), "d", byKey(bridge.Create))
		require.ErrorContains(t, s.try(pairs("b3 c4"), "d", byKey(bridge.Overwrite)), want)
		require.Equal(t, "a1 b2", s.readBlindly("d"))
		require.Contains(t, s.names(), "d/_SUCCESS")
		s.requireTidy()
	}
}

func TestLaterOfTwoOverwritesWins(t *testing.T) {
	for _, verify := range []bool{false, true} {
		opts := bridge.Options{Mode: bridge.Overwrite, Verify: verify}
		var s site
		var started atomic.Bool
		inner := make(chan error, 1)
		s = onS3(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			completes := r.Method == http.MethodPost && r.URL.Query().Has("uploadId")
			if completes && !started.Swap(true) {
				inner <- s.try(pairs("a1"), "f.parquet", opts)
			}
			next.ServeHTTP(w, r)
		})
		s.config.S3.PartBytes = 100
		s.export(pairs("b2"), "f.parquet", opts)
		require.NoError(t, <-inner)
		require.Equal(t, "b2", s.read("f.parquet"))
		s.requireTidy()
	}
}

func TestOnlyAbandonedHiddenCopiesAreCleared(t *testing.T) {
	s := onS3(t, nil)
	hiddenCopy := func(age time.Duration) string {
		name := fmt.Sprintf(".f.parquet.ursus.%014x0123456789.tmp", time.Now().Add(-age).UnixMicro())
		s.put(name, "PAR1")
		return name
	}
	hiddenCopy(8 * 24 * time.Hour)
	live := hiddenCopy(time.Hour)
	s.export(pairs("a1"), "f.parquet", bridge.Options{})
	require.Equal(t, []string{live, "f.parquet"}, s.names())
}

func testDirectoryMarkers(s site) {
	for _, name := range []string{"m/", "m_$folder$", "m/k=a/", "m/k=a_$folder$", "m/k=z_$folder$"} {
		s.put(name, "")
	}
	for _, mode := range []bridge.Mode{bridge.Create, bridge.Append, bridge.Overwrite, bridge.ReplacePartitions} {
		s.export(pairs("a1"), "m", byKey(mode))
	}
	for _, pattern := range []string{"m", "m/", "m/**", "m/*/*", "m*/**"} {
		require.Equal(s, "a1", s.read(pattern), pattern)
	}
}

func TestDirectoryMarkersArePassedOver(t *testing.T) { testDirectoryMarkers(onS3(t, nil)) }

func TestAgainstSeaweedFS(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true") // for the SDK inside pyarrow
	s := site{t, s3test.Real(t), "s3://lake/real/"}
	testModes(s)
	s.export(&hooked{RecordReader: pairs("a1"), end: func() error {
		require.Equal(t, errs.Conflict, errs.KindOf(s.try(pairs("b2"), "d", byKey(bridge.Overwrite))))
		return nil
	}}, "d", byKey(bridge.Overwrite))

	// The file is large enough to be uploaded, and then copied, in parts.
	s.config.S3.PartBytes = 5 << 20
	s.config.S3.CopyBytes = 5 << 20
	s.export(noise(1_000_000, 3), "big.parquet", bridge.Options{Verify: true})
	require.ErrorIs(t, s.try(pairs("a1"), "big.parquet", bridge.Options{}), fs.ErrExist)
	failing := &hooked{RecordReader: noise(1_000_000, 3), end: func() error { return fs.ErrClosed }}
	require.Error(t, s.try(failing, "failed.parquet", bridge.Options{}))
	s.export(pairs("/1 =3 :4 +5"), "odd é+", byKey(bridge.Create))
	require.Equal(t, "+5 /1 :4 =3", s.read("odd é+"))
	require.NotRegexp(t, `failed|ursus|upload`, s.names())
	out := testenv.Python(t, "-c", `
import sys, pyarrow.dataset as ds, pyarrow.fs
endpoint, key, secret = sys.argv[1:]
s3 = pyarrow.fs.S3FileSystem(endpoint_override=endpoint, access_key=key, secret_key=secret, region="us-east-1")
print(ds.dataset("lake/real/big.parquet", filesystem=s3).to_table().num_rows)
print(ds.dataset("lake/real/odd é+", filesystem=s3, partitioning="hive").to_table().sort_by("v")["k"].to_pylist())
`, s.config.S3.Endpoint, s.config.S3.AccessKeyID, s.config.S3.SecretAccessKey)
	require.Equal(t, "1000000\n['/', '=', ':', '+']\n", string(out))

	testDirectoryMarkers(s)
	testLostReplies(s)

	s.config.S3.SecretAccessKey = "wrong"
	require.ErrorIs(t, s.try(pairs("a1"), "denied.parquet", bridge.Options{}), fs.ErrPermission)
}

// testLostReplies puts a proxy before the store, which loses the reply to every request that makes an object appear.
func testLostReplies(s site) {
	store, err := url.Parse(s.config.S3.Endpoint)
	require.NoError(s, err)
	proxy := httputil.NewSingleHostReverseProxy(store)
	var lost atomic.Int32
	s.config.S3.Backoff = time.Millisecond
	s.config.S3.Endpoint = s3test.Fake(s, func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		isWrite := r.Method == http.MethodPut && !r.URL.Query().Has("uploadId")
		isCompletion := r.Method == http.MethodPost && r.URL.Query().Has("uploadId")
		if !isWrite && !isCompletion {
			proxy.ServeHTTP(w, r)
			return
		}
		lost.Add(1)
		s3test.Record(proxy, r)
		s3test.Cut(w)
	}).S3.Endpoint
	s.base += "lost/"
	testModes(s)
	s.export(pairs("a1"), "small.parquet", bridge.Options{Verify: true})
	s.export(noise(1_000_000, 3), "big.parquet", bridge.Options{Verify: true})
	require.ErrorIs(s, s.try(pairs("a1"), "big.parquet", bridge.Options{}), fs.ErrExist)
	require.Positive(s, lost.Load())
	s.requireTidy()
}
