package structs_test

import (
	"context"
	"database/sql"
	"errors"
	"math/rand"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/driver"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

// randomize fills a value. Slices, maps and pointers are nil, empty or short.
func randomize(r *rand.Rand, v reflect.Value) {
	switch target := v.Addr().Interface().(type) {
	case *time.Time:
		*target = time.Unix(0, int64(r.Uint64())).UTC()
		return
	case *sql.NullInt32:
		if r.Intn(2) == 0 {
			*target = sql.NullInt32{Int32: r.Int31(), Valid: true}
		}
		return
	}
	length := r.Intn(4) - 1
	switch kind := v.Kind(); {
	case v.CanInt():
		v.SetInt(int64(r.Uint64()))
	case v.CanUint():
		v.SetUint(r.Uint64())
	case v.CanFloat():
		v.SetFloat(r.NormFloat64())
	case kind == reflect.Bool:
		v.SetBool(r.Intn(2) == 0)
	case kind == reflect.String:
		v.SetString(strings.Repeat(string(rune(r.Intn(0x800))), r.Intn(20)))
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			randomize(r, field)
		}
	case kind == reflect.Array:
		randomizeElements(r, v)
	case length < 0:
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		randomize(r, v.Elem())
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), length, length))
		randomizeElements(r, v)
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for range length {
			key, elem := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
			randomize(r, key)
			randomize(r, elem)
			v.SetMapIndex(key, elem)
		}
	}
}

func randomizeElements(r *rand.Rand, v reflect.Value) {
	for i := range v.Len() {
		randomize(r, v.Index(i))
	}
}

func TestRandomRowsComeBackTheSame(t *testing.T) {
	type inner struct {
		Flags [3]*bool
		When  *time.Time
		Blob  []byte
		Spans map[uuid.UUID]time.Duration
	}
	type row struct {
		*Extra
		N     uint16
		Maybe sql.NullInt32
		Inner *inner
		List  []*inner
		Pair  *[2][]label
		Index map[level]map[string]*point
	}
	rows := make([]row, 20_000) // more than one record
	randomizeElements(rand.New(rand.NewSource(1)), reflect.ValueOf(rows))
	same := func(got []row, err error) {
		t.Helper()
		require.NoError(t, err)
		require.Len(t, got, len(rows))
		for i := range rows {
			if !reflect.DeepEqual(rows[i], got[i]) {
				require.Equal(t, rows[i], got[i], "row %d", i)
			}
		}
	}

	path := filepath.Join(t.TempDir(), "f.parquet")
	_, err := bridge.ExportSeq(t.Context(), slices.Values(rows), path, bridge.Options{})
	require.NoError(t, err)
	same(bridge.ReadStructs[row](t.Context(), path))
	testenv.Python(t, "-c", `
import sys, pyarrow.parquet as pq
pq.write_table(pq.read_table(sys.argv[1]), sys.argv[1], row_group_size=7001)`, path)
	same(bridge.ReadStructs[row](t.Context(), path))

	db := open(t)
	require.NoError(t, driver.RegisterStructs(t.Context(), db, "t", rows))
	same(driver.QueryStructs[row](t.Context(), db, "FROM t"))
}

func TestAnIteratorMayReuseItsRow(t *testing.T) {
	type row struct {
		List []int
		Ptr  *int
		Map  map[int]int
		Blob []byte
	}
	const n = 40_000
	reused := &row{List: []int{0}, Ptr: new(0), Map: map[int]int{}, Blob: []byte{0}}
	path := filepath.Join(t.TempDir(), "f.parquet")
	_, err := bridge.ExportSeq(t.Context(), func(yield func(*row) bool) {
		for i := 0; i < n && yield(reused); i++ {
			reused.List[0]++
			*reused.Ptr++
			reused.Map[0]++
			reused.Blob[0]++
		}
	}, path, bridge.Options{})
	require.NoError(t, err)
	rows := testenv.Must(bridge.ReadStructs[row](t.Context(), path))
	require.Len(t, rows, n)
	for i, got := range rows {
		require.True(t, got.List[0] == i && *got.Ptr == i && got.Map[0] == i && got.Blob[0] == byte(i), i)
	}
}

