// Package structs_test tests Go structs on their way to and from files, queries and database/sql.
package structs_test

import (
	"database/sql"
	"encoding/json"
	"math"
	"math/big"
	"net/netip"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/driver"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

type (
	level int8
	label string
	stamp time.Time
	point struct{ X, Y float32 }
	audit struct {
		By string `ursus:"by"`
	}
	Extra struct {
		Note *string `ursus:"note"`
		Rank int     `ursus:"rank"`
	}
)

type everything struct {
	audit
	*Extra
	Level   level                     `ursus:"level"`
	Big     uint64                    `ursus:"big"`
	Flag    bool                      `ursus:"flag"`
	Label   label                     `ursus:"label"`
	Blob    []byte                    `ursus:"blob"`
	Digest  [2]byte                   `ursus:"digest"`
	ID      uuid.UUID                 `ursus:"id"`
	Parent  uuid.NullUUID             `ursus:"parent"`
	At      time.Time                 `ursus:"at"`
	Early   stamp                     `ursus:"early,us"`
	Day     sql.NullTime              `ursus:"day,date"`
	Took    time.Duration             `ursus:"took,ms"`
	Count   sql.Null[int16]           `ursus:"count"`
	Price   driver.Decimal            `ursus:"price,decimal(9,2)"`
	Huge    *big.Int                  `ursus:"huge"`
	Doc     json.RawMessage           `ursus:"doc"`
	Host    netip.Addr                `ursus:"host"`
	Corner  *point                    `ursus:"corner"`
	Route   []point                   `ursus:"route"`
	Pair    [2]*int32                 `ursus:"pair"`
	Grid    [][]string                `ursus:"grid"`
	Scores  map[string][]sql.NullBool `ursus:"scores"`
	Skipped chan int                  `ursus:"-"`
}

func samples() []everything {
	id := uuid.MustParse("00112233-4455-6677-8899-aabbccddeeff")
	day := time.Date(1969, 12, 31, 0, 0, 0, 0, time.UTC)
	full := everything{
		audit: audit{"Åse"}, Extra: &Extra{Rank: 3}, Level: -128, Big: math.MaxUint64, Flag: true, Label: "a",
		Blob: []byte{0, 255}, Digest: [2]byte{1, 2}, ID: id, Parent: uuid.NullUUID{UUID: id, Valid: true},
		At: day.Add(time.Nanosecond), Early: stamp(day), Day: sql.NullTime{Time: day, Valid: true},
		Took: -1500 * time.Millisecond, Count: sql.Null[int16]{V: 7, Valid: true}, Price: "-0.50",
		Huge: new(big.Int).Lsh(big.NewInt(1), 100), Doc: json.RawMessage(`{"a":1}`), Host: netip.MustParseAddr("::1"),
		Corner: &point{1, 2}, Route: []point{{3, 4}}, Pair: [2]*int32{nil, new(int32(5))}, Grid: [][]string{{"x"}, nil, {}},
		Scores: map[string][]sql.NullBool{"b": {{}, {Bool: true, Valid: true}}, "a": nil},
	}
	return []everything{full, {At: time.Unix(0, 0).UTC(), Price: "0.00"}}
}

// sampleTable is samples, as pyarrow holds them.
const sampleTable = `
import sys, uuid, datetime as dt, decimal, duckdb, pyarrow as pa, pyarrow.parquet as pq
uid = uuid.UUID("00112233-4455-6677-8899-aabbccddeeff").bytes
point = pa.struct({"X": pa.float32(), "Y": pa.float32()})
columns = {
    "by": (["Åse", ""], pa.string()), "note": ([None, None], pa.string()), "rank": ([3, None], pa.int64()),
    "level": ([-128, 0], pa.int8()), "big": ([2**64 - 1, 0], pa.uint64()), "flag": ([True, False], pa.bool_()),
    "label": (["a", ""], pa.string()), "blob": ([b"\0\xff", None], pa.binary()),
    "digest": ([b"\1\2", b"\0\0"], pa.binary()), "id": ([uid, bytes(16)], pa.uuid()),
    "parent": ([uid, None], pa.uuid()), "at": ([1 - 86400 * 10**9, 0], pa.timestamp("ns", "UTC")),
    "early": ([dt.datetime(1969, 12, 31), dt.datetime(1, 1, 1)], pa.timestamp("us", "UTC")),
    "day": ([dt.date(1969, 12, 31), None], pa.date32()), "took": ([-1500, 0], pa.duration("ms")),
    "count": ([7, None], pa.int16()), "price": ([decimal.Decimal("-0.5"), 0], pa.decimal128(9, 2)),
    "huge": ([decimal.Decimal(2**100), None], pa.decimal128(38)), "doc": (['{"a":1}', None], pa.json_()),
    "host": (["::1", ""], pa.string()), "corner": ([{"X": 1, "Y": 2}, None], point),
    "route": ([[{"X": 3, "Y": 4}], None], pa.list_(point)),
    "pair": ([[None, 5], [None, None]], pa.list_(pa.int32(), 2)),
    "grid": ([[["x"], None, []], None], pa.list_(pa.list_(pa.string()))),
    "scores": ([[("a", None), ("b", [None, True])], None], pa.map_(pa.string(), pa.list_(pa.bool_()))),
}
want = pa.table({name: pa.array(*column) for name, column in columns.items()})
`

func TestPyarrowAndDuckDBAgreeOnEveryType(t *testing.T) {
	dir := t.TempDir()
	ours, theirs := filepath.Join(dir, "ours.parquet"), filepath.Join(dir, "theirs.parquet")
	_, err := bridge.ExportStructs(t.Context(), samples(), ours, bridge.Options{Verify: true})
	require.NoError(t, err)
	testenv.Python(t, "-c", sampleTable+`
ours, theirs = sys.argv[1:]
got = pq.read_table(ours)
assert got.column_names == want.column_names, got.column_names
for name in columns:
    assert got[name].equals(want[name]), (name, got[name], want[name])
assert not got.field("level").nullable and got.field("rank").nullable
pq.write_table(want.select(want.column_names[::-1]).append_column("more", [[1, 2]]), theirs)
names = ", ".join(f'"{name}"' for name in columns)
rows = lambda path: duckdb.sql(f"SELECT t::VARCHAR FROM (SELECT {names} FROM '{path}') t")
assert rows(ours).fetchall() == rows(theirs).fetchall()
`, ours, theirs)

	read, err := bridge.ReadStructs[everything](t.Context(), theirs)
	require.NoError(t, err)
	require.Equal(t, samples(), read)
	queried, err := driver.QueryStructs[*everything](t.Context(), open(t), "FROM '"+theirs+"'")
	require.NoError(t, err)
	require.Equal(t, samples(), []everything{*queried[0], *queried[1]})
}

func TestAFileOfDuckDBs(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f.parquet")
	testenv.Python(t, "-c", `
import sys, duckdb
duckdb.sql("""SELECT 7::TINYINT user_id, 'b'::ENUM('a', 'b') mood, 19.90 price, INTERVAL '1 day 2 seconds' took,
    TIME '01:00:00' clock, MAP {2: {x: 1, y: 2.5, z: 3}} places""").write_parquet(sys.argv[1])`, path)
	type row struct {
		UserID      uint
		Mood        string
		Price       float64
		Took, Clock time.Duration
		Places      map[int]point
	}
	rows, err := bridge.ReadStructs[row](t.Context(), path)
	require.NoError(t, err)
	require.Equal(t, []row{{7, "b", 19.9, 24*time.Hour + 2*time.Second, time.Hour, map[int]point{2: {1, 2.5}}}}, rows)
}

func open(t *testing.T) *driver.Database {
	db := testenv.Must(driver.Open(nil))
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// export returns the error of exporting one row, and checks that a failure leaves nothing behind.
func export[T any](t *testing.T, row T) error {
	dir := t.TempDir()
	_, err := bridge.ExportStructs(t.Context(), []T{row}, filepath.Join(dir, "f.parquet"), bridge.Options{})
	if err != nil {
		require.Empty(t, testenv.Must(filepath.Glob(dir+"/*")))
	}
	return err
}

type (
	one[T any] struct{ V T }
	tree       struct{ Kids []tree }
	Chain      struct {
		*Chain
		N int
	}
	nest []nest
)

func TestWhatCannotBeWrittenIsRefusedByName(t *testing.T) {
	type (
		twice struct {
			audit
			BY int
		}
		badOption struct {
			N int `ursus:"n,ms"`
		}
		money struct {
			V string `ursus:",decimal(4,2)"`
		}
		micros struct {
			V time.Time `ursus:",us"`
		}
	)
	for says, err := range map[string]error{
		"field tree.Kids: the type structs_test.tree is recursive":    export(t, tree{}),
		"field Chain.Chain: the type structs_test.Chain is recursive": export(t, Chain{}),
		".V: the type structs_test.nest is recursive":                 export(t, one[nest]{}),
		".V: no column can hold the type interface {}":                export(t, one[map[string]any]{}),
		".V.V: no column can hold the type complex128":                export(t, one[[]one[complex128]]{}),
		".V: a map's key must be":                                     export(t, one[map[point]int]{}),
		`field twice.BY: field twice.audit.By has the column "BY"`:    export(t, twice{}),
		`field badOption.N: the tag's option "ms" does not apply`:     export(t, badOption{}),
		"a row must be a struct":                                      export(t, 1),
		"row 0 is a nil pointer":                                      export(t, (*point)(nil)),
		"0001-01-01 00:00:00 +0000 UTC is outside the years":          export(t, one[time.Time]{}),
		"is outside the range of TIMESTAMP":                           export(t, micros{time.Unix(1<<50, 0)}),
		"row 0, field money.V: 1.005 does not fit DECIMAL(4,2)":       export(t, money{"1.005"}),
		"100 does not fit":                                            export(t, money{"100"}),
		`"" is not a decimal number`:                                  export(t, money{}),
		"UTF-8":                                                       export(t, one[[]string]{[]string{"\xff"}}),
		"JSON":                                                        export(t, one[json.RawMessage]{[]byte("{")}),
	} {
		require.ErrorContains(t, err, says)
	}
}

func value[T any](t *testing.T, db *driver.Database, expression string) (T, error) {
	rows, err := driver.QueryStructs[one[T]](t.Context(), db, "SELECT "+expression+" AS v")
	if err != nil {
		var zero T
		return zero, err
	}
	return rows[0].V, nil
}

func reads[T any](t *testing.T, db *driver.Database, expression string, want T) {
	t.Helper()
	got, err := value[T](t, db, expression)
	require.NoError(t, err, expression)
	require.Equal(t, want, got, expression)
}

func refuses[T any](t *testing.T, db *driver.Database, kind error, expressions ...string) {
	t.Helper()
	for _, expression := range expressions {
		_, err := value[T](t, db, expression)
		require.ErrorIs(t, err, kind, expression)
		require.ErrorContains(t, err, "].V", expression)
	}
}

func TestReadingIsExactOrAnError(t *testing.T) {
	db := open(t)
	reads(t, db, "127::BIGINT", int8(127))
	reads(t, db, "2.00", 2)
	reads(t, db, "-2::DOUBLE", -2)
	reads(t, db, "18446744073709551615::HUGEINT", uint64(math.MaxUint64))
	reads(t, db, "0.1", float32(0.1))
	reads(t, db, "0.1::DECIMAL(38,30)", 0.1)
	reads(t, db, "0.5::DOUBLE", float32(0.5))
	reads(t, db, "9007199254740992", float64(1<<53))
	reads(t, db, "NULL", (*int)(nil))
	reads(t, db, "[]", []int{})
	reads(t, db, "'a'::ENUM('a')", "a")
	reads(t, db, "5", big.NewInt(5))
	reads(t, db, "'00000000-0000-0000-0000-000000000001'", uuid.UUID{15: 1})
	reads(t, db, "{note: NULL, rank: NULL}", struct{ *Extra }{})

	refuses[int8](t, db, driver.ErrData, "128", "-129", "1.5", "1.5::DOUBLE", "'nan'::DOUBLE", "NULL", "NULL::INT")
	refuses[uint64](t, db, driver.ErrData, "-1", "18446744073709551616", "18446744073709551616::DOUBLE")
	refuses[int64](t, db, driver.ErrData, "9223372036854775808::UBIGINT", "9223372036854775808::DOUBLE")
	refuses[float32](t, db, driver.ErrData, "0.1::DOUBLE", "1e300", "16777217", "0.123456789")
	refuses[float64](t, db, driver.ErrData, "9007199254740993", "9223372036854775807", "0.12345678901234567891")
	refuses[[]int](t, db, driver.ErrData, "[1, NULL]")
	refuses[[2]int](t, db, driver.ErrData, "[1]", "[1, 2, 3]")
	refuses[[2]byte](t, db, driver.ErrData, "'abc'::BLOB")
	refuses[time.Duration](t, db, driver.ErrData, "INTERVAL 1 MONTH", "INTERVAL 200000 DAY")
	refuses[struct{ *Extra }](t, db, driver.ErrData, "{note: 'a', rank: NULL}")
	refuses[struct{ *point }](t, db, driver.ErrData, "{x: NULL, y: 1}")
	refuses[int](t, db, driver.ErrInvalid, "'1'", "true", "[1]", "DATE '2020-01-01'")
	refuses[string](t, db, driver.ErrInvalid, "1", "1::VARIANT")
	refuses[point](t, db, driver.ErrInvalid, "{x: 1}")

	_, err := driver.QueryStructs[point](t.Context(), db, "SELECT 1 AS x WHERE false")
	require.ErrorContains(t, err, `field point.Y: there is no column "Y"`)
	_, err = driver.QueryStructs[one[uint8]](t.Context(), db, "SELECT range // 100 AS v FROM range(30000)")
	require.ErrorContains(t, err, "row 25600, ")
}
