package column

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/ursusbridge/ursusbridge/internal/base/sqltext"
	"github.com/ursusbridge/ursusbridge/internal/base/valuerange"
)

// Kind names a logical type, without its parameters.
type Kind uint8

// The kinds, with the Go type of one value.
const (
	Null Kind = iota // the type of a bare NULL
	Bool             // one bit
	Int8             // int8, and so on
	Int16
	Int32
	Int64
	Int128 // seams.Int128
	Uint8
	Uint16
	Uint32
	Uint64
	Float32
	Float64
	Decimal     // seams.Int128
	String      // UTF-8 bytes
	Blob        // bytes
	Categorical // as String, but stored and exported as a dictionary
	Date        // int32 days since 1970
	Time        // int64 ticks since midnight
	Timestamp   // int64 ticks since 1970
	Duration    // int64 ticks
	Interval    // arrow.MonthDayNanoInterval
	Enum        // int32 positions in Categories, which is how they sort
	List        // offsets into one child
	Array       // Size rows of one child
	Struct      // one child per field
	Map         // a List of STRUCT(key, value)
)

// Type is a logical type. It is never changed once made.
type Type struct {
	Kind             Kind
	Precision, Scale int32          // Decimal
	Unit             arrow.TimeUnit // Time, Timestamp, Duration
	Zone             string         // Timestamp; empty for none
	Size             int32          // Array; and the width of a Blob under an extension type
	Fields           []Field        // Struct; for List, Array and Map, the one child
	Categories       *Categories    // Enum; and Categorical, where they do not affect Equal
	Extension        *Extension     // the annotation; if it is set, the fields above describe only the storage
}

// Extension is an Arrow extension type in its serialised form.
type Extension struct {
	Name, Metadata string

	// A carried type has these.
	layout arrow.DataType // the storage as it came in
	limits string         // the parts of layout that hold fewer values than the engine's types; they count in Equal
}

// Field is a named column, or a child of a nested type.
type Field struct {
	Name    string
	Type    *Type
	Meta    arrow.Metadata
	NotNull bool
}

var (
	kindNames = [...]string{
		"NULL", "BOOLEAN", "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT", "UTINYINT", "USMALLINT",
		"UINTEGER", "UBIGINT", "FLOAT", "DOUBLE", "DECIMAL", "VARCHAR", "BLOB", "CATEGORICAL", "DATE", "TIME",
		"TIMESTAMP", "DURATION", "INTERVAL", "ENUM", "LIST", "ARRAY", "STRUCT", "MAP",
	}
	widths = [len(kindNames)]int{
		Int8: 1, Int16: 2, Int32: 4, Int64: 8, Int128: 16, Uint8: 1, Uint16: 2, Uint32: 4, Uint64: 8,
		Float32: 4, Float64: 8, Decimal: 16, Date: 4, Time: 8, Timestamp: 8, Duration: 8, Interval: 16, Enum: 4,
	}
	plainTypes = func() (types [len(kindNames)]Type) {
		for k := range types {
			types[k] = Type{Kind: Kind(k)}
		}
		return types
	}()
)

func (k Kind) String() string { return kindNames[k] }

// Of returns the type of a kind that has no parameters.
func Of(k Kind) *Type { return &plainTypes[k] }

// DecimalOf returns DECIMAL(precision, scale).
func DecimalOf(precision, scale int32) *Type {
	return &Type{Kind: Decimal, Precision: precision, Scale: scale}
}

// TimeOf returns the time of day in a unit.
func TimeOf(unit arrow.TimeUnit) *Type { return &Type{Kind: Time, Unit: unit} }

// TimestampOf returns the timestamp in a unit and a zone, which may be empty.
func TimestampOf(unit arrow.TimeUnit, zone string) *Type {
	return &Type{Kind: Timestamp, Unit: unit, Zone: zone}
}

// DurationOf returns the duration in a unit.
func DurationOf(unit arrow.TimeUnit) *Type { return &Type{Kind: Duration, Unit: unit} }

// ListOf returns elem[].
func ListOf(elem *Type) *Type { return &Type{Kind: List, Fields: []Field{{Name: "item", Type: elem}}} }

// ArrayOf returns elem[size].
func ArrayOf(elem *Type, size int32) *Type {
	return &Type{Kind: Array, Size: size, Fields: []Field{{Name: "item", Type: elem}}}
}

// StructOf returns the struct of the fields.
func StructOf(fields ...Field) *Type { return &Type{Kind: Struct, Fields: fields} }

// MapOf returns MAP(key, value).
func MapOf(key, value *Type) *Type {
	entry := StructOf(Field{Name: "key", Type: key, NotNull: true}, Field{Name: "value", Type: value})
	return &Type{Kind: Map, Fields: []Field{{Name: "entries", Type: entry, NotNull: true}}}
}

// Elem returns the child type of a List, an Array or a Map.
func (t *Type) Elem() *Type { return t.Fields[0].Type }

