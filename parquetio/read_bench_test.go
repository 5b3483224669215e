package parquetio

import (
	"os"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

// BenchmarkRead is for profiles. It reads URSUSBRIDGE_BENCH_FILE, or else the flights of the corpus.
func BenchmarkRead(b *testing.B) {
	path := os.Getenv("URSUSBRIDGE_BENCH_FILE")
	if path == "" {
		path = testenv.Corpus(b, "flights/flights-3m.parquet")
	}
	file := testenv.Must(os.Open(path))
	defer file.Close()
	f := testenv.Must(Open(file, testenv.Must(file.Stat()).Size(), OpenOptions{}))
	for name, opts := range map[string]ReadOptions{
		"offsets":  {},
		"views":    {Strings: Views},
		"native":   {Strings: Native, BatchRows: 8192},
		"filtered": {Strings: Native, BatchRows: 8192, Filter: &RowFilter{Keep: everyThird}},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				r := testenv.Must(f.Read(b.Context(), opts))
				for r.Next() {
				}
				testenv.Must(0, r.Err())
			}
		})
	}
}
