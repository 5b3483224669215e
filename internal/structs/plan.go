package structs

import (
	"cmp"
	"encoding"
	"encoding/json"
	"math/big"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// form is how a Go type holds its value.
type form uint8

const (
	formFixed     form = iota // a number or an interval, which has the same bytes in a vector
	formBool                  // bool
	formString                // string
	formBytes                 // []byte
	formByteArray             // [N]byte
	formMarshaler             // a struct that shows its value only as text, such as big.Int
	formTime                  // time.Time
	formDuration              // time.Duration
	formUntyped               // Untyped
	formPointer               // *elem
	formEmbedded              // an embedded pointer to a struct, which has elem at offset
	formNull                  // sql.NullString and its like: elem, and then a flag at offset
	formSlice                 // []elem
	formArray                 // [N]elem
	formMap                   // map[key]elem
	formStruct                // members
)

// node describes a Go type at one place in a row. It never changes once it is made.
type node struct {
	form      form
	goType    reflect.Type
	typ       *column.Type // of the column that it is written as
	path      string       // for errors, such as "field Order.Items.Price"
	key, elem *node
	offset    uintptr
	members   []member
}

// nullable reports whether the Go type has a value that stands for null.
func (n *node) nullable() bool {
	return slices.Contains([]form{formBytes, formPointer, formEmbedded, formNull, formSlice, formMap}, n.form)
}

// fail returns an error that names the node's field.
func (n *node) fail(kind errs.Kind, format string, args ...any) error {
	return errs.New(kind, "%s: "+format, append([]any{n.path}, args...)...)
}

// rowPlan describes the type of a row: a struct, or a pointer to one.
type rowPlan struct {
	*node    // the struct
	indirect bool
}

// plans holds the rowPlan of each reflect.Type that has been used.
var plans sync.Map

func planRow(t reflect.Type) (rowPlan, error) {
	if plan, ok := plans.Load(t); ok {
		return plan.(rowPlan), nil
	}
	plan := rowPlan{indirect: t.Kind() == reflect.Pointer}
	row := t
	if plan.indirect {
		row = t.Elem()
	}
	if !hasColumns(row) {
		return rowPlan{}, errs.New(errs.Invalid, "a row must be a struct with exported fields or a pointer to one, not %s", t)
	}
	path := "field " + cmp.Or(row.Name(), "struct")
	var err error
	plan.node, err = planStruct(&node{goType: row, path: path}, []reflect.Type{row})
	if err != nil {
		return rowPlan{}, err
	}
	plans.Store(t, plan)
	return plan, nil
}

// planType describes a type. option comes from its field's tag, and outer lists the types that it lies inside.
func planType(t reflect.Type, path, option string, outer []reflect.Type) (*node, error) {
	n := &node{goType: t, path: path}
	if slices.Contains(outer, t) {
		return nil, n.recursive()
	}
	outer = append(slices.Clip(outer), t)

	var err error
	n.form, n.typ = scalarOf(t)
	switch {
	case n.typ != nil:
		n.typ, err = withOption(n.typ, option)
		if err != nil {
			return nil, n.fail(errs.Invalid, "%w", err)
		}
		return n, nil
	case isNullWrapper(t):
		n.form = formNull
		n.offset = t.Field(1).Offset
		return planElem(n, t.Field(0).Type, option, outer)
	case wrapsOneValue(t):
		return planType(t.Field(0).Type, path, option, outer)
	case hasColumns(t) && option != "":
		return nil, n.fail(errs.Invalid, "the tag's option %q does not apply to a struct", option)
	case hasColumns(t):
		return planStruct(n, outer)
	case t.Kind() == reflect.Pointer:
		n.form = formPointer
	case t.Kind() == reflect.Slice:
		n.form = formSlice
	case t.Kind() == reflect.Array && t.Len() > 0:
		n.form = formArray
	case t.Kind() == reflect.Map:
		n.form = formMap
		n.key, err = planType(t.Key(), path, "", outer)
		if err != nil {
			return nil, err
		}
		if keyOrder(n.key) == nil {
			return nil, n.fail(errs.Unsupported, "a map's key must be a string, an integer or a UUID, not %s", t.Key())
		}
	default:
		return nil, n.fail(errs.Unsupported, "no column can hold the type %s; the tag `ursus:\"-\"` leaves a field out", t)
	}
	return planElem(n, t.Elem(), option, outer)
}

func (n *node) recursive() error {
	return n.fail(errs.Unsupported, "the type %s is recursive, and a column's type cannot be", n.goType)
}

// planElem completes a node that holds values of another type.
func planElem(n *node, elemType reflect.Type, option string, outer []reflect.Type) (*node, error) {
	elem, err := planType(elemType, n.path, option, outer)
	if err != nil {
		return nil, err
	}
	n.elem = elem
	switch n.form {
	case formSlice:
		n.typ = column.ListOf(elem.typ)
	case formArray:
		n.typ = column.ArrayOf(elem.typ, int32(n.goType.Len()))
	case formMap:
		n.typ = column.MapOf(n.key.typ, elem.typ)
	default:
		n.typ = elem.typ
	}
	return n, nil
}

var (
	signedOfSize   = map[uintptr]column.Kind{1: column.Int8, 2: column.Int16, 4: column.Int32, 8: column.Int64}
	unsignedOfSize = map[uintptr]column.Kind{1: column.Uint8, 2: column.Uint16, 4: column.Uint32, 8: column.Uint64}
)

// Untyped is the element of a list parameter that has no values to give it a type. Only nil pointers to it are used.
type Untyped struct{ _ byte }

// textual is a type that converts itself to text and back.
type textual interface {
	encoding.TextMarshaler
	encoding.TextUnmarshaler
}

// scalarOf maps a type that holds one value. For any other, the column's type is nil.
func scalarOf(t reflect.Type) (form, *column.Type) {
	switch t {
	case reflect.TypeFor[time.Duration]():
		return formDuration, column.DurationOf(arrow.Nanosecond)
	case reflect.TypeFor[json.RawMessage]():
		return formBytes, column.JSONType()
	case reflect.TypeFor[Untyped]():
		return formUntyped, column.Of(column.Null)
	case reflect.TypeFor[big.Int]():
		return formMarshaler, column.Of(column.Int128)
	case reflect.TypeFor[arrow.MonthDayNanoInterval]():
		return formFixed, column.Of(column.Interval)
	}
	switch t.Kind() {
	case reflect.Bool:
		return formBool, column.Of(column.Bool)
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		return formFixed, column.Of(signedOfSize[t.Size()])
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		return formFixed, column.Of(unsignedOfSize[t.Size()])
	case reflect.Float32:
		return formFixed, column.Of(column.Float32)
	case reflect.Float64:
		return formFixed, column.Of(column.Float64)
	case reflect.String:
		return formString, column.Of(column.String)
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			return formBytes, column.Of(column.Blob)
		}
	case reflect.Array:
		if t.Elem().Kind() == reflect.Uint8 && t.Len() == column.UUIDBytes {
			return formByteArray, column.UUIDType()
		}
		if t.Elem().Kind() == reflect.Uint8 && t.Len() > 0 {
			return formByteArray, column.Of(column.Blob)
		}
	case reflect.Struct:
		if t.ConvertibleTo(reflect.TypeFor[time.Time]()) {
			return formTime, column.TimestampOf(arrow.Nanosecond, "UTC")
		}
		if !showsFields(t) && reflect.PointerTo(t).Implements(reflect.TypeFor[textual]()) {
			return formMarshaler, column.Of(column.String)
		}
	}
	return 0, nil
}

