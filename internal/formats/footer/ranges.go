package footer

import (
	"bytes"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// Range is what the footers say of a leaf column. What they leave open is nil.
type Range struct {
	Column string  `json:"column"`
	Min    *string `json:"min"`
	Max    *string `json:"max"`
	Nulls  *int64  `json:"nulls"`
}

// Ranges adds up the statistics of files. The zero value is ready to use.
type Ranges struct {
	// Name, if it is set, gives a leaf its name, or "" to leave it out. A field ID of -1 stands for none.
	Name func(path []string, fieldID int) string

	rows   int64
	leaves []*leafTotal
	byName map[string]*leafTotal
}

type leafTotal struct {
	parquetprivate.Summary
	name string
	rows int64 // of the files that have the leaf
}

// Add takes in one file.
func (r *Ranges) Add(f *parquetio.File) {
	if r.byName == nil {
		r.byName = map[string]*leafTotal{}
	}
	r.rows += f.NumRows()
	inFile := map[string]bool{}
	for _, summary := range parquetprivate.Inspect(f).Summarize() {
		name := strings.Join(summary.Path, ".")
		if r.Name != nil {
			name = r.Name(summary.Path, summary.FieldID)
			if name == "" {
				continue
			}
		}
		// Two leaves of one file may have the same name, and must be kept apart.
		key := name
		for inFile[key] {
			key += "\x00"
		}
		inFile[key] = true
		total := r.byName[key]
		if total == nil {
			total = &leafTotal{Summary: parquetprivate.Summary{Empty: true}, name: name}
			r.byName[key] = total
			r.leaves = append(r.leaves, total)
		}
		total.rows += f.NumRows()
		total.add(summary)
	}
}

func (t *leafTotal) add(s parquetprivate.Summary) {
	nulls := t.Nulls + s.Nulls
	if t.Nulls < 0 || s.Nulls < 0 {
		nulls = -1
	}
	switch {
	case s.Empty:
	case t.Empty:
		t.Summary = s
	case t.Min == nil || s.Min == nil || !arrow.TypeEqual(t.Min.DataType(), s.Min.DataType()):
		t.Min, t.Max = nil, nil
	default:
		if bytes.Compare(s.MinKey, t.MinKey) < 0 {
			t.Min, t.MinKey = s.Min, s.MinKey
		}
		if bytes.Compare(s.MaxKey, t.MaxKey) > 0 {
			t.Max, t.MaxKey = s.Max, s.MaxKey
		}
	}
	t.Nulls = nulls
}

// List returns the leaves in the order of their first appearance. The rows of a file that lacks one count as nulls.
func (r *Ranges) List() []Range {
	list := make([]Range, len(r.leaves))
	for i, leaf := range r.leaves {
		list[i] = Range{Column: leaf.name, Min: boundText(leaf.Min), Max: boundText(leaf.Max)}
		if leaf.Nulls >= 0 {
			list[i].Nulls = new(leaf.Nulls + r.rows - leaf.rows)
		}
	}
	return list
}
