package parquetio_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
	"github.com/ursusbridge/ursusbridge/parquetio"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/codec"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
)

// benchTable reads the Parquet file that URSUSBRIDGE_BENCH_FILE names, or else the flights of the corpus.
func benchTable(b *testing.B, layout parquetio.Layout) (*arrow.Schema, []arrow.RecordBatch) {
	path := os.Getenv("URSUSBRIDGE_BENCH_FILE")
	if path == "" {
		path = testenv.Corpus(b, "flights/flights-3m.parquet")
	}
	data := testenv.Must(os.ReadFile(path))
	f := testenv.Must(parquetio.Open(bytes.NewReader(data), int64(len(data)), parquetio.OpenOptions{}))
	reader := testenv.Must(f.Read(b.Context(), parquetio.ReadOptions{Strings: layout}))
	return f.Schema(), testenv.Must(arrowtest.Drain(reader))
}

func benchWrite(b *testing.B, opts parquetio.WriterOptions, schema *arrow.Schema, recs []arrow.RecordBatch) {
	b.ReportAllocs()
	var size int64
	for b.Loop() {
		w := testenv.Must(parquetio.NewWriter(io.Discard, schema, opts))
		for _, rec := range recs {
			testenv.Must(0, w.Write(rec))
		}
		testenv.Must(0, w.Close())
		size = w.Size()
	}
	b.ReportMetric(float64(size), "file-bytes")
}

func BenchmarkWriteTable(b *testing.B) {
	for i, layout := range []parquetio.Layout{parquetio.Offsets, parquetio.Views, parquetio.Native} {
		b.Run([]string{"offsets", "views", "native"}[i], func(b *testing.B) {
			schema, recs := benchTable(b, layout)
			for _, name := range []string{"none", "snappy", "zstd"} {
				b.Run(name, func(b *testing.B) { benchWrite(b, parquetio.WriterOptions{Compression: name}, schema, recs) })
			}
		})
	}
}

// BenchmarkCodecAlone is the limit on an export's speed: it only compresses the writer's pages, on all cores.
func BenchmarkCodecAlone(b *testing.B) {
	schema, recs := benchTable(b, parquetio.Native)
	for _, name := range []string{"snappy", "zstd"} {
		b.Run(name, func(b *testing.B) {
			pages := pageBodies(writeAll(b, parquetio.WriterOptions{Compression: name}, schema, recs...))
			compressor, scratch := testenv.Must(codec.New(name, 0)), make([]codec.Scratch, runtime.GOMAXPROCS(0))
			for b.Loop() {
				var next atomic.Int64
				var workers sync.WaitGroup
				for k := range scratch {
					workers.Go(func() {
						for i := next.Add(1); i <= int64(len(pages)); i = next.Add(1) {
							if _, _, err := compressor.CompressPage(&scratch[k], pages[i-1]); err != nil {
								b.Error(err)
							}
						}
					})
				}
				workers.Wait()
			}
		})
	}
}

// pageBodies returns the pages of a file, uncompressed.
func pageBodies(data []byte) (bodies []codec.Page) {
	r := testenv.Must(file.NewParquetReader(bytes.NewReader(data)))
	for group := range r.NumRowGroups() {
		for leaf := range r.MetaData().Schema.NumColumns() {
			for pages := testenv.Must(r.RowGroup(group).GetColumnPageReader(leaf)); pages.Next(); {
				body := codec.Page{Values: slices.Clone(pages.Page().Data())}
				if pages.Page().Encoding().String() == "PLAIN" {
					body.Type = format.Type(r.MetaData().Schema.Column(leaf).PhysicalType())
					body.Count = min(int(pages.Page().NumValues()), len(body.Values)/8) // with nulls, an upper bound
				}
				bodies = append(bodies, body)
			}
		}
	}
	return bodies
}

// BenchmarkWriteShapes writes two million values, in tables and batches of each shape.
func BenchmarkWriteShapes(b *testing.B) {
	for _, shape := range []struct{ columns, rows int }{{2, 100_000}, {2, 10}, {5000, 400}, {5000, 1}} {
		b.Run(fmt.Sprintf("%d columns by %d rows", shape.columns, shape.rows), func(b *testing.B) {
			source, recs := noisyRecord(2_000_000/shape.columns), []arrow.RecordBatch{}
			fields, columns := make([]arrow.Field, shape.columns), make([]arrow.Array, shape.columns)
			for i := range fields {
				fields[i] = arrow.Field{Name: fmt.Sprint(i), Type: source.Column(i % 2).DataType()}
			}
			schema := arrow.NewSchema(fields, nil)
			for lo := int64(0); lo < source.NumRows(); lo += int64(shape.rows) {
				part := source.NewSlice(lo, lo+int64(shape.rows))
				for i := range columns {
					columns[i] = part.Column(i % 2)
				}
				recs = append(recs, arrowbuf.Seal(array.NewRecordBatch(schema, columns, part.NumRows())))
			}
			benchWrite(b, defaults, schema, recs)
		})
	}
}

func BenchmarkWriteSmallFile(b *testing.B) {
	rec := noisyRecord(100)
	benchWrite(b, defaults, rec.Schema(), []arrow.RecordBatch{rec})
}

func BenchmarkWriteNested(b *testing.B) {
	g := rand.New(rand.NewPCG(1, 2))
	item := func() string { return []string{"null", `{"k": "a"}`, `{"k": "bb", "v": 1}`, `{"v": 2}`}[g.IntN(4)] }
	rows := []byte("[null")
	for range 1 << 15 {
		rows = append(rows, []string{",null", ",[]", ",[" + item() + "]", ",[" + item() + "," + item() + "]"}[g.IntN(4)]...)
	}
	rec := recordOf(fromJSON(arrow.ListOf(arrow.StructOf(
		arrow.Field{Name: "k", Type: textType, Nullable: true}, arrow.Field{Name: "v", Type: int64Type, Nullable: true})),
		string(rows)+"]"))
	benchWrite(b, defaults, rec.Schema(), slices.Repeat([]arrow.RecordBatch{arrowbuf.Seal(rec)}, 32))
}
