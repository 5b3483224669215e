package diff

import (
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
)

// With a key, a pair outside it has these columns in the query's result.
const (
	valueInA = iota
	valueInB
	valuesDiffer
	columnsPerPair
)

// tallier adds the rows of the query's result to a report.
type tallier struct {
	*comparison
	report     *Report
	maxSamples int
	changes    []int64 // for each pair
	batch      *column.Batch
}

func (c *comparison) tally(groups column.Stream, report *Report, maxSamples int) error {
	t := tallier{comparison: c, report: report, maxSamples: maxSamples, changes: make([]int64, len(c.pairs))}
	for {
		b, err := groups.Next()
		if err != nil {
			return err
		}
		if b == nil {
			break
		}
		t.batch = b.Map(b.Len, (*column.Vector).Expand)
		for row := range b.Len {
			t.add(row)
		}
	}
	for i, p := range c.pairs {
		report.Samples.Columns = append(report.Samples.Columns, p.name)
		if t.changes[i] > 0 {
			report.ChangedColumns = append(report.ChangedColumns, ColumnChange{p.name, t.changes[i]})
		}
	}
	return nil
}

func (t *tallier) add(row int) {
	inA := column.At[int64](t.batch.Cols[columnInA], row)
	inB := column.At[int64](t.batch.Cols[columnInB], row)
	same := column.At[int64](t.batch.Cols[columnSame], row)
	r := t.report
	r.RowsInA += inA
	r.RowsInB += inB
	r.Same += same
	if t.keys > 0 && max(inA, inB) > 1 {
		r.RepeatedKeys++
	}
	onlyInA, onlyInB := inA-same, inB-same
	// Where a key has more rows left than one on each side, nothing says which became which.
	if onlyInA == 1 && onlyInB == 1 {
		t.addChange(row)
		return
	}
	r.OnlyInA += onlyInA
	r.OnlyInB += onlyInB
	if onlyInA > 0 && len(r.Samples.OnlyInA) < t.maxSamples {
		r.Samples.OnlyInA = append(r.Samples.OnlyInA, t.values(row, len(t.pairs), valueInA))
	}
	if onlyInB > 0 && len(r.Samples.OnlyInB) < t.maxSamples {
		r.Samples.OnlyInB = append(r.Samples.OnlyInB, t.values(row, len(t.pairs), valueInB))
	}
}

func (t *tallier) addChange(row int) {
	t.report.Changed++
	samples := &t.report.Samples
	sampled := len(samples.Changed) < t.maxSamples
	var changes []ValueChange
	for i := t.keys; i < len(t.pairs); i++ {
		if !t.column(i, valuesDiffer).Bool(row) {
			continue
		}
		t.changes[i]++
		if sampled {
			a, b := textOf(t.column(i, valueInA), row), textOf(t.column(i, valueInB), row)
			changes = append(changes, ValueChange{t.pairs[i].name, a, b})
		}
	}
	if sampled {
		samples.Changed = append(samples.Changed, RowChange{t.values(row, t.keys, valueInA), changes})
	}
}

// column returns one of a pair's columns. A pair that the query groups by has only one.
func (t *tallier) column(pair, which int) *column.Vector {
	if t.keys == 0 || pair < t.keys {
		return t.batch.Cols[columnsCounts+pair]
	}
	return t.batch.Cols[columnsCounts+t.keys+(pair-t.keys)*columnsPerPair+which]
}

// values returns one side's values of the first n pairs.
func (t *tallier) values(row, n, which int) []*string {
	values := make([]*string, n)
	for i := range values {
		values[i] = textOf(t.column(i, which), row)
	}
	return values
}

func textOf(v *column.Vector, row int) *string {
	if v.IsNull(row) {
		return nil
	}
	return new(strings.Clone(function.Text(v.Slice(row, row+1)).Text(0)))
}
