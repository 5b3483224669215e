package hive

import (
	"encoding/hex"
	"errors"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/google/uuid"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

const (
	clockLayout = "15:04:05.999999999"
	stampLayout = time.DateOnly + " " + clockLayout

	secondsPerDay = 24 * 60 * 60
	maxYear       = 9999 // the last that the layouts can be parsed with
)

// Supports reports whether a column of this type can be a partition column.
func Supports(t arrow.DataType) bool {
	switch t := t.(type) {
	case arrow.ExtensionType:
		return Supports(t.StorageType())
	case *arrow.DictionaryType:
		return t.ValueType.ID() == arrow.STRING
	case *arrow.FixedSizeBinaryType:
		return t.ByteWidth == len(uuid.UUID{})
	case *arrow.Decimal128Type:
		return 0 <= t.Scale && t.Scale <= t.Precision && t.Precision <= decimal128.MaxPrecision
	}
	return arrow.IsInteger(t.ID()) || slices.Contains([]arrow.Type{
		arrow.NULL, arrow.BOOL, arrow.FLOAT32, arrow.FLOAT64, arrow.STRING, arrow.BINARY,
		arrow.DATE32, arrow.TIME32, arrow.TIME64, arrow.TIMESTAMP, arrow.DURATION,
	}, t.ID())
}

// Format returns row i of a partition column as the value that Parse turns back into it.
func Format(key string, a arrow.Array, i int) (Value, error) {
	v := Value{Key: key, Null: a.IsNull(i) || a.DataType().ID() == arrow.NULL}
	if v.Null {
		return v, nil
	}
	var day time.Time
	switch a := a.(type) {
	case array.ExtensionArray:
		return Format(key, a.Storage(), i)
	case *array.Dictionary:
		return Format(key, a.Dictionary(), a.GetValueIndex(i))
	case *array.Binary:
		v.Text = hex.EncodeToString(a.Value(i))
	case *array.FixedSizeBinary:
		v.Text = uuid.UUID(a.Value(i)).String()
	case *array.Decimal128:
		scale := a.DataType().(*arrow.Decimal128Type).Scale
		v.Text = new(big.Rat).SetFrac(a.Value(i).BigInt(), powerOfTen(scale)).FloatString(int(scale))
	case *array.Duration:
		v.Text = strconv.FormatInt(int64(a.Value(i)), 10)
	case *array.Time32:
		v.Text = a.Value(i).ToTime(unitOf(a.DataType())).Format(clockLayout)
	case *array.Time64:
		v.Text = a.Value(i).ToTime(unitOf(a.DataType())).Format(clockLayout)
	case *array.Date32:
		day = time.Unix(int64(a.Value(i))*secondsPerDay, 0).UTC()
		v.Text = day.Format(time.DateOnly)
	case *array.Timestamp:
		day = a.Value(i).ToTime(unitOf(a.DataType()))
		v.Text = day.Format(stampLayout)
		if a.DataType().(*arrow.TimestampType).TimeZone != "" {
			v.Text += "Z"
		}
	default:
		v.Text = strings.Clone(a.ValueStr(i))
	}
	if day.Year() < 0 || day.Year() > maxYear {
		return v, errs.New(errs.Data, "partition column %q: %s is outside the years 0 to 9999", key, v.Text)
	}
	return v, nil
}

func powerOfTen(n int32) *big.Int { return decimal128.GetScaleMultiplier(int(n)).BigInt() }

func unitOf(t arrow.DataType) arrow.TimeUnit { return t.(arrow.TemporalWithUnit).TimeUnit() }

// Parse returns an array of type t with a row for each value.
func Parse(t arrow.DataType, values []Value) (arrow.Array, error) {
	if !Supports(t) {
		return nil, errs.New(errs.Unsupported, "a partition column cannot have the type %s", t)
	}
	if ext, ok := t.(arrow.ExtensionType); ok {
		storage, err := Parse(ext.StorageType(), values)
		if err != nil {
			return nil, err
		}
		return array.NewExtensionArrayWithStorage(ext, storage), nil
	}
	b := array.NewBuilder(memory.NewGoAllocator(), t)
	b.Reserve(len(values))
	for _, v := range values {
		if v.Null {
			b.AppendNull()
		} else if !utf8.ValidString(v.Text) || appendText(b, v.Text) != nil {
			return nil, errs.New(errs.Data, "partition column %q: %q is not a valid %s", v.Key, v.Text, t)
		}
	}
	return b.NewArray(), nil
}

var (
	errInexact  = errors.New("the type cannot hold the value")
	plainNumber = regexp.MustCompile(`^-?[0-9]+(\.[0-9]+)?$`)
)

// appendText parses a value and appends it. After a failure the builder may hold a wrong value.
func appendText(b array.Builder, text string) error {
	switch b := b.(type) {
	case *array.StringBuilder:
		b.Append(text)
		return nil
	case *array.BinaryDictionaryBuilder:
		return b.AppendString(text)
	case *array.BinaryBuilder:
		value, err := hex.DecodeString(text)
		b.Append(value)
		return err
	case *array.FixedSizeBinaryBuilder:
		value, err := uuid.Parse(text)
		b.Append(value[:])
		return err
	case *array.Decimal128Builder:
		value, err := parseDecimal(text, b.Type().(*arrow.Decimal128Type))
		b.Append(value)
		return err
	case *array.DurationBuilder:
		value, err := strconv.ParseInt(text, 10, 64)
		b.Append(arrow.Duration(value))
		return err
	case *array.Date32Builder:
		value, err := time.Parse(time.DateOnly, text)
		b.Append(arrow.Date32(value.Unix() / secondsPerDay))
		return err
	case *array.Time32Builder:
		value, err := parseTicks("1970-01-01 "+text, unitOf(b.Type()), stampLayout)
		b.Append(arrow.Time32(value))
		return err
	case *array.Time64Builder:
		value, err := parseTicks("1970-01-01 "+text, unitOf(b.Type()), stampLayout)
		b.Append(arrow.Time64(value))
		return err
	case *array.TimestampBuilder:
		layout := stampLayout
		if b.Type().(*arrow.TimestampType).TimeZone != "" {
			layout += "Z07"
		}
		value, err := parseTicks(strings.Replace(text, "T", " ", 1), unitOf(b.Type()), layout)
		b.Append(value)
		return err
	}
	if b.Type().ID() == arrow.NULL || text == array.NullValueStr {
		return errInexact
	}
	return b.AppendValueFromString(text)
}

func parseTicks(text string, unit arrow.TimeUnit, layout string) (arrow.Timestamp, error) {
	t, err := time.Parse(layout, text)
	if err != nil {
		return 0, err
	}
	ticks, err := arrow.TimestampFromTime(t, unit)
	if err == nil && !ticks.ToTime(unit).Equal(t) {
		err = errInexact
	}
	return ticks, err
}

func parseDecimal(text string, t *arrow.Decimal128Type) (decimal128.Num, error) {
	if !plainNumber.MatchString(text) {
		return decimal128.Num{}, errInexact
	}
	r, _ := new(big.Rat).SetString(text)
	r.Mul(r, new(big.Rat).SetInt(powerOfTen(t.Scale)))
	if !r.IsInt() || r.Num().CmpAbs(powerOfTen(t.Precision)) >= 0 {
		return decimal128.Num{}, errInexact
	}
	return decimal128.FromBigInt(r.Num()), nil
}

// Infer chooses the type of another program's partition column: the first of int64, date, timestamp and
// timestamp in UTC that holds every value, else text. A number with a leading zero or plus is text.
func Infer(values []Value) arrow.DataType {
	present := slices.DeleteFunc(slices.Clone(values), func(v Value) bool { return v.Null })
	notInteger := func(v Value) bool {
		n, _ := strconv.ParseInt(v.Text, 10, 64)
		return strconv.FormatInt(n, 10) != v.Text
	}
	if len(present) == 0 {
		return arrow.BinaryTypes.String
	}
	if !slices.ContainsFunc(present, notInteger) {
		return arrow.PrimitiveTypes.Int64
	}
	for _, t := range []arrow.DataType{
		arrow.FixedWidthTypes.Date32, &arrow.TimestampType{Unit: arrow.Microsecond}, arrow.FixedWidthTypes.Timestamp_us,
	} {
		if _, err := Parse(t, present); err == nil {
			return t
		}
	}
	return arrow.BinaryTypes.String
}