// An export uses a record's memory again, so no kind of destination may still be reading it.
func TestManyRecordsReachEachKindOfDestination(t *testing.T) {
	type row struct {
		N, Part int
		Text    string
	}
	rows := make([]row, 300_000)
	for i := range rows {
		rows[i] = row{N: i, Part: i % 3, Text: "the number " + strconv.Itoa(i)}
	}
	db := open(t)
	for name, opts := range map[string]bridge.Options{
		"f.parquet":        {},
		"verified.parquet": {Verify: true},
		"spark.parquet":    {Compat: bridge.CompatSpark},
		"f.csv":            {},
		"f.arrow":          {},
		"dataset":          {PartitionBy: []string{"Part"}},
		"table":            {Format: "delta"},
	} {
		dest := filepath.Join(t.TempDir(), name)
		testenv.Must(bridge.ExportStructs(t.Context(), rows, dest, opts))
		got := testenv.Must(driver.QueryStructs[row](t.Context(), db, "FROM '"+dest+"' ORDER BY n"))
		require.True(t, slices.Equal(rows, got), name)
	}
}

func TestAnIteratorThatEndsBadlyLeavesTheOldFile(t *testing.T) {
	failure := errors.New("the source failed")
	unblock := make(chan struct{})
	defer close(unblock)
	type yielder = func(point, error) bool
	for name, test := range map[string]struct {
		end  func(yield yielder, cancel func())
		want error
	}{
		"error":   {func(yield yielder, _ func()) { yield(point{}, failure) }, failure},
		"panic":   {func(yielder, func()) { panic("no") }, bridge.ErrInternal},
		"exit":    {func(yielder, func()) { runtime.Goexit() }, bridge.ErrIO},
		"stopped": {func(_ yielder, cancel func()) { cancel() }, context.Canceled},
		"blocked": {func(_ yielder, cancel func()) {
			cancel()
			<-unblock
		}, context.Canceled},
	} {
		path := filepath.Join(t.TempDir(), "f.parquet")
		old := []point{{1, 2}}
		testenv.Must(bridge.ExportStructs(t.Context(), old, path, bridge.Options{}))
		ctx, cancel := context.WithCancel(t.Context())
		_, err := bridge.ExportSeq2(ctx, func(yield yielder) {
			for range 50_000 {
				yield(point{}, nil)
			}
			test.end(yield, cancel)
		}, path, bridge.Options{Mode: bridge.Overwrite})
		cancel()
		require.ErrorIs(t, err, test.want, name)
		require.Equal(t, old, testenv.Must(bridge.ReadStructs[point](t.Context(), path)), name)
	}
}

func TestNoRowsStillHaveTheirColumns(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f.parquet")
	testenv.Must(bridge.ExportStructs(t.Context(), []everything(nil), path, bridge.Options{}))
	require.Empty(t, testenv.Must(bridge.ReadStructs[everything](t.Context(), path)))
	_, err := bridge.ReadStructs[point](t.Context(), path)
	require.ErrorIs(t, err, bridge.ErrInvalid)
}

func TestStructsGoIntoADeltaTable(t *testing.T) {
	type row struct {
		ID int
		At time.Time `ursus:",us"`
	}
	dest := filepath.Join(t.TempDir(), "t")
	rows := []row{{1, time.UnixMicro(5).UTC()}}
	for range 2 {
		testenv.Must(bridge.ExportStructs(t.Context(), rows, dest, bridge.Options{Format: "delta", Mode: bridge.Append}))
	}
	got, err := driver.QueryStructs[row](t.Context(), open(t), "FROM '"+dest+"'")
	require.NoError(t, err)
	require.Equal(t, slices.Repeat(rows, 2), got)
}

func recordOf[T any](rows ...T) arrow.RecordBatch {
	stream := testenv.Must(bridge.FromStructs(rows))
	defer stream.Release()
	stream.Next()
	return stream.RecordBatch()
}

func TestRegisteredRecordsAreReadRowByRow(t *testing.T) {
	db := open(t)
	require.NoError(t, db.RegisterRecords("t", recordOf(point{1, 2}), recordOf(point{3, 4}, point{5, 6})))
	records := testenv.Must(db.Query(t.Context(), "FROM t"))
	defer records.Release()
	var got []point
	for row, err := range bridge.Structs[point](t.Context(), records) {
		require.NoError(t, err)
		got = append(got, row)
		if len(got) == 2 {
			break
		}
	}
	require.Equal(t, []point{{1, 2}, {3, 4}}, got)

	require.ErrorIs(t, db.RegisterRecords("t"), driver.ErrInvalid)
	require.ErrorIs(t, db.RegisterRecords("t", recordOf(point{}), recordOf(audit{})), driver.ErrInvalid)
}
