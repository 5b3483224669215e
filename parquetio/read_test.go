package parquetio

import (
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
	"github.com/ursusbridge/ursusbridge/seams"
)

func openBytes(data []byte) (*File, error) {
	return Open(bytes.NewReader(data), int64(len(data)), OpenOptions{Name: "test.parquet"})
}

func tryRead(t testing.TB, f *File, opts ReadOptions) ([]arrow.RecordBatch, error) {
	t.Helper()
	r, err := f.Read(t.Context(), opts)
	if err != nil {
		return nil, err
	}
	schema := r.Schema()
	recs, err := arrowtest.Drain(r)
	for _, rec := range recs {
		// The seal promises what Validate would find, so the test takes it off.
		if err := seams.Validate(array.NewRecordBatch(rec.Schema(), rec.Columns(), rec.NumRows()), 0); err != nil {
			t.Fatalf("an invalid record was returned: %v", err)
		}
		if !arrowbuf.Sealed(rec) || rec.NumRows() == 0 || opts.BatchRows > 0 && rec.NumRows() > int64(opts.BatchRows) {
			t.Fatalf("a record has %d rows, and sealed is %v", rec.NumRows(), arrowbuf.Sealed(rec))
		}
		if opts.Strings != Native && !rec.Schema().Equal(schema) {
			t.Fatalf("a record has %v, and its reader %v", rec.Schema(), schema)
		}
	}
	return recs, err
}

func readRecords(t testing.TB, f *File, opts ReadOptions) []arrow.RecordBatch {
	t.Helper()
	recs, err := tryRead(t, f, opts)
	if err != nil {
		t.Fatal(err)
	}
	return recs
}

func readRows(t testing.TB, f *File, opts ReadOptions) []string {
	t.Helper()
	return arrowtest.Rows(readRecords(t, f, opts)...)
}

var layouts = regexp.MustCompile(`large_|_view|indices=\w+`)

// spell names a type with its nullability and its structs' fields, but not its layout or the names of list elements.
func spell(f arrow.Field) string {
	s := f.Type.String()
	if nested, ok := f.Type.(arrow.NestedType); ok {
		s = f.Type.Name()
		for _, child := range nested.Fields() {
			if _, isList := f.Type.(arrow.ListLikeType); isList {
				if entries, ok := child.Type.(*arrow.StructType); ok && f.Type.ID() == arrow.MAP {
					s += fmt.Sprintf("<%s, %s>", spell(entries.Field(0)), spell(entries.Field(1)))
					continue
				}
				child.Name = ""
			}
			s += fmt.Sprintf("<%s %s>", child.Name, spell(child))
		}
	}
	if !f.Nullable {
		s += "!"
	}
	return strings.Replace(layouts.ReplaceAllString(s, ""), "string", "utf8", 1)
}

func spellSchema(schema *arrow.Schema) (fields []string) {
	for _, f := range schema.Fields() {
		fields = append(fields, f.Name+" "+spell(f))
	}
	return fields
}

// sameInEveryWay reads a file in each layout, at several batch sizes, and through filters of several densities.
func sameInEveryWay(t *testing.T, f *File, want []string) {
	t.Helper()
	for i, opts := range []ReadOptions{{}, {Strings: Views, BatchRows: 61, Threads: 3},
		{Strings: Native, BatchRows: 333, Threads: 1}} {
		arrowtest.SameRows(t, fmt.Sprintf("%+v", opts), readRows(t, f, opts), want)

		var kept []string
		r, seen := rand.New(rand.NewPCG(uint64(len(want)), uint64(i))), 0
		keep := func(rec arrow.RecordBatch) (rows []int32, _ error) {
			density := []float64{0.5, 0.02, 0, 1, 0.97}[(i+r.IntN(1+min(seen, 4)))%5]
			for row := range int32(rec.NumRows()) {
				if r.Float64() < density {
					rows, kept = append(rows, row), append(kept, want[seen])
				}
				seen++
			}
			return rows, nil
		}
		opts.Threads, opts.Filter = 1, &RowFilter{Keep: keep}
		for c := range f.Schema().NumFields() {
			if c%3 == i {
				opts.Filter.Columns = append(opts.Filter.Columns, c)
			}
		}
		got := readRows(t, f, opts)
		arrowtest.SameRows(t, fmt.Sprintf("filtered, %+v", opts), got, kept)
		if seen != len(want) {
			t.Fatalf("the filter saw %d of %d rows", seen, len(want))
		}
	}
}

