package column

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/jsondoc"
)

// HasJSON reports whether t is JSON, or holds it at any depth.
func (t *Type) HasJSON() bool {
	return t.IsJSON() || slices.ContainsFunc(t.Fields, func(f Field) bool { return f.Type.HasJSON() })
}

// CheckJSON refuses invalid JSON, at any depth, in rows that are about to be written. The fields are those of the
// batch's first columns. Files are read unchecked, so that such text can be seen and repaired.
func CheckJSON(fields []Field, b *Batch, firstRow int64) error {
	for k, f := range fields {
		if !f.Type.HasJSON() {
			continue
		}
		for row := range b.Len {
			if err := checkJSONRow(b.Cols[k], row); err != nil {
				return errs.New(errs.Data, "column %q, row %d: %v; to keep it as text, cast it to VARCHAR",
					f.Name, firstRow+int64(row), err)
			}
		}
	}
	return nil
}

func checkJSONRow(v *Vector, row int) (err error) {
	if v.Layout == Const {
		v, row = v.Base, 0
	}
	switch {
	case v.IsNull(row):
	case v.Type.IsJSON():
		return jsondoc.Check(v.Text(row))
	case !v.Type.HasJSON():
	case v.Type.Kind == Struct:
		for k := 0; k < len(v.Kids) && err == nil; k++ {
			err = checkJSONRow(v.Kids[k], row)
		}
	default:
		for elems, lo, hi := v.Span(row); lo < hi && err == nil; lo++ {
			err = checkJSONRow(elems, lo)
		}
	}
	return err
}