// isNullWrapper recognises sql.Null, sql.NullString, uuid.NullUUID and the types of other libraries that copy them.
func isNullWrapper(t reflect.Type) bool {
	if t.Kind() != reflect.Struct || t.NumField() != 2 {
		return false
	}
	flag := t.Field(1)
	scans := reflect.PointerTo(t).Implements(reflect.TypeFor[interface{ Scan(any) error }]())
	return scans && flag.Name == "Valid" && flag.Type.Kind() == reflect.Bool
}

// wrapsOneValue recognises a type such as struct{ time.Time }, which only gives other methods to a value.
func wrapsOneValue(t reflect.Type) bool {
	if t.Kind() != reflect.Struct || t.NumField() != 1 {
		return false
	}
	only := t.Field(0)
	return only.Anonymous && only.Type.Kind() == reflect.Struct && !hasColumns(only.Type)
}

// hasColumns reports whether a type is a struct whose fields are columns.
func hasColumns(t reflect.Type) bool {
	if t.Kind() != reflect.Struct {
		return false
	}
	_, scalar := scalarOf(t)
	return scalar == nil && showsFields(t) && !isNullWrapper(t) && !wrapsOneValue(t)
}

// showsFields reports whether a struct has an exported field, of its own or from a struct that it embeds.
func showsFields(t reflect.Type) bool {
	return slices.ContainsFunc(reflect.VisibleFields(t), reflect.StructField.IsExported)
}
