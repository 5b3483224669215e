// Command probe takes the benchmark's measurements that Python cannot reach.
//
//	probe pqarrow IN OUT   seconds for pqarrow to write IN's rows from memory, with snappy
//	probe strings          string layouts against each other, as Markdown
//	probe slice ROWS OUT   seconds to export a slice of structs
//	probe seq ROWS OUT     the same for an iterator, which makes the structs as it goes
//	probe appends N OUT    add N rows to a dataset, one export each; the caller measures the process
//
// main.go has the timing and the first command. strings.go has the second, which generates its input with corpora.go
// and prints with markdown.go. structs.go has the next two, for the rows of events.go, and appends.go the last.
package main

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

func main() {
	args := os.Args[1:]
	switch {
	case len(args) == 3 && args[0] == "pqarrow":
		fmt.Println(timePqarrow(args[1], args[2]).Seconds())
	case len(args) == 1 && args[0] == "strings":
		compareLayouts()
	case len(args) == 3 && args[0] == "slice":
		fmt.Println(timeSlice(must(strconv.Atoi(args[1])), args[2]).Seconds())
	case len(args) == 3 && args[0] == "seq":
		fmt.Println(timeSeq(must(strconv.Atoi(args[1])), args[2]).Seconds())
	case len(args) == 3 && args[0] == "appends":
		appendRows(must(strconv.Atoi(args[1])), args[2])
	default:
		log.Fatal("usage: probe pqarrow IN OUT | strings | slice ROWS OUT | seq ROWS OUT | appends N OUT")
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

// medians returns the median time of each function. They take turns, so that a drift in the machine's speed affects
// all alike.
func medians(rounds int, runs ...func()) []time.Duration {
	samples := make([][]time.Duration, len(runs))
	for range rounds {
		for i, run := range runs {
			runtime.GC() // No run should pay for another's garbage, or for the heap's growth.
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
	const (
		rounds       = 3
		bufferBytes  = 1 << 20
		rowGroupRows = 1 << 20
	)
	ctx := context.Background()
	source := must(os.Open(in))
	table := must(pqarrow.ReadTable(ctx, source, nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator))
	props := parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Snappy))
	write := func() {
		f := must(os.Create(out))
		w := bufio.NewWriterSize(f, bufferBytes)
		check(pqarrow.WriteTable(table, w, rowGroupRows, props, pqarrow.DefaultWriterProps()))
		check(w.Flush())
		check(f.Close())
	}
	return medians(rounds, write)[0]
}
