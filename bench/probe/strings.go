package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"runtime"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// rounds is how often each job is timed.
const rounds = 9

// compareLayouts prints the tables that compare offsets with views, measured on one thread.
func compareLayouts() {
	runtime.GOMAXPROCS(1)
	all := corpora()
	printHead("Size, in MB",
		"Corpus", "Mean length", "Offsets", "4(n+1) + S", "Views", "16n + S − S_short", "Dictionary",
		"Decided by the view")
	for _, c := range all {
		printSizes(c)
	}
	fmt.Println()
	printHead("Kernels on a column in memory, in ms", "Corpus", "Work", "Offsets", "Views", "Offsets ÷ views")
	for _, c := range all {
		printKernels(c)
	}
	fmt.Println()
	printHead("From a Parquet file, in ms",
		"Corpus", "Work", "Offsets", "Views", "Automatic", "Views save", "Automatic ÷ best")
	for _, c := range all {
		printScans(c)
	}
	fmt.Println()
	printHead("Characters pinned after a filter, in MB", "Corpus", "Selectivity", "Live", "Not compacted", "Compacted")
	withLongValues := all[:len(all)-1]
	for _, c := range withLongValues {
		for _, share := range []float64{0.5, 0.1, 0.01} {
			kept := c.values.ToViews().Take(sample(corpusRows, share))
			live, before := kept.StringBytes()
			_, after := kept.Compact().StringBytes()
			printRow(c.name, fmt.Sprint(share), mb(live), mb(before), mb(after))
		}
	}
}

// sample returns about that share of n rows, in ascending order.
func sample(n int, share float64) (rows []int32) {
	rng := rand.New(rand.NewPCG(3, 4))
	for i := range int32(n) {
		if rng.Float64() < share {
			rows = append(rows, i)
		}
	}
	return rows
}

// printSizes prints a corpus's size in each layout, beside the size that the layout's formula predicts. It also prints
// the share of neighbouring values that their views alone put in order.
func printSizes(c corpus) {
	v := c.values
	built := column.NewBuilder(v.Type, corpusRows)
	var total, short, decided int64
	for i := range v.Len {
		built.AppendFrom(v, i)
		length := int64(len(v.Bytes(i)))
		total += length
		if length <= column.InlineBytes {
			short += length
		}
	}
	views := built.Finish()
	for i, w := range views.Views()[1:] {
		before := &views.Views()[i]
		bothInline := max(w.Len(), before.Len()) <= column.InlineBytes
		if w.Prefix() != before.Prefix() || bothInline {
			decided++
		}
	}
	longBytes, _ := views.StringBytes()
	n := int64(v.Len)
	printRow(
		c.name,
		fmt.Sprintf("%.1f", float64(total)/float64(n)),
		mb(int64(len(v.Data)+len(v.Chars))),
		mb(4*(n+1)+total),
		mb(int64(len(views.Data))+longBytes),
		mb(16*n+total-short),
		mb(v.ToDict().Size()),
		fmt.Sprintf("%.1f%%", 100*float64(decided)/float64(n-1)),
	)
}

// gather takes rows of a vector, and keeps its layout.
type gather func(v *column.Vector, rows []int32) *column.Vector

// copyOffsets is what an engine with offsets alone must do: copy the characters of the rows that it keeps.
func copyOffsets(v *column.Vector, rows []int32) *column.Vector {
	out, _ := column.NewDict(v.Type, rows, v, nil).ToOffsets()
	return out
}

// eachBatch sums f over the batches of v.
func eachBatch(v *column.Vector, f func(*column.Vector) int) (total int) {
	for lo := 0; lo < v.Len; lo += column.BatchRows {
		total += f(v.Slice(lo, min(lo+column.BatchRows, v.Len)))
	}
	return total
}

// The layouts that are compared: offsets, views, and whichever the scan chooses.
var (
	gathers = []gather{copyOffsets, (*column.Vector).Take, (*column.Vector).Take}
	layouts = []parquetio.Layout{parquetio.Offsets, parquetio.Views, parquetio.Native}
)

// job is some work that is timed in each layout. It returns a checksum, which must be the same in all.
type job struct {
	name string
	run  func(layout int) int
}

// time returns the job's median time in each of the first layouts.
func (j job) time(layouts int) []time.Duration {
	var runs []func()
	for i := range layouts {
		got, want := j.run(i), j.run(0)
		if got != want {
			log.Fatalf("%s: layout %d gives %d, and offsets give %d", j.name, i, got, want)
		}
		runs = append(runs, func() { j.run(i) })
	}
	return medians(rounds, runs...)
}

