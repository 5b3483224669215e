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
	"github.com/ursusbridge/ursusbridge/internal/kernel"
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
	printHead("Time, in ms", "Corpus", "Work", "Offsets", "Views", "Automatic", "Offsets ÷ views", "Automatic ÷ best")
	for _, c := range all {
		printTimes(c)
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

func printTimes(c corpus) {
	file, half, like := toParquet(c.values), sample(column.BatchRows, 0.5), kernel.Infix(c.needle)
	// Automatic is the layout that a scan chooses, moved as the engine moves it.
	var chosen []*column.Vector
	scan(file, parquetio.Native, func(v *column.Vector) { chosen = append(chosen, v) })
	inputs := []*column.Vector{c.values, c.values.ToViews(), column.Concat(c.values.Type, chosen)}
	movers := []mover{copyOffsets, (*column.Vector).Take, (*column.Vector).Take}
	layouts := []parquetio.Layout{parquetio.Offsets, parquetio.Views, parquetio.Native}
	median := c.values.Take(must(kernel.Sort([]kernel.SortKey{{Values: c.values}}, corpusRows, 1, func() {}))[corpusRows/2:][:1])

	for _, work := range []struct {
		name string
		run  func(layout int) int
	}{
		{"filter: keep half", func(i int) int {
			return eachBatch(inputs[i], func(v *column.Vector) int { return movers[i](v, half).Len })
		}},
		{"compare with the median", func(i int) int {
			return eachBatch(inputs[i], func(v *column.Vector) int {
				return len(kernel.Compare(kernel.Lt, v, median.Repeat(0, v.Len)).TrueRows())
			})
		}},
		{"LIKE '%" + c.needle + "%'", func(i int) int {
			return eachBatch(inputs[i], func(v *column.Vector) int { return len(like.Match(v).TrueRows()) })
		}},
		{"sort", func(i int) int {
			order := must(kernel.Sort([]kernel.SortKey{{Values: inputs[i]}}, corpusRows, 1, func() {}))
			return len(movers[i](inputs[i], order).Bytes(0)) + int(order[0])
		}},
		{"scan, then filter", func(i int) (kept int) {
			scan(file, layouts[i], func(v *column.Vector) {
				kept += movers[i](v, kernel.Compare(kernel.Lt, v, median.Repeat(0, v.Len)).TrueRows()).Len
			})
			return kept
		}},
	} {
		if a, b, auto := work.run(0), work.run(1), work.run(2); a != b || a != auto {
			log.Fatalf("%s, %s: the layouts give %d, %d and %d", c.name, work.name, a, b, auto)
		}
		t := medians(rounds, func() { work.run(0) }, func() { work.run(1) }, func() { work.run(2) })
		ms := func(d time.Duration) string { return fmt.Sprintf("%.1f", d.Seconds()*1e3) }
		ratio := func(a, b time.Duration) string { return fmt.Sprintf("%.2f", a.Seconds()/b.Seconds()) }
		printRow(c.name, work.name, ms(t[0]), ms(t[1]), ms(t[2]), ratio(t[0], t[1]), ratio(t[2], slices.Min(t[:2])))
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
