package driver_test

import (
	"database/sql"
	"math"
	"math/big"
	"testing"
	"time"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/driver"
	"github.com/ursusbridge/ursusbridge/driver/sqldb"
	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

func (c *client) query(query string, args ...any) string {
	c.t.Helper()
	stream, err := c.db.Query(c.t.Context(), query, args...)
	require.NoError(c.t, err)
	return text(testenv.Must(arrowtest.Drain(stream))...)
}

func TestQueryTakesWhatDatabaseSQLTakes(t *testing.T) {
	type celsius float64
	c := open(t, nil)
	pool := sqldb.OpenDB(c.db)
	defer pool.Close()
	const describe = "SELECT typeof($1) || ' ' || coalesce($1::VARCHAR, 'null')"
	for _, arg := range []any{
		nil, true, 7, int8(-3), uint16(9), uint64(math.MaxUint64), float32(0.1), celsius(36.6), "it's", []byte{0, 255},
		new("behind a pointer"), (*int)(nil), sql.NullInt64{}, sql.NullString{String: "x", Valid: true},
		time.Date(2001, 2, 3, 4, 5, 6, 7, time.UTC), time.Minute, driver.Decimal("-0.050"), big.NewInt(-5),
	} {
		var want string
		require.NoError(t, pool.QueryRow(describe, arg).Scan(&want))
		require.Equal(t, want, c.query(describe, arg))
	}
	require.Equal(t, "DECIMAL(3,3) -.050", c.query(describe, driver.Decimal("-0.050")))
	require.Equal(t, "9", c.query("SELECT $a - $b", sql.Named("b", 1), sql.Named("a", 10)))
	for _, args := range [][]any{{struct{}{}}, {driver.Decimal("1e5")}, {}, {1, 2}} {
		_, err := c.db.Query(t.Context(), "SELECT ?", args...)
		requireKind(t, err, driver.ErrInvalid)
		fails(t, err, adbc.StatusInvalidArgument, "")
	}
}

func TestQueryCommitsItsChanges(t *testing.T) {
	c := open(t, nil)
	c.query("CREATE TABLE t (a INT); INSERT INTO t VALUES (?)", 1)
	c.query("BEGIN; INSERT INTO t VALUES (2)")
	c.want("FROM t", "1")
}
