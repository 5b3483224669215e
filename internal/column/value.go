package column

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/google/uuid"

	"github.com/ursusbridge/ursusbridge/internal/base/sqltext"
	"github.com/ursusbridge/ursusbridge/seams"
)

// Value returns row i boxed: nil for a null, the kind's Go type, a string for any bytes, and []any for a
// nested value. It is slow, and is for tests and single values.
func (v *Vector) Value(i int) any {
	if v.IsNull(i) {
		return nil
	}
	if v.Type.IsNested() {
		items := []any{}
		v.eachItem(i, func(kid *Vector, row int) { items = append(items, kid.Value(row)) })
		return items
	}
	return boxers[v.Type.Physical()](v, i)
}

func box[T any](v *Vector, i int) any { return At[T](v, i) }

var boxers = [len(kindNames)]func(*Vector, int) any{
	Bool:     func(v *Vector, i int) any { return v.Bool(i) },
	String:   func(v *Vector, i int) any { return string(v.Bytes(i)) },
	Int8:     box[int8],
	Int16:    box[int16],
	Int32:    box[int32],
	Int64:    box[int64],
	Int128:   box[seams.Int128],
	Uint8:    box[uint8],
	Uint16:   box[uint16],
	Uint32:   box[uint32],
	Uint64:   box[uint64],
	Float32:  box[float32],
	Float64:  box[float64],
	Interval: box[arrow.MonthDayNanoInterval],
}

// eachItem visits the fields or the elements of row i.
func (v *Vector) eachItem(i int, visit func(kid *Vector, row int)) {
	switch {
	case v.Layout == Const:
		v.Base.eachItem(0, visit)
	case v.Type.Kind == Struct:
		for _, kid := range v.Kids {
			visit(kid, i)
		}
	default:
		for elems, lo, hi := v.Span(i); lo < hi; lo++ {
			visit(elems, lo)
		}
	}
}

// Format returns row i for a plan or an error message. A cast to VARCHAR is what users get.
func (v *Vector) Format(i int) string {
	t := v.Type
	switch {
	case v.IsNull(i):
		return "NULL"
	case t.IsNested():
		var items []string
		v.eachItem(i, func(kid *Vector, row int) { items = append(items, kid.Format(row)) })
		if t.Kind == Struct {
			return "{" + strings.Join(items, ", ") + "}"
		}
		return "[" + strings.Join(items, ", ") + "]"
	case t.IsUUID():
		return sqltext.Literal(uuid.UUID(v.Bytes(i)).String())
	case t.IsBytes():
		return sqltext.Literal(v.Text(i))
	case t.Kind == Enum:
		return sqltext.Literal(v.Category(i))
	case t.Physical() == Int128:
		x := At[seams.Int128](v, i)
		return decimalText(decimal128.New(x.Hi, x.Lo).BigInt(), t.Scale)
	case t.Kind == Date:
		return At[arrow.Date32](v, i).FormattedString()
	case t.Kind == Time:
		return At[arrow.Timestamp](v, i).ToTime(t.Unit).Format("15:04:05.999999999")
	case t.Kind == Timestamp:
		return At[arrow.Timestamp](v, i).ToTime(t.Unit).Format("2006-01-02 15:04:05.999999999")
	case t.Kind == Duration:
		return fmt.Sprint(At[int64](v, i), t.Unit)
	}
	return fmt.Sprint(v.Value(i))
}
