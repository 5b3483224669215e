package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

const rounds = 9

func printRow(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func printHead(title string, cells ...string) {
	fmt.Printf("### %s\n\n", title)
	printRow(cells...)
	fmt.Println(strings.Repeat("|---", len(cells)) + "|")
}

func mb(n int64) string { return fmt.Sprintf("%.2f", float64(n)/1e6) }

func compareLayouts() {
	runtime.GOMAXPROCS(1)
	all := corpora()
	printHead("Size, in MB", "Corpus", "Mean length", "Offsets", "4(n+1) + S", "Views", "16n + S − S_short", "Dictionary", "Decided by the view")
	for _, c := range all {
		printSizes(c)
	}
	fmt.Println()
	printHead("Kernels on a column in memory, in ms", "Corpus", "Work", "Offsets", "Views", "Offsets ÷ views")
	for _, c := range all {
		printKernels(c)
	}
	fmt.Println()
	printHead("From a Parquet file, in ms", "Corpus", "Work", "Offsets", "Views", "Automatic", "Views save", "Automatic ÷ best")
	for _, c := range all {
		printScans(c)
	}
	fmt.Println()
	printHead("Characters pinned after a filter, in MB", "Corpus", "Selectivity", "Live", "Not compacted", "Compacted")
	for _, c := range all[:3] {
		for _, share := range []float64{0.5, 0.1, 0.01} {
			kept := c.values.ToViews().Take(sample(corpusRows, share))
			live, before := kept.StringBytes()
			_, after := kept.Compact().StringBytes()
			printRow(c.name, fmt.Sprint(share), mb(live), mb(before), mb(after))
		}
	}
}

func sample(n int, share float64) (rows []int32) {
	rng := rand.New(rand.NewPCG(3, 4))
	for i := range int32(n) {
		if rng.Float64() < share {
			rows = append(rows, i)
		}
	}
	return rows
}

func printSizes(c corpus) {
	v, built := c.values, column.NewBuilder(c.values.Type, corpusRows)
	var total, short, decided int64
	for i := range v.Len {
		built.AppendFrom(v, i)
		n := int64(len(v.Bytes(i)))
		if total += n; n <= column.InlineBytes {
			short += n
		}
	}
	views := built.Finish()
	for i, w := range views.Views()[1:] {
		before := &views.Views()[i]
		decided += int64(column.Bit(w.Prefix() != before.Prefix() || max(w.Len(), before.Len()) <= column.InlineBytes))
	}
	used, _ := views.StringBytes()
	n := int64(v.Len)
	printRow(c.name, fmt.Sprintf("%.1f", float64(total)/float64(n)), mb(int64(len(v.Data)+len(v.Chars))), mb(4*(n+1)+total),
		mb(int64(len(views.Data))+used), mb(16*n+total-short), mb(v.ToDict().Size()), fmt.Sprintf("%.1f%%", 100*float64(decided)/float64(n-1)))
}

// mover gathers rows while staying in one layout.
type mover func(v *column.Vector, rows []int32) *column.Vector

// copyOffsets is what an engine with offsets alone must do: copy the characters of the rows that it keeps.
func copyOffsets(v *column.Vector, rows []int32) *column.Vector {
	out, _ := column.NewDict(v.Type, rows, v, nil).ToOffsets()
	return out
}

func eachBatch(v *column.Vector, f func(*column.Vector) int) (total int) {
	for lo := 0; lo < v.Len; lo += column.BatchRows {
		total += f(v.Slice(lo, min(lo+column.BatchRows, v.Len)))
	}
	return total
}

// The layouts that are compared: offsets, views, and whichever the scan chooses.
var (
	movers  = []mover{copyOffsets, (*column.Vector).Take, (*column.Vector).Take}
	layouts = []parquetio.Layout{parquetio.Offsets, parquetio.Views, parquetio.Native}
)

// work is a job that gives the same number in each layout.
type work struct {
	name string
	run  func(layout int) int
}

func (w work) time(layouts int) []time.Duration {
	var runs []func()
	for i := range layouts {
		if got, want := w.run(i), w.run(0); got != want {
			log.Fatalf("%s: layout %d gives %d, and offsets give %d", w.name, i, got, want)
		}
		runs = append(runs, func() { w.run(i) })
	}
	return medians(rounds, runs...)
}

func ms(d time.Duration) string { return fmt.Sprintf("%.1f", d.Seconds()*1e3) }

func ratio(a, b time.Duration) string { return fmt.Sprintf("%.2f", a.Seconds()/b.Seconds()) }

func order(v *column.Vector) []int32 {
	return must(kernel.Sort([]kernel.SortKey{{Values: v}}, v.Len, 1, func() {}))
}

func sorted(v *column.Vector, move mover) int {
	rows := order(v)
	return len(move(v, rows).Bytes(0)) + int(rows[0])
}

// tests returns the rows below the corpus's median, and those that hold its needle.
func (c corpus) tests() (below, like func(*column.Vector) []int32) {
	median, pattern := c.values.Take(order(c.values)[corpusRows/2:][:1]), kernel.Infix(c.needle)
	return func(v *column.Vector) []int32 {
			return kernel.Compare(kernel.Lt, v, median.Repeat(0, v.Len)).TrueRows()
		},
		func(v *column.Vector) []int32 { return pattern.Match(v).TrueRows() }
}

func printKernels(c corpus) {
	inputs, half := []*column.Vector{c.values, c.values.ToViews()}, sample(column.BatchRows, 0.5)
	below, like := c.tests()
	count := func(test func(*column.Vector) []int32) func(int) int {
		return func(i int) int { return eachBatch(inputs[i], func(v *column.Vector) int { return len(test(v)) }) }
	}
	for _, w := range []work{
		{"filter: keep half", func(i int) int {
			return eachBatch(inputs[i], func(v *column.Vector) int { return movers[i](v, half).Len })
		}},
		{"compare with the median", count(below)},
		{"LIKE '%" + c.needle + "%'", count(like)},
		{"sort", func(i int) int { return sorted(inputs[i], movers[i]) }},
	} {
		t := w.time(2)
		printRow(c.name, w.name, ms(t[0]), ms(t[1]), ratio(t[0], t[1]))
	}
}

func printScans(c corpus) {
	file := toParquet(c.values)
	below, like := c.tests()
	filter := func(test func(*column.Vector) []int32) func(int) int {
		return func(i int) (kept int) {
			scan(file, layouts[i], func(v *column.Vector) { kept += movers[i](v, test(v)).Len })
			return kept
		}
	}
	for _, w := range []work{
		{"scan, then filter", filter(below)},
		{"scan, then LIKE", filter(like)},
		{"scan, then sort", func(i int) int {
			var parts []*column.Vector
			scan(file, layouts[i], func(v *column.Vector) { parts = append(parts, v) })
			whole := column.Concat(c.values.Type, parts)
			if layouts[i] == parquetio.Offsets {
				whole, _ = whole.ToOffsets()
			}
			return sorted(whole, movers[i])
		}},
	} {
		t := w.time(3)
		saved := fmt.Sprintf("%.0f%%", 100-100*t[1].Seconds()/t[0].Seconds())
		printRow(c.name, w.name, ms(t[0]), ms(t[1]), ms(t[2]), saved, ratio(t[2], slices.Min(t[:2])))
	}
}

func toParquet(v *column.Vector) *parquetio.File {
	var buf bytes.Buffer
	exporter := column.NewExporter([]column.Field{{Name: "s", Type: v.Type}}, column.UTF8)
	w := must(parquetio.NewWriter(&buf, exporter.Schema(), parquetio.WriterOptions{}))
	check(w.Write(must(exporter.Records(&column.Batch{Cols: []*column.Vector{v}, Len: v.Len}))[0]))
	check(w.Close())
	return must(parquetio.Open(bytes.NewReader(buf.Bytes()), int64(buf.Len()), parquetio.OpenOptions{}))
}

func scan(file *parquetio.File, layout parquetio.Layout, visit func(*column.Vector)) {
	r := must(file.Read(context.Background(), parquetio.ReadOptions{Strings: layout, BatchRows: column.BatchRows, Threads: 1}))
	var im column.Importer
	for fields := must(column.FromArrow(file.Schema())); r.Next(); {
		visit(must(im.Batch(r.RecordBatch(), fields)).Cols[0])
	}
	check(r.Err())
}
