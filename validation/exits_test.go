package validation

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/driver"
	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

var seamMessage = regexp.MustCompile(`column "[^"]*", row \d+: .*`)

// refusal returns the part of an error that the seams wrote, without the SQLSTATE that the driver adds.
func refusal(err error) string {
	return strings.TrimSuffix(seamMessage.FindString(fmt.Sprint(err)), " (22000)")
}

// What is fetched equals what is exported, to our reader and to pyarrow, and both exits refuse the same values.
func TestBothExitsAgree(t *testing.T) {
	dir := t.TempDir()
	seeds := uint64(600)
	if testing.Short() {
		seeds = 60
	}
	refused := 0
	for seed := range seeds {
		g := arrowtest.New(seed)
		g.Exotic = seed%2 == 0
		g.Annotated = seed%5 < 2
		g.BadRate = arrowtest.Pick(g, 0, 0, 0.05)
		schema := g.Schema()
		var input []arrow.RecordBatch
		for range g.IntN(4) {
			rec := g.Record(schema, g.IntN(60))
			input = append(input, rec.NewSlice(min(g.Int64N(10), rec.NumRows()), rec.NumRows()))
		}
		s := connect(t, map[string]string{
			"ursus.threads":    fmt.Sprint(1 + seed%3),
			"ursus.batch_rows": arrowtest.Pick(g, "7", "8192"),
		})
		err := s.db.RegisterStream("t", schema, func(context.Context, driver.Request) (array.RecordReader, error) {
			return array.NewRecordReader(schema, input)
		})
		if err != nil {
			t.Fatal(err)
		}
		what := fmt.Sprint("seed ", seed)
		path := filepath.Join(dir, fmt.Sprint(seed))
		from := arrowtest.Pick(g, "FROM t", "FROM t WHERE random() < 2", "FROM t ORDER BY random() > 2")
		fetched, recs, fetchErr := s.fetch(from)
		_, _, copyErr := s.fetch(fmt.Sprintf("COPY (%s) TO '%s.parquet' (ROW_GROUP_SIZE 40)", from, path))
		stream := testenv.Must(array.NewRecordReader(schema, input))
		_, bridgeErr := bridge.Export(t.Context(), stream, path+"-direct.parquet", bridge.Options{})
		if fetchErr != nil || copyErr != nil || bridgeErr != nil {
			want := refusal(fetchErr)
			if want == "" || refusal(copyErr) != want || refusal(bridgeErr) != want {
				t.Fatalf("%s:\nfetch:  %v\nCOPY:   %v\nbridge: %v", what, fetchErr, copyErr, bridgeErr)
			}
			if left := testenv.Must(filepath.Glob(path + "[.\\-]*")); len(left) > 0 {
				t.Fatalf("%s: a refused export left %v", what, left)
			}
			refused++
			continue
		}
		want := arrowtest.Rows(input...)
		arrowtest.SameRows(t, what+" fetched", arrowtest.Rows(recs...), want)
		for _, file := range []string{path + ".parquet", path + "-direct.parquet"} {
			read, back, err := s.fetch("FROM '" + file + "'")
			if err != nil || typeNames(read) != typeNames(fetched) {
				t.Fatalf("%s: %s reads as %v (%v), want %v", what, filepath.Base(file), read, err, fetched)
			}
			arrowtest.SameRows(t, what+" "+filepath.Base(file), arrowtest.Rows(back...), want)
		}
		writeStream(t, path+".arrows", fetched, recs)
	}
	if refused < int(seeds)/20 {
		t.Errorf("only %d inputs were refused", refused)
	}
	got := strings.TrimSpace(string(testenv.Python(t, "testdata/same_in_pyarrow.py", dir)))
	if want := fmt.Sprint(int(seeds) - refused); got != want {
		t.Errorf("pyarrow compared %s files of %s", got, want)
	}
}

func writeStream(t *testing.T, path string, schema *arrow.Schema, recs []arrow.RecordBatch) {
	f := testenv.Must(os.Create(path))
	defer f.Close()
	w := ipc.NewWriter(f, ipc.WithSchema(schema))
	for _, rec := range recs {
		if err := w.Write(rec); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
}

// A HUGEINT of 39 digits is a fine value inside a query, so only the exits can refuse it.
func TestBothExitsRefuseAComputedValue(t *testing.T) {
	s := connect(t, nil)
	path := filepath.Join(t.TempDir(), "out.parquet")
	const big = "CASE WHEN i = 70000 THEN 100000000000000000000000000000000000000 ELSE i END"
	for value, name := range map[string]string{big: "x", "[" + big + "]": "x", "{'a': [{'b': " + big + "}]}": "x.a.b"} {
		query := "SELECT " + value + " AS x FROM range(100000) t(i)"
		_, _, fetchErr := s.fetch(query)
		_, _, copyErr := s.fetch("COPY (" + query + ") TO '" + path + "'")
		want := `column "` + name + `", row 70000: 100000000000000000000000000000000000000 does not fit DECIMAL(38,0)`
		_, statErr := os.Stat(path)
		got := refusal(fetchErr)
		if !strings.HasPrefix(got, want) || refusal(copyErr) != got || statErr == nil {
			t.Errorf("fetch: %v\nCOPY: %v\nfile: %v", fetchErr, copyErr, statErr)
		}
	}
}

func TestTheMainJob(t *testing.T) {
	s := connect(t, nil)
	out := filepath.Join(t.TempDir(), "out.parquet")
	query := "SELECT origin, count(*) n, sum(delay) s FROM '" + testenv.Corpus(t, "flights/flights-3m.parquet") +
		"' WHERE delay > 15 GROUP BY origin ORDER BY n DESC"
	if _, _, err := s.fetch("COPY (" + query + ") TO '" + out + "'"); err != nil {
		t.Fatal(err)
	}
	const firstTwoRows = "import sys, pyarrow.parquet as p\n" +
		"for r in p.read_table(sys.argv[1]).to_pylist()[:2]: print(*r.values())"
	got := testenv.Python(t, "-c", firstTwoRows, out)
	if want := "ORD 41079 2298634\nDFW 34012 1717405\n"; string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
