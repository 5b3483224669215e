package iceberg

import (
	"encoding/hex"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	ice "github.com/apache/iceberg-go"
	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/seams"
)

// literalAt returns a value that is not null as iceberg-go holds it. Its type is one that leafType gives.
func literalAt(v *column.Vector, i int) ice.Literal {
	t := v.Type
	switch t.Kind {
	case column.Bool:
		return ice.BoolLiteral(v.Bool(i))
	case column.Int32:
		return ice.Int32Literal(column.At[int32](v, i))
	case column.Int64:
		return ice.Int64Literal(column.At[int64](v, i))
	case column.Float32:
		return ice.Float32Literal(column.At[float32](v, i))
	case column.Float64:
		return ice.Float64Literal(column.At[float64](v, i))
	case column.Decimal:
		unscaled := column.At[seams.Int128](v, i)
		return ice.DecimalLiteral{Val: decimal128.New(unscaled.Hi, unscaled.Lo), Scale: int(t.Scale)}
	case column.Date:
		return ice.DateLiteral(column.At[int32](v, i))
	case column.Time:
		return ice.TimeLiteral(column.At[int64](v, i))
	case column.Timestamp:
		if t.Unit == arrow.Nanosecond {
			return ice.TimestampNsLiteral(column.At[int64](v, i))
		}
		return ice.TimestampLiteral(column.At[int64](v, i))
	case column.String:
		return ice.StringLiteral(v.Bytes(i))
	}
	if t.IsUUID() {
		return ice.UUIDLiteral(v.Bytes(i))
	}
	return ice.BinaryLiteral(append([]byte{}, v.Bytes(i)...))
}

// plainValue gives a literal's or a partition's value one Go type for each kind of storage, however it was written or
// has been widened since: int64, float64, string, seams.Int128, bool or nil.
func plainValue(value any) any {
	switch v := value.(type) {
	case ice.Literal:
		return plainValue(v.Any())
	case int:
		return int64(v)
	case int32:
		return int64(v)
	case ice.Date:
		return int64(v)
	case ice.Time:
		return int64(v)
	case ice.Timestamp:
		return int64(v)
	case ice.TimestampNano:
		return int64(v)
	case float32:
		return float64(v)
	case []byte:
		return string(v)
	case uuid.UUID:
		return string(v[:])
	case [column.UUIDBytes]byte:
		return string(v[:])
	case ice.Decimal:
		return seams.Int128{Hi: v.Val.HighBits(), Lo: v.Val.LowBits()}
	}
	return value
}

// appendValue adds what plainValue takes to a builder of the type t. It reports false if t cannot hold it.
func appendValue(b *column.Builder, t *column.Type, value any) bool {
	physical := t.Physical()
	switch v := plainValue(value).(type) {
	case nil:
		b.AppendNull()
		return true
	case bool:
		if physical == column.Bool {
			b.AppendBool(v)
			return true
		}
	case int64:
		return appendIf(physical == column.Int64, b, v) ||
			appendIf(physical == column.Int32 && int64(int32(v)) == v, b, int32(v))
	case float64:
		return appendIf(physical == column.Float64, b, v) || appendIf(physical == column.Float32, b, float32(v))
	case seams.Int128:
		return appendIf(physical == column.Int128, b, v)
	case string:
		isBlob := t.Kind == column.Blob && (t.Size == 0 || int(t.Size) == len(v))
		if isBlob || t.Kind == column.String && utf8.ValidString(v) {
			b.AppendString(v)
			return true
		}
	}
	return false
}

func appendIf[T any](fits bool, b *column.Builder, value T) bool {
	if fits {
		column.Append(b, value)
	}
	return fits
}

// scalarOf returns a value as one row of a type, or nil if the type cannot hold it.
func scalarOf(t *column.Type, value any) *column.Vector {
	b := column.NewBuilder(t, 1)
	if !appendValue(b, t, value) {
		return nil
	}
	return b.Finish()
}

// defaultOf returns a field's initial or write default as one row, or nil if that is null.
func (s *schema) defaultOf(f *lake.Field, which string) (*column.Vector, error) {
	value := s.declared[f.ID].Get(which)
	if value.Type == gjson.Null {
		return nil, nil
	}
	b := column.NewBuilder(f.Type, 1)
	if !s.appendDefault(b, f, value, which) {
		return nil, errs.New(errs.Data, "its %s, %s, is no %s", which, value.Raw, f.Type)
	}
	return b.Finish(), nil
}

// appendDefault adds a value that is in the JSON of the specification. It reports false for one of another type.
func (s *schema) appendDefault(b *column.Builder, f *lake.Field, value gjson.Result, which string) bool {
	ok := true
	switch {
	case value.Type == gjson.Null:
		b.AppendNull()
		return true
	case f.Type.IsVariant() || f.Type.IsGeometry():
		return false
	case f.Type.Kind == column.Struct:
		for i, child := range f.Children {
			given := value.Get(strconv.Itoa(child.ID))
			if !given.Exists() {
				given = s.declared[child.ID].Get(which)
			}
			ok = ok && s.appendDefault(b.Kid(i), child, given, which)
		}
	case f.Type.Kind == column.List:
		ok = s.appendEach(b.Kid(0), f.Children[0], value.Array(), which)
	case f.Type.Kind == column.Map:
		keys, values := value.Get("keys").Array(), value.Get("values").Array()
		entries := b.Kid(0)
		ok = len(keys) == len(values) &&
			s.appendEach(entries.Kid(0), f.Children[0], keys, which) &&
			s.appendEach(entries.Kid(1), f.Children[1], values, which)
		for range keys {
			entries.EndRow()
		}
	default:
		parsed, err := s.parseDefault(f, value)
		return err == nil && appendValue(b, f.Type, parsed)
	}
	b.EndRow()
	return ok
}

func (s *schema) appendEach(b *column.Builder, f *lake.Field, values []gjson.Result, which string) bool {
	return !slices.ContainsFunc(values, func(v gjson.Result) bool { return !s.appendDefault(b, f, v, which) })
}

func (s *schema) parseDefault(f *lake.Field, value gjson.Result) (any, error) {
	text := value.Raw
	if value.Type == gjson.String {
		text = value.Str
	}
	if f.Type.Kind == column.Blob && !f.Type.IsUUID() {
		return hex.DecodeString(text)
	}
	t, _ := s.FindTypeByID(f.ID)
	literal, err := ice.StringLiteral(text).To(t)
	switch literal.(type) {
	case ice.AboveMaxLiteral, ice.BelowMinLiteral:
		return nil, strconv.ErrRange
	}
	return literal, err
}