// compareDirectory checks each Parquet file below dir against the Arrow file of its name in expected.
func compareDirectory(t *testing.T, dir, expected string) (files int) {
	testenv.Must(0, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		name, ok := strings.CutSuffix(filepath.Base(path), ".parquet")
		if !ok {
			return err
		}
		files++
		t.Run(name, func(t *testing.T) {
			f, err := openBytes(testenv.Must(os.ReadFile(path)))
			if err != nil {
				t.Fatal(err)
			}
			r := testenv.Must(ipc.NewReader(bytes.NewReader(testenv.Must(os.ReadFile(filepath.Join(expected, name+".arrow"))))))
			types, want := spellSchema(r.Schema()), arrowtest.Rows(testenv.Must(arrowtest.Drain(r))...)
			if name == "int96_from_spark" { // pyarrow overflows
				types = []string{"a timestamp[us, tz=UTC]"}
				want = []string{
					"1704141296123456", "1704070800000000", "253402225200000000",
					"1735599600000000", "null", "9089380393200000000",
				}
			}
			arrowtest.SameRows(t, "types", spellSchema(f.Schema()), types)
			if f.NumRows() != int64(len(want)) {
				t.Errorf("NumRows is %d, want %d", f.NumRows(), len(want))
			}
			sameInEveryWay(t, f, want)
		})
		return nil
	}))
	return files
}

func TestReadCorpusAsPyarrowDoes(t *testing.T) {
	corpus, dir := testenv.Corpus(t, "parquet-testing"), t.TempDir()
	testenv.Python(t, "testdata/foreign.py", dir, corpus)
	if n := compareDirectory(t, corpus, dir); n < 50 {
		t.Errorf("the corpus has only %d files", n)
	}
}

// These cover every encoding, codec and page version, and the pitfalls of durations,
// Polars's Int128 and DuckDB's annotations.
func TestReadWhatOthersWrite(t *testing.T) {
	dir := t.TempDir()
	testenv.Python(t, "testdata/foreign.py", dir)
	if n := compareDirectory(t, dir, dir); n < 26 {
		t.Errorf("only %d files were written", n)
	}
	t.Run("field metadata", func(t *testing.T) {
		f := testenv.Must(openBytes(testenv.Must(os.ReadFile(filepath.Join(dir, "extensions.parquet")))))
		got := fmt.Sprint(f.Schema().Field(3).Metadata.ToMap())
		if got != "map[ARROW:extension:name:not.registered unit:km]" {
			t.Errorf("got %s", got)
		}
	})
	t.Run("pruned", func(t *testing.T) {
		for _, name := range []string{"flat_v1", "flat_v2", "polars", "duckdb_v1"} {
			losesNoRow(t, testenv.Must(openBytes(testenv.Must(os.ReadFile(filepath.Join(dir, name+".parquet"))))), 10)
		}
		for _, name := range []string{"sorted_v1", "sorted_v2"} {
			data := testenv.Must(os.ReadFile(filepath.Join(dir, name+".parquet")))
			if losesNoRow(t, testenv.Must(openBytes(data)), 40) < 5000 {
				t.Errorf("few pages of %s were pruned", name)
			}
		}
	})
	t.Run("damaged", func(t *testing.T) {
		for _, path := range testenv.Must(filepath.Glob(filepath.Join(dir, "*.parquet"))) {
			damageAtRandom(t, testenv.Must(os.ReadFile(path)), 12)
		}
	})
}