// Width returns the bytes of one value, or 0 for Null, Bool, strings and nested types.
func (t *Type) Width() int { return widths[t.Kind] }

// IsSigned reports whether t is a signed integer.
func (t *Type) IsSigned() bool { return Int8 <= t.Kind && t.Kind <= Int128 }

// IsUnsigned reports whether t is an unsigned integer.
func (t *Type) IsUnsigned() bool { return Uint8 <= t.Kind && t.Kind <= Uint64 }

// IsInteger reports whether t is an integer.
func (t *Type) IsInteger() bool { return t.IsSigned() || t.IsUnsigned() }

// IsFloat reports whether t is FLOAT or DOUBLE.
func (t *Type) IsFloat() bool { return t.Kind == Float32 || t.Kind == Float64 }

// IsNumeric reports whether t is an integer, a float or a decimal.
func (t *Type) IsNumeric() bool { return Int8 <= t.Kind && t.Kind <= Decimal }

// IsBytes reports whether t is String, Blob or Categorical, which share their layouts.
func (t *Type) IsBytes() bool { return String <= t.Kind && t.Kind <= Categorical }

// IsNested reports whether t has children.
func (t *Type) IsNested() bool { return t.Kind >= List }

// isTime32 reports whether t is a time that Arrow holds in 32 bits.
func (t *Type) isTime32() bool { return t.Kind == Time && t.Unit <= arrow.Millisecond }

// isDecimal64 reports whether t is a decimal whose values all fit 64 bits.
func (t *Type) isDecimal64() bool { return t.Kind == Decimal && t.Precision <= valuerange.Int64Digits }

// arrowPrecision returns the precision that a Decimal or an Int128 has in Arrow.
func (t *Type) arrowPrecision() int32 {
	if t.Kind == Int128 {
		return decimal128.MaxPrecision
	}
	return t.Precision
}

// Physical returns the kind whose kernels serve t: an integer for temporal types and Enum, Int128 for Decimal,
// String for all bytes, and List for Map.
func (t *Type) Physical() Kind {
	switch t.Kind {
	case Date, Enum:
		return Int32
	case Time, Timestamp, Duration:
		return Int64
	case Decimal:
		return Int128
	case Blob, Categorical:
		return String
	case Map:
		return List
	}
	return t.Kind
}

// Equal reports whether two types hold the same values. Annotations count, at any depth. A field's metadata and
// the name of a list's child do not.
func (t *Type) Equal(u *Type) bool {
	if t == u {
		return true
	}
	if t.Kind != u.Kind || t.Precision != u.Precision || t.Scale != u.Scale || t.Unit != u.Unit || t.Zone != u.Zone {
		return false
	}
	if !t.Extension.Equal(u.Extension) {
		return false
	}
	if (t.Kind == Array || t.IsAnnotated()) && t.Size != u.Size {
		return false
	}
	if t.Kind == Enum && !t.Categories.equal(u.Categories) {
		return false
	}
	return t.sameFields(u)
}

func (t *Type) sameFields(u *Type) bool {
	return slices.EqualFunc(t.Fields, u.Fields, func(a, b Field) bool {
		return a.Type.Equal(b.Type) && (t.Kind != Struct || a.Name == b.Name)
	})
}

var unitSuffixes = [...]string{arrow.Second: "_S", arrow.Millisecond: "_MS", arrow.Nanosecond: "_NS"}

// String returns the type's name in SQL.
func (t *Type) String() string {
	if t.IsAnnotated() {
		return t.annotatedName()
	}
	switch t.Kind {
	case Decimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	case Time, Timestamp, Duration:
		name := t.Kind.String() + unitSuffixes[t.Unit]
		switch t.Zone {
		case "":
			return name
		case "UTC":
			return name + " WITH TIME ZONE"
		}
		return name + " WITH TIME ZONE '" + t.Zone + "'"
	case Enum:
		return "ENUM(" + strings.Join(collect(t.Categories.texts(), sqltext.Literal), ", ") + ")"
	case List:
		return t.Elem().String() + "[]"
	case Array:
		return fmt.Sprintf("%s[%d]", t.Elem(), t.Size)
	case Map:
		entry := t.Elem().Fields
		return fmt.Sprintf("MAP(%s, %s)", entry[0].Type, entry[1].Type)
	case Struct:
		parts := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			parts[i] = quoteName(f.Name) + " " + f.Type.String()
		}
		return "STRUCT(" + strings.Join(parts, ", ") + ")"
	}
	return t.Kind.String()
}

// quoteName quotes a name unless it is ASCII letters, digits and underscores, and does not start with a digit.
func quoteName(name string) string {
	isDigit := func(r rune) bool { return '0' <= r && r <= '9' }
	isLetter := func(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }
	needsQuotes := func(r rune) bool { return r != '_' && !isLetter(r) && !isDigit(r) }
	if name != "" && !isDigit(rune(name[0])) && !strings.ContainsFunc(name, needsQuotes) {
		return name
	}
	return sqltext.Name(name)
}
