// Package goargs turns Go values into the parameters of a statement, for Database.Query and for database/sql.
package goargs

import (
	"cmp"
	"context"
	databasesql "database/sql"
	sqldriver "database/sql/driver"
	"encoding/json"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/arrow/scalar"

	"github.com/ursusbridge/ursusbridge/driver/internal/adbcerr"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/sql"
	"github.com/ursusbridge/ursusbridge/seams"
)

// OptionBindByName is ADBC's statement option for named parameters. Package adbc has no constant for it.
const OptionBindByName = "adbc.statement.bind_by_name"

// maxDigits is the precision of the widest DECIMAL, and of a HUGEINT in Arrow.
const maxDigits = 38

// Decimal is an exact number in plain digits, such as "-12.50". As an argument it is a DECIMAL of that scale.
type Decimal string

// uuidBytes is bound as a UUID. The UUID types of libraries are Valuers that give their text.
type uuidBytes = [column.UUIDBytes]byte

// KeepsType reports whether a value is bound as it is, where database/sql would refuse it or change its type.
func KeepsType(value any) bool {
	switch value.(type) {
	case Decimal, *big.Int, uint64, float32, time.Duration, uuidBytes, json.RawMessage:
		return true
	}
	return isList(value)
}

// Convert does for a caller's arguments what database/sql does before it calls a driver: it takes the names off
// sql.NamedArg, calls Valuers, follows pointers and widens numbers.
func Convert(args []any) ([]sqldriver.NamedValue, error) {
	values := make([]sqldriver.NamedValue, len(args))
	for i, arg := range args {
		value := sqldriver.NamedValue{Ordinal: i + 1, Value: arg}
		if named, ok := arg.(databasesql.NamedArg); ok {
			value.Name = named.Name
			value.Value = named.Value
		}
		converted, err := convertValue(value.Value)
		if err != nil {
			return nil, invalid("argument %d: %w", value.Ordinal, err)
		}
		value.Value = converted
		values[i] = value
	}
	return values, nil
}

func convertValue(value any) (any, error) {
	if KeepsType(value) {
		return value, nil
	}
	return sqldriver.DefaultParameterConverter.ConvertValue(value)
}

// Bind binds converted arguments to a statement, by name if any has one.
func Bind(ctx context.Context, stmt adbc.Statement, args []sqldriver.NamedValue) error {
	if len(args) == 0 {
		return nil
	}
	rec, err := record(args)
	if err != nil {
		return err
	}
	defer rec.Release()
	if err := stmt.Bind(ctx, rec); err != nil {
		return err
	}
	named := slices.ContainsFunc(args, func(arg sqldriver.NamedValue) bool { return arg.Name != "" })
	return stmt.SetOption(OptionBindByName, strconv.FormatBool(named))
}

func invalid(format string, args ...any) error { return adbcerr.New(errs.Invalid, format, args...) }

// record returns the arguments as one row. An argument without a name is named by its position.
func record(args []sqldriver.NamedValue) (arrow.RecordBatch, error) {
	fields := make([]arrow.Field, len(args))
	columns := make([]arrow.Array, len(args))
	for i, arg := range args {
		var err error
		fields[i], columns[i], err = columnOf(arg)
		if err != nil {
			return nil, err
		}
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, 1), nil
}

func columnOf(arg sqldriver.NamedValue) (arrow.Field, arrow.Array, error) {
	if isList(arg.Value) {
		return listColumn(nameOf(arg), arg.Value)
	}
	value, err := scalarOf(arg.Value)
	if err != nil {
		return arrow.Field{}, nil, err
	}
	values, err := scalar.MakeArrayFromScalar(value, 1, memory.NewGoAllocator())
	return fieldOf(arg, value.DataType()), values, err
}

func nameOf(arg sqldriver.NamedValue) string { return cmp.Or(arg.Name, strconv.Itoa(arg.Ordinal)) }

