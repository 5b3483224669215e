package spark

import (
	"slices"
	"sort"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/notes"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/fit"
)

// conversion turns scrubbed vectors of one type into another.
type conversion struct {
	to  *column.Type
	run func(*column.Vector) (*column.Vector, *loss)
}

// planFields plans the columns of a table or the fields of a nested type. prefix is the path that leads to them.
func planFields(fields []column.Field, prefix string) ([]column.Field, []*conversion, error) {
	converted := slices.Clone(fields)
	conversions := make([]*conversion, len(fields))
	names := map[string]string{}
	for i, f := range fields {
		if other, taken := names[strings.ToLower(f.Name)]; taken {
			return nil, nil, errs.New(errs.Invalid, "Spark cannot tell the columns %q and %q apart: rename one",
				prefix+other, prefix+f.Name)
		}
		names[strings.ToLower(f.Name)] = f.Name
		c, err := plan(f.Type, prefix+f.Name)
		if err != nil {
			return nil, nil, err
		}
		if c != nil {
			conversions[i] = c
			converted[i].Type = c.to
			converted[i].Meta = notes.Without(f.Meta)
		}
	}
	return converted, conversions, nil
}

// plan returns nil for a type that stays as it is. Float16 needs no case, because the engine holds it as FLOAT.
func plan(t *column.Type, path string) (*conversion, error) {
	switch {
	case t.IsAnnotated():
		return planAnnotated(t, path)
	case t.IsNested():
		return planNested(t, path)
	}
	switch t.Kind {
	case column.Null:
		return nullsAsIntegers(), nil
	case column.Uint8:
		return widened[uint8, int16](column.Int16), nil
	case column.Uint16:
		return widened[uint16, int32](column.Int32), nil
	case column.Uint32:
		return widened[uint32, int64](column.Int64), nil
	case column.Uint64:
		return unsignedAsDecimal(), nil
	case column.Time:
		return asText(t), nil
	case column.Timestamp, column.Duration:
		if t.Unit != arrow.Microsecond {
			return inMicroseconds(t), nil
		}
	}
	return nil, nil
}

func planAnnotated(t *column.Type, path string) (*conversion, error) {
	switch {
	case fit.TextOf(t) != nil:
		return asText(t), nil
	case t.IsGeometry():
		return planGeometry(t, path)
	case !isReadable(t.Storage()):
		return nil, errs.New(errs.Unsupported,
			"column %q: Spark cannot read %s: cast it to its storage, %s", path, t, t.Storage())
	}
	if to := t.Widened(); to != t { // Spark has no float16.
		return &conversion{to, func(v *column.Vector) (*column.Vector, *loss) { return v.As(to), nil }}, nil
	}
	return nil, nil // Spark reads JSON as text and VARIANT as itself, and passes over the other annotations
}

// planGeometry gives bare WKB, which says all that there is to say only in the default coordinate reference system.
func planGeometry(t *column.Type, path string) (*conversion, error) {
	const defaultCRS = "OGC:CRS84"
	if space := t.Space(); space.Edges != "" || space.CRS != "" && !t.Equal(column.GeometryOf(defaultCRS, "")) {
		return nil, errs.New(errs.Unsupported,
			"column %q: Spark would get %s as bare WKB, without its reference system: cast it to BLOB to accept that", path, t)
	}
	to := t.Storage()
	return &conversion{to, func(v *column.Vector) (*column.Vector, *loss) { return v.As(to), nil }}, nil
}

// isReadable reports whether Spark opens a file that has this type as it is.
func isReadable(t *column.Type) bool {
	inNanoseconds := t.Kind == column.Timestamp && t.Unit == arrow.Nanosecond
	if t.Kind == column.Time || inNanoseconds || t.IsUUID() || t.IsGeometry() || t.WideDecimal() != nil {
		return false
	}
	return !slices.ContainsFunc(t.Fields, func(f column.Field) bool { return !isReadable(f.Type) })
}

func planNested(t *column.Type, path string) (*conversion, error) {
	fields, conversions, err := planFields(t.Fields, path+".")
	if err != nil || !slices.ContainsFunc(conversions, func(c *conversion) bool { return c != nil }) {
		return nil, err
	}
	to := new(*t)
	to.Fields = fields
	return &conversion{to, func(v *column.Vector) (*column.Vector, *loss) {
		out := v.As(to)
		out.Kids = slices.Clone(v.Kids)
		for i, c := range conversions {
			if c == nil {
				continue
			}
			kid, lost := c.run(v.Kids[i].Expand())
			if lost != nil {
				lost.row = rowHolding(v, lost.row)
				return nil, lost
			}
			out.Kids[i] = kid
		}
		return out, nil
	}}, nil
}

// rowHolding returns the row of a nested vector to which a row of its children belongs.
func rowHolding(v *column.Vector, kidRow int) int {
	if v.Type.Kind == column.Struct {
		return kidRow
	}
	return sort.Search(v.Len, func(row int) bool {
		_, _, end := v.Span(row)
		return end > kidRow
	})
}
