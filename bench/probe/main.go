// Command probe takes the benchmark's measurements that Python cannot reach.
//
//	probe pqarrow IN OUT   seconds for pqarrow to write IN's rows from memory, with snappy
//	probe strings          string layouts against each other, as Markdown
package main

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

func main() {
	switch args := os.Args[1:]; {
	case len(args) == 3 && args[0] == "pqarrow":
		fmt.Println(timePqarrow(args[1], args[2]).Seconds())
	case len(args) == 1 && args[0] == "strings":
		compareLayouts()
	default:
		log.Fatal("usage: probe pqarrow IN OUT | probe strings")
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

// medians times each function in turn, round after round.
func medians(rounds int, runs ...func()) []time.Duration {
	samples := make([][]time.Duration, len(runs))
	for range rounds {
		for i, run := range runs {
			runtime.GC() // so that nobody pays for another's garbage, or for the heap's growth
			start := time.Now()
			run()
			samples[i] = append(samples[i], time.Since(start))
		}
	}
	middle := make([]time.Duration, len(runs))
	for i, s := range samples {
		slices.Sort(s)
		middle[i] = s[rounds/2]
	}
	return middle
}

func timePqarrow(in, out string) time.Duration {
	table := must(pqarrow.ReadTable(context.Background(), must(os.Open(in)), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator))
	props := parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Snappy))
	return medians(3, func() {
		f := must(os.Create(out))
		w := bufio.NewWriterSize(f, 1<<20)
		check(pqarrow.WriteTable(table, w, 1<<20, props, pqarrow.DefaultWriterProps()))
		check(w.Flush())
		check(f.Close())
	})[0]
}
