package main

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/driver"
	"github.com/ursusbridge/ursusbridge/internal/storage/s3test"
)

// useS3 points the CLI at a store on loopback, through AWS's environment variables.
func useS3(t *testing.T, intercept func(http.ResponseWriter, *http.Request, http.Handler)) {
	config := s3test.Fake(t, intercept).S3
	t.Setenv("AWS_ENDPOINT_URL_S3", config.Endpoint)
	t.Setenv("AWS_REGION", config.Region)
	t.Setenv("AWS_ACCESS_KEY_ID", config.AccessKeyID)
	t.Setenv("AWS_SECRET_ACCESS_KEY", config.SecretAccessKey)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
}

// The store carries out the write, but its reply is lost, and it then refuses to say what it holds.
func TestExitCodeOfAnUncertainExport(t *testing.T) {
	var silent atomic.Bool
	useS3(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch {
		case silent.Load():
			s3test.Fail(w, http.StatusForbidden, "AccessDenied")
		case r.Method == http.MethodPut:
			s3test.Record(next, r)
			silent.Store(true)
			s3test.Cut(w)
		default:
			next.ServeHTTP(w, r)
		}
	})
	const uncertain = "it is not known whether the new data was published"
	fails(t, exitUncertain, uncertain, "export", "SELECT 1 AS n", "s3://lake/a.parquet")
	silent.Store(false)
	require.Equal(t, "n\n1\n", ok(t, "query", "FROM 's3://lake/a.parquet'"))

	fails(t, exitUncertain, uncertain, "query", "COPY (SELECT 2 AS n) TO 's3://lake/b.parquet'")
	silent.Store(false)

	db, err := driver.Open(nil)
	require.NoError(t, err)
	defer db.Close()
	_, err = db.Query(t.Context(), "COPY (SELECT 3 AS n) TO 's3://lake/c.parquet'")
	require.ErrorContains(t, err, "(40003)")
}

func TestExitCodeOfAFailureAfterPublishing(t *testing.T) {
	useS3(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "/_SUCCESS") {
			s3test.Fail(w, http.StatusForbidden, "AccessDenied")
			return
		}
		next.ServeHTTP(w, r)
	})
	const published = "the new data is published"
	fails(t, exitPublished, published, "export", "SELECT 1 AS n", "s3://lake/d/")
	fails(t, exitPublished, published, "query", "COPY (SELECT 2 AS n) TO 's3://lake/d/' (APPEND)")
	require.Equal(t, "n\n1\n2\n", ok(t, "query", "FROM 's3://lake/d/' ORDER BY n"))
}