func sortOrder(v *column.Vector) []int32 {
	return must(kernel.Sort([]kernel.SortKey{{Values: v}}, v.Len, 1, func() {}))
}

// sortAndGather sorts a column, and returns a checksum.
func sortAndGather(v *column.Vector, take gather) int {
	rows := sortOrder(v)
	return len(take(v, rows).Bytes(0)) + int(rows[0])
}

// filters returns two functions that select rows: those below the corpus's median, and those that hold its needle.
func (c corpus) filters() (below, like func(*column.Vector) []int32) {
	medianRow := sortOrder(c.values)[corpusRows/2]
	median := c.values.Take([]int32{medianRow})
	below = func(v *column.Vector) []int32 {
		return kernel.Compare(kernel.Lt, v, median.Repeat(0, v.Len)).TrueRows()
	}
	pattern := kernel.Infix(c.needle)
	like = func(v *column.Vector) []int32 {
		return pattern.Match(v).TrueRows()
	}
	return below, like
}

func printKernels(c corpus) {
	inputs := []*column.Vector{c.values, c.values.ToViews()}
	half := sample(column.BatchRows, 0.5)
	below, like := c.filters()
	count := func(test func(*column.Vector) []int32) func(int) int {
		return func(i int) int {
			return eachBatch(inputs[i], func(v *column.Vector) int { return len(test(v)) })
		}
	}
	for _, j := range []job{
		{"filter: keep half", func(i int) int {
			return eachBatch(inputs[i], func(v *column.Vector) int { return gathers[i](v, half).Len })
		}},
		{"compare with the median", count(below)},
		{"LIKE '%" + c.needle + "%'", count(like)},
		{"sort", func(i int) int { return sortAndGather(inputs[i], gathers[i]) }},
	} {
		times := j.time(len(inputs))
		offsets, views := times[0], times[1]
		printRow(c.name, j.name, ms(offsets), ms(views), ratio(offsets, views))
	}
}

func printScans(c corpus) {
	file := toParquet(c.values)
	below, like := c.filters()
	filter := func(test func(*column.Vector) []int32) func(int) int {
		return func(i int) (kept int) {
			scan(file, layouts[i], func(v *column.Vector) { kept += gathers[i](v, test(v)).Len })
			return kept
		}
	}
	for _, j := range []job{
		{"scan, then filter", filter(below)},
		{"scan, then LIKE", filter(like)},
		{"scan, then sort", func(i int) int {
			var parts []*column.Vector
			scan(file, layouts[i], func(v *column.Vector) { parts = append(parts, v) })
			whole := column.Concat(c.values.Type, parts)
			if layouts[i] == parquetio.Offsets {
				whole, _ = whole.ToOffsets()
			}
			return sortAndGather(whole, gathers[i])
		}},
	} {
		times := j.time(len(layouts))
		offsets, views := times[0], times[1]
		automatic := times[2]
		saved := fmt.Sprintf("%.0f%%", 100-100*views.Seconds()/offsets.Seconds())
		printRow(c.name, j.name, ms(offsets), ms(views), ms(automatic), saved, ratio(automatic, min(offsets, views)))
	}
}

// toParquet writes a column to a file in memory, and opens that.
func toParquet(v *column.Vector) *parquetio.File {
	var buf bytes.Buffer
	exporter := column.NewExporter([]column.Field{{Name: "s", Type: v.Type}}, column.UTF8)
	w := must(parquetio.NewWriter(&buf, exporter.Schema(), parquetio.WriterOptions{}))
	records := must(exporter.Records(&column.Batch{Cols: []*column.Vector{v}, Len: v.Len}))
	check(w.Write(records[0]))
	check(w.Close())
	return must(parquetio.Open(bytes.NewReader(buf.Bytes()), int64(buf.Len()), parquetio.OpenOptions{}))
}

// scan reads a file of one column in a layout, and visits each batch.
func scan(file *parquetio.File, layout parquetio.Layout, visit func(*column.Vector)) {
	opts := parquetio.ReadOptions{Strings: layout, BatchRows: column.BatchRows, Threads: 1}
	r := must(file.Read(context.Background(), opts))
	var im column.Importer
	fields := must(column.FromArrow(file.Schema()))
	for r.Next() {
		visit(must(im.Batch(r.RecordBatch(), fields)).Cols[0])
	}
	check(r.Err())
}