// fieldOf describes an argument, with what its Arrow type alone does not say.
func fieldOf(arg sqldriver.NamedValue, dt arrow.DataType) arrow.Field {
	field := arrow.Field{Name: nameOf(arg), Type: dt, Nullable: true}
	switch v := arg.Value.(type) {
	case *big.Int:
		if v != nil {
			return seams.MarkInt128(field)
		}
	case uuidBytes:
		field.Metadata = arrow.NewMetadata([]string{ipc.ExtensionTypeKeyName}, []string{column.UUIDExtension})
	case json.RawMessage:
		if v != nil {
			field.Metadata = arrow.NewMetadata([]string{ipc.ExtensionTypeKeyName}, []string{column.JSONExtension})
		}
	case time.Time:
		_, offset := v.Zone()
		field.Metadata = timeParamMetadata(offset)
	case time.Duration:
		field.Metadata = timeParamMetadata(0)
	}
	return field
}

// timeParamMetadata has the engine give a value the type of its use. offset is its zone's, in seconds.
func timeParamMetadata(offset int) arrow.Metadata {
	return arrow.NewMetadata(
		[]string{ipc.ExtensionTypeKeyName, ipc.ExtensionMetadataKeyName},
		[]string{sql.TimeParamExtension, strconv.Itoa(offset)})
}

func scalarOf(value any) (scalar.Scalar, error) {
	switch v := value.(type) {
	case nil:
		return scalar.ScalarNull, nil
	case bool, int64, uint64, float32, float64, string:
		return scalar.MakeScalar(v), nil
	case []byte:
		if v == nil {
			return scalar.ScalarNull, nil
		}
		return scalar.MakeScalar(v), nil
	case uuidBytes:
		storage := &arrow.FixedSizeBinaryType{ByteWidth: len(v)}
		return scalar.NewFixedSizeBinaryScalar(memory.NewBufferBytes(v[:]), storage), nil
	case json.RawMessage:
		if v == nil {
			return scalar.ScalarNull, nil
		}
		return scalar.MakeScalar(string(v)), nil
	case time.Duration:
		return scalar.NewDurationScalar(arrow.Duration(v), arrow.FixedWidthTypes.Duration_ns), nil
	case time.Time:
		return timestampOf(v)
	case *big.Int:
		if v == nil {
			return scalar.ScalarNull, nil
		}
		return decimalOf(v.String(), maxDigits)
	case Decimal:
		return decimalOf(string(v), 1)
	}
	return nil, invalid("a %T cannot be an argument", value)
}

// timestampOf counts in microseconds, whose range is far wider, unless the time needs nanoseconds and fits in them.
func timestampOf(t time.Time) (scalar.Scalar, error) {
	needsNanos := t.Nanosecond()%int(time.Microsecond) != 0
	fitsNanos := time.Unix(0, t.UnixNano()).Equal(t)
	if needsNanos && fitsNanos {
		return scalar.NewTimestampScalar(arrow.Timestamp(t.UnixNano()), arrow.FixedWidthTypes.Timestamp_ns), nil
	}
	fitsMicros := time.UnixMicro(t.UnixMicro()).Equal(t.Truncate(time.Microsecond))
	if !fitsMicros {
		return nil, invalid("the time %s is out of range", t)
	}
	return scalar.NewTimestampScalar(arrow.Timestamp(t.UnixMicro()), arrow.FixedWidthTypes.Timestamp_us), nil
}

// plainDecimal captures a sign, the digits before the point, and those after it.
var plainDecimal = regexp.MustCompile(`^([-+]?)([0-9]*)(?:\.([0-9]*))?$`)

func decimalOf(text string, minPrecision int) (scalar.Scalar, error) {
	parts := plainDecimal.FindStringSubmatch(text)
	if parts == nil || !strings.ContainsAny(text, "0123456789") {
		return nil, invalid("%q is not a decimal number", text)
	}
	sign := parts[1]
	whole := strings.TrimLeft(parts[2], "0")
	fraction := parts[3]
	digits := whole + fraction
	if len(digits) > maxDigits {
		return nil, invalid("%s has more than %d digits", text, maxDigits)
	}
	unscaled, _ := new(big.Int).SetString(sign+"0"+digits, 10) // the zero is for a number with no other digit
	dt := &arrow.Decimal128Type{Precision: int32(max(minPrecision, len(digits))), Scale: int32(len(fraction))}
	return scalar.NewDecimal128Scalar(decimal128.FromBigInt(unscaled), dt), nil
}
