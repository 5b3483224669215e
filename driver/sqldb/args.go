package sqldb

import (
	"cmp"
	sqldriver "database/sql/driver"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/arrow/scalar"

	"github.com/ursusbridge/ursusbridge/internal/engine/sql"
	"github.com/ursusbridge/ursusbridge/seams"
)

// Decimal is an exact number in plain digits, such as "-12.50". As an argument it is a DECIMAL of that scale.
// A DECIMAL column scans into it, or into a string or a number.
type Decimal string

// CheckNamedValue lets through what database/sql would refuse or flatten.
func (conn) CheckNamedValue(arg *sqldriver.NamedValue) error {
	switch arg.Value.(type) {
	case Decimal, *big.Int, uint64, float32, time.Duration:
		return nil
	}
	return sqldriver.ErrSkip
}

// record returns the arguments as one row. One without a name is named by its place.
func record(args []sqldriver.NamedValue) (arrow.RecordBatch, error) {
	fields, columns := make([]arrow.Field, len(args)), make([]arrow.Array, len(args))
	for i, arg := range args {
		value, err := scalarOf(arg.Value)
		if err != nil {
			return nil, err
		}
		if columns[i], err = scalar.MakeArrayFromScalar(value, 1, memory.NewGoAllocator()); err != nil {
			return nil, err
		}
		fields[i] = fieldOf(arg, value.DataType())
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, 1), nil
}

// fieldOf describes an argument, with what its Arrow type alone does not say.
func fieldOf(arg sqldriver.NamedValue, dt arrow.DataType) arrow.Field {
	field := arrow.Field{Name: cmp.Or(arg.Name, strconv.Itoa(arg.Ordinal)), Type: dt, Nullable: true}
	switch v := arg.Value.(type) {
	case *big.Int:
		if v != nil {
			return seams.MarkInt128(field)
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
	case time.Duration:
		return scalar.NewDurationScalar(arrow.Duration(v), arrow.FixedWidthTypes.Duration_ns), nil
	case time.Time:
		if v.Nanosecond()%1000 != 0 && time.Unix(0, v.UnixNano()).Equal(v) {
			return scalar.NewTimestampScalar(arrow.Timestamp(v.UnixNano()), arrow.FixedWidthTypes.Timestamp_ns), nil
		}
		if !time.UnixMicro(v.UnixMicro()).Equal(v.Truncate(time.Microsecond)) {
			return nil, invalid("the time %s is out of range", v)
		}
		return scalar.NewTimestampScalar(arrow.Timestamp(v.UnixMicro()), arrow.FixedWidthTypes.Timestamp_us), nil
	case *big.Int:
		if v == nil {
			return scalar.ScalarNull, nil
		}
		return decimalOf(v.String(), 38)
	case Decimal:
		return decimalOf(string(v), 1)
	}
	return nil, invalid("a %T cannot be an argument", value)
}

var plainDecimal = regexp.MustCompile(`^([-+]?)([0-9]*)(?:\.([0-9]*))?$`)

func decimalOf(text string, atLeast int) (scalar.Scalar, error) {
	parts := plainDecimal.FindStringSubmatch(text)
	if parts == nil || parts[2]+parts[3] == "" {
		return nil, invalid("%q is not a decimal number", text)
	}
	digits := strings.TrimLeft(parts[2], "0") + parts[3]
	if len(digits) > 38 {
		return nil, invalid("%s has more than 38 digits", text)
	}
	n, _ := new(big.Int).SetString(parts[1]+"0"+digits, 10)
	dt := &arrow.Decimal128Type{Precision: int32(max(atLeast, len(digits))), Scale: int32(len(parts[3]))}
	return scalar.NewDecimal128Scalar(decimal128.FromBigInt(n), dt), nil
}
