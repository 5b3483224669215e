package encode

import (
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/spell"
)

// jsonRows spells each row as an object on a line of its own.
type jsonRows struct {
	keys [][]byte // the text before each column's value
}

func newJSONRows(fields []column.Field) (jsonRows, error) {
	var rows jsonRows
	seen := map[string]bool{}
	before := byte('{')
	for _, f := range fields {
		if seen[f.Name] { // a JSON parser would drop one of them
			return rows, errs.New(errs.Invalid,
				"two columns are named %q, and JSON needs distinct keys: rename one with AS", f.Name)
		}
		seen[f.Name] = true
		key := spell.AppendJSONString([]byte{before}, []byte(f.Name))
		rows.keys = append(rows.keys, append(key, ':'))
		before = ','
	}
	return rows, nil
}

func (jsonRows) isLeadingNulls(*column.Batch) bool { return false }

func (jsonRows) canStart(*column.Batch) bool { return true }

func (jsonRows) start(bool) []byte { return nil }

func (j jsonRows) speller(b *column.Batch) func(dst []byte, row int) []byte {
	return func(dst []byte, row int) []byte {
		for i, v := range b.Cols {
			dst = append(dst, j.keys[i]...)
			dst = spell.AppendJSON(dst, v, row)
		}
		return append(dst, "}\n"...)
	}
}
