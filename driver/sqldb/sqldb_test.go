package sqldb_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"testing"
	"time"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/driver"
	"github.com/ursusbridge/ursusbridge/driver/sqldb"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

func ok(err error) {
	if err != nil {
		panic(err)
	}
}

func open(t *testing.T, dsn string) *sql.DB {
	db := testenv.Must(sql.Open("ursus", dsn))
	t.Cleanup(func() { ok(db.Close()) })
	return db
}

func one(db interface{ QueryRow(string, ...any) *sql.Row }, query string, args ...any) (value any) {
	ok(db.QueryRow(query, args...).Scan(&value))
	return value
}

func same(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func codeOf(err error) adbc.Status {
	e, _ := errors.AsType[adbc.Error](err)
	return e.Code
}

func TestArguments(t *testing.T) {
	db, moment := open(t, ""), time.Date(2001, 2, 3, 4, 5, 6, 7, time.UTC)
	for _, test := range [][3]any{
		{nil, nil, `"NULL"`}, {[]byte(nil), nil, `"NULL"`}, {sql.NullInt64{}, nil, `"NULL"`}, {true, true, "BOOLEAN"},
		{int8(-3), int64(-3), "BIGINT"}, {uint64(math.MaxUint64), uint64(math.MaxUint64), "UBIGINT"},
		{float32(0.1), float32(0.1), "FLOAT"},
		{"", "", "VARCHAR"}, {new("it's"), "it's", "VARCHAR"}, {[]byte{}, []byte{}, "BLOB"},
		{[]byte{0, 255}, []byte{0, 255}, "BLOB"},
		{moment.In(time.FixedZone("", 3600)), moment, "TIMESTAMP_NS WITH TIME ZONE"},
		{time.Time{}, time.Time{}, "TIMESTAMP WITH TIME ZONE"},
		{-90 * time.Second, -90 * time.Second, "DURATION_NS"},
		{sqldb.Decimal("-0.050"), "-0.050", "DECIMAL(3,3)"}, {sqldb.Decimal("0"), "0", "DECIMAL(1,0)"},
		{sqldb.Decimal("12345678901234567890123456789.012345678"), "12345678901234567890123456789.012345678",
			"DECIMAL(38,9)"},
		{new(big.Int).Lsh(big.NewInt(-1), 100), "-1267650600228229401496703205376", "HUGEINT"},
	} {
		same(t, fmt.Sprint(test[0]), one(db, "SELECT ?", test[0]), test[1])
		if test[1] != nil {
			same(t, fmt.Sprint(test[0]), one(db, "SELECT typeof(?)", test[0]), test[2])
		}
	}
	same(t, "named", one(db, "SELECT $a - $b", sql.Named("b", 1), sql.Named("a", 5)), int64(4))
	for _, bad := range []any{
		sqldb.Decimal("1e5"), sqldb.Decimal(""), new(big.Int).Lsh(big.NewInt(1), 127), time.Unix(1<<55, 0),
	} {
		same(t, fmt.Sprint(bad), codeOf(db.QueryRow("SELECT ?", bad).Err()), adbc.StatusInvalidArgument)
	}
	same(t, "bad text", codeOf(db.QueryRow("SELECT ?", "\xff").Err()), adbc.StatusInvalidData)
}

func TestResults(t *testing.T) {
	db := open(t, "?ursus.result.strings=view")
	for query, want := range map[string]any{
		"SELECT 200::UTINYINT":                 int64(200),
		"SELECT sum(range) FROM range(4)":      "6",
		"SELECT 'a'::CATEGORICAL":              "a",
		"SELECT DATE '1969-12-31'":             time.Date(1969, 12, 31, 0, 0, 0, 0, time.UTC),
		"SELECT '01:02:03'::TIME_S":            time.Date(1970, 1, 1, 1, 2, 3, 0, time.UTC),
		"SELECT INTERVAL '1 year 2 days'":      arrow.MonthDayNanoInterval{Months: 12, Days: 2},
		"SELECT [{a: [1, NULL]}, NULL]":        []any{map[string]any{"a": []any{int64(1), nil}}, nil},
		"SELECT MAP {'k': 1.50}":               []any{map[string]any{"key": "k", "value": "1.50"}},
		"SELECT 'longer than an inline value'": "longer than an inline value",
	} {
		same(t, query, one(db, query), want)
		rows := testenv.Must(db.Query(query))
		same(t, query, testenv.Must(rows.ColumnTypes())[0].ScanType(), reflect.TypeOf(want))
		ok(rows.Close())
	}

	testenv.Must(db.Exec("CREATE TABLE t (price DECIMAL(9,2), day DATE, stamp TIMESTAMP, b BLOB)"))
	moment := time.Date(2024, 2, 29, 23, 0, 0, 0, time.UTC)
	testenv.Must(db.Exec("INSERT INTO t VALUES (?, ?, ?, ?), (?, NULL, NULL, NULL)", sqldb.Decimal("1.5"), moment, moment,
		[]byte("abc"), "2.25"))
	rows := testenv.Must(db.Query("FROM t"))
	defer rows.Close()
	column := testenv.Must(rows.ColumnTypes())[0]
	same(t, "type", column.DatabaseTypeName()+fmt.Sprint(column.DecimalSize()), "DECIMAL9 2 true")
	var (
		price      sqldb.Decimal
		day, stamp time.Time
		raw        sql.RawBytes
	)
	rows.Next()
	ok(rows.Scan(&price, &day, &stamp, &raw))
	same(t, "row", []any{price, day, stamp}, []any{sqldb.Decimal("1.50"), moment.Truncate(24 * time.Hour), moment})
	raw[0] = 'X'
	same(t, "the table after a caller's scribble", one(db, "SELECT b FROM t"), []byte("abc"))
}

func TestAPreparedStatementOutlivesItsRows(t *testing.T) {
	stmt := testenv.Must(open(t, "?ursus.batch_rows=3").Prepare("FROM range(?)"))
	defer stmt.Close()
	for want := range 9 {
		rows, got := testenv.Must(stmt.Query(want)), 0
		for ; rows.Next(); got++ {
		}
		ok(rows.Err())
		same(t, "rows", got, want)
	}
}

func TestTransactions(t *testing.T) {
	dir := t.TempDir()
	db := open(t, dir)
	testenv.Must(db.Exec("CREATE TABLE t AS SELECT 1 n"))
	a, b := testenv.Must(db.Begin()), testenv.Must(db.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelSnapshot}))
	same(t, "affected", testenv.Must(testenv.Must(a.Exec("UPDATE t SET n = n + ?", 1)).RowsAffected()), int64(1))
	testenv.Must(b.Exec("UPDATE t SET n = n + 10"))
	same(t, "outside", one(db, "FROM t"), int64(1))
	ok(a.Commit())
	same(t, "conflict", codeOf(b.Commit()), adbc.StatusInvalidState)

	readOnly := testenv.Must(db.BeginTx(t.Context(), &sql.TxOptions{ReadOnly: true}))
	_, err := readOnly.Exec("DELETE FROM t")
	same(t, "read-only", codeOf(err), adbc.StatusUnauthorized)
	ok(readOnly.Rollback())
	_, err = db.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelSerializable})
	same(t, "serializable", codeOf(err), adbc.StatusNotImplemented)
	ok(db.Close())

	shared := testenv.Must(driver.Open(map[string]string{"uri": dir}))
	pool := sqldb.OpenDB(shared)
	same(t, "reopened", one(pool, "FROM t"), int64(2))
	ok(errors.Join(pool.Close(), shared.Close()))
}

func TestADeadlineIsTheContextsError(t *testing.T) {
	db := open(t, "")
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	const endless = "SELECT sum(range % 7) FROM range(1e18::BIGINT)"
	if _, err := db.ExecContext(ctx, endless); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatal(err)
	}
	same(t, "afterwards", one(db, "SELECT 1"), int64(1))
}
