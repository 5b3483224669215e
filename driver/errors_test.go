package driver_test

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/driver"
	"github.com/ursusbridge/ursusbridge/driver/sqldb"
	"github.com/ursusbridge/ursusbridge/internal/storage/s3test"
	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

var errorKinds = []error{
	driver.ErrSyntax, driver.ErrInvalid, driver.ErrData, driver.ErrConstraint, driver.ErrIO, driver.ErrConflict,
	driver.ErrState, driver.ErrMemory, driver.ErrInternal,
	fs.ErrNotExist, fs.ErrExist, fs.ErrPermission, errors.ErrUnsupported, context.Canceled, context.DeadlineExceeded,
}

// requireKind checks that err is of one kind, and of no other.
func requireKind(t *testing.T, err, want error) {
	t.Helper()
	require.ErrorIs(t, err, want)
	for _, kind := range errorKinds {
		if !errors.Is(kind, want) {
			require.NotErrorIs(t, err, kind)
		}
	}
}

// errorsOf runs SQL to its end through Query and through database/sql, and returns the error of each.
func errorsOf(ctx context.Context, db *driver.Database, query string) []error {
	stream, queryErr := db.Query(ctx, query)
	if queryErr == nil {
		_, queryErr = arrowtest.Drain(stream)
	}
	pool := sqldb.OpenDB(db)
	defer pool.Close()
	rows, poolErr := pool.QueryContext(ctx, query)
	if poolErr == nil {
		for rows.Next() {
		}
		poolErr = rows.Err()
	}
	return []error{queryErr, poolErr}
}

func TestErrorsHaveAKindAndAStatus(t *testing.T) {
	root := t.TempDir()
	c := open(t, options{driver.OptionFilesRoot: root})
	c.exec("CREATE TABLE t (a INT NOT NULL)")
	for _, test := range []struct {
		query string
		kind  error
		code  adbc.Status
	}{
		{"SELEC 1", driver.ErrSyntax, adbc.StatusInvalidArgument},
		{"SELECT b FROM t", driver.ErrInvalid, adbc.StatusInvalidArgument},
		{"SELECT if(range = 90000, 'x', '1')::INT FROM range(100000)", driver.ErrData, adbc.StatusInvalidData},
		{"INSERT INTO t VALUES (NULL)", driver.ErrConstraint, adbc.StatusIntegrity},
		{"COMMIT", driver.ErrState, adbc.StatusInvalidState},
		{"FROM missing", fs.ErrNotExist, adbc.StatusNotFound},
		{"FROM '" + filepath.Join(root, "missing.parquet") + "'", fs.ErrNotExist, adbc.StatusNotFound},
		{"CREATE TABLE t (a INT)", fs.ErrExist, adbc.StatusAlreadyExists},
		{"FROM '" + filepath.Join(t.TempDir(), "outside.csv") + "'", fs.ErrPermission, adbc.StatusUnauthorized},
		{"SET no_such_setting = 1", errors.ErrUnsupported, adbc.StatusNotImplemented},
	} {
		for _, err := range errorsOf(t.Context(), c.db, test.query) {
			requireKind(t, err, test.kind)
			fails(t, err, test.code, "")
		}
	}
}

func TestErrorsKeepTheirCause(t *testing.T) {
	c := open(t, nil)
	rec := record("x", i64, "[1]")
	// The source's error holds another driver's status, which must not pass for ours.
	own := errors.Join(errors.New("the sensor is unplugged"), adbc.Error{Code: adbc.StatusUnauthenticated})
	ok(c.db.RegisterStream("early", rec.Schema(), func(context.Context, driver.Request) (array.RecordReader, error) {
		return nil, own
	}))
	ok(c.db.RegisterStream("late", rec.Schema(), func(context.Context, driver.Request) (array.RecordReader, error) {
		return &produced{schema: rec.Schema(), next: func(i int) (arrow.RecordBatch, error) {
			if i < 100 {
				return rec, nil
			}
			return nil, own
		}}, nil
	}))
	for _, query := range []string{"FROM early", "FROM late", "SELECT sum(x) FROM late"} {
		for _, err := range errorsOf(t.Context(), c.db, query) {
			require.ErrorIs(t, err, own)
			requireKind(t, err, driver.ErrIO)
			fails(t, err, adbc.StatusIO, "unplugged")
		}
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stream, err := c.db.Query(ctx, "FROM range(1e18::BIGINT)")
	require.NoError(t, err)
	cancel()
	_, err = arrowtest.Drain(stream)
	requireKind(t, err, context.Canceled)
	fails(t, err, adbc.StatusCancelled, "")
}

func TestClientsCanTellThatACopyWasPublished(t *testing.T) {
	config := s3test.Fake(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "/_SUCCESS") {
			s3test.Fail(w, http.StatusForbidden, "AccessDenied")
			return
		}
		next.ServeHTTP(w, r)
	}).S3
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	c := open(t, options{
		driver.OptionS3Endpoint:        config.Endpoint,
		driver.OptionS3Region:          config.Region,
		driver.OptionS3AccessKeyID:     config.AccessKeyID,
		driver.OptionS3SecretAccessKey: config.SecretAccessKey,
	})
	for _, err := range errorsOf(t.Context(), c.db, "COPY (SELECT 1 AS n) TO 's3://lake/d/' (APPEND)") {
		require.ErrorIs(t, err, bridge.ErrPublished)
		state := fails(t, err, adbc.StatusIO, "the new data is published").SqlState
		require.Equal(t, "58PUB", string(state[:]))
	}
	c.want("SELECT count(*) FROM 's3://lake/d/'", "2")
}

func TestTheBridgeAndParquetioGiveTheSameKinds(t *testing.T) {
	dir := t.TempDir()
	export := func(src array.RecordReader, name string, opts bridge.Options) error {
		return errOf(bridge.Export(t.Context(), src, filepath.Join(dir, name), opts))
	}
	one := record("x", i64, "[1]")
	ok(export(streamOf(one), "f.parquet", bridge.Options{}))
	requireKind(t, export(streamOf(one), "f.parquet", bridge.Options{}), fs.ErrExist)
	requireKind(t, export(streamOf(one), "d", bridge.Options{PartitionBy: []string{"y"}}), bridge.ErrInvalid)
	requireKind(t, export(streamOf(one), strings.Repeat("long", 100), bridge.Options{}), bridge.ErrIO)
	pastMidnight := record("t", arrow.FixedWidthTypes.Time32s, "[90000]")
	requireKind(t, export(streamOf(pastMidnight), "t.parquet", bridge.Options{}), bridge.ErrData)

	job, err := bridge.Begin(t.Context(), filepath.Join(dir, "held"), bridge.Options{})
	require.NoError(t, err)
	defer job.Abort()
	requireKind(t, export(streamOf(one), "held", bridge.Options{Mode: bridge.Append}), bridge.ErrConflict)

	const junk = "this is not a Parquet file"
	_, err = parquetio.Open(strings.NewReader(junk), int64(len(junk)), parquetio.OpenOptions{})
	requireKind(t, err, parquetio.ErrData)
	closed, err := os.Open(filepath.Join(dir, "f.parquet"))
	require.NoError(t, err)
	ok(closed.Close())
	_, err = parquetio.Open(closed, int64(len(junk)), parquetio.OpenOptions{})
	requireKind(t, err, parquetio.ErrIO)
	require.ErrorIs(t, err, os.ErrClosed)
}
