package structs_test

import (
	"database/sql"
	"errors"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/driver"
	"github.com/ursusbridge/ursusbridge/driver/sqldb"
)

func TestSlicesAreArguments(t *testing.T) {
	pool := sqldb.OpenDB(open(t))
	defer pool.Close()
	for _, test := range []struct {
		arg  any
		want string
	}{
		{[]int{1, 2}, "BIGINT[] [1, 2]"},
		{&[]label{"a"}, "VARCHAR[] [a]"},
		{[]int32{}, "INTEGER[] []"},
		{[]int(nil), "BIGINT[] NULL"},
		{[2]float32{1, 2}, "FLOAT[2] [1.0, 2.0]"},
		{[]*bool{nil, new(true)}, "BOOLEAN[] [NULL, true]"},
		{[][]int{{1}, nil}, "BIGINT[][] [[1], NULL]"},
		{[]any{1, nil, int8(2)}, "BIGINT[] [1, NULL, 2]"},
		{[]any{nil}, "NULL[] [NULL]"},
		{[]sql.NullString{{}, {String: "a", Valid: true}}, "VARCHAR[] [NULL, a]"},
		{[]sqldb.Decimal{"1.5", "-0.25"}, "DECIMAL(38,2)[] [1.50, -0.25]"},
		{[]uuid.UUID{{}}, "UUID[] [00000000-0000-0000-0000-000000000000]"},
		{[]time.Time{{}}, "TIMESTAMP WITH TIME ZONE[] ['0001-01-01 00:00:00+00']"},
		{[]point{{1, 2}}, "STRUCT(X FLOAT, Y FLOAT)[] [{'X': 1.0, 'Y': 2.0}]"},
	} {
		var got string
		err := pool.QueryRow("SELECT typeof($1) || ' ' || coalesce($1::VARCHAR, 'NULL')", test.arg).Scan(&got)
		require.NoError(t, err, test.want)
		require.Equal(t, test.want, got)
	}
	require.ErrorIs(t, pool.QueryRow("SELECT ?", []any{1, "a"}).Err(), driver.ErrInvalid)
	require.ErrorIs(t, pool.QueryRow("SELECT ?", []chan int{}).Err(), errors.ErrUnsupported)

	for _, test := range []string{"= ANY(?)", "IN ?", "IN (SELECT unnest(?))"} {
		var found, none int
		query := "SELECT count(*) FROM range(10) WHERE range " + test
		require.NoError(t, pool.QueryRow(query, []int{2, 3, 99}).Scan(&found))
		require.NoError(t, pool.QueryRow(query, []any{}).Scan(&none))
		require.Equal(t, []int{2, 0}, []int{found, none}, test)
	}
}

func scans[T any](t *testing.T, pool *sql.DB, expression string, want T) {
	t.Helper()
	var got T
	require.NoError(t, pool.QueryRow("SELECT "+expression).Scan(&got), expression)
	require.Equal(t, want, got, expression)
}

func TestListsScanIntoSlices(t *testing.T) {
	pool := sqldb.OpenDB(open(t))
	defer pool.Close()
	scans(t, pool, "[1, 2]", []int64{1, 2})
	scans(t, pool, "[]::VARCHAR[]", []string{})
	scans(t, pool, "[['a'], []]", [][]string{{"a"}, {}})
	scans(t, pool, "[1, 2]::FLOAT[2]", []float32{1, 2})
	scans(t, pool, "NULL::INT[]", (*[]int64)(nil))
	scans(t, pool, "NULL::INT[]", sqldb.List[int](nil))
	scans(t, pool, "[1, 2]", sqldb.List[any]{int64(1), int64(2)})
	scans(t, pool, "[1, NULL]", sqldb.List[*int8]{new(int8(1)), nil})
	scans(t, pool, "[NULL, 'a']", sqldb.List[sql.NullString]{{}, {String: "a", Valid: true}})
	scans(t, pool, "[[1], NULL]", sqldb.List[sqldb.List[int]]{{1}, nil})
	scans(t, pool, "['00000000-0000-0000-0000-000000000001'::UUID]", sqldb.List[uuid.UUID]{{15: 1}})

	require.Error(t, pool.QueryRow("SELECT [1, NULL]").Scan(new([]int64)))
	require.ErrorContains(t, pool.QueryRow("SELECT [1, NULL]").Scan(new(sqldb.List[int])), "element 2")
	require.ErrorContains(t, pool.QueryRow("SELECT [300]").Scan(new(sqldb.List[int8])), "out of range")
	require.ErrorContains(t, pool.QueryRow("SELECT 'a'::BLOB").Scan(new(sqldb.List[int])), "not a list")
}
