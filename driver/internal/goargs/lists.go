package goargs

import (
	sqldriver "database/sql/driver"
	"fmt"
	"iter"
	"reflect"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/driver/internal/adbcerr"
	"github.com/ursusbridge/ursusbridge/internal/structs"
)

// isList reports whether a value is bound as a list: a slice or an array that is not of bytes, or a pointer to one.
// A type with a Value method says for itself what it is.
func isList(value any) bool {
	if _, isValuer := value.(sqldriver.Valuer); isValuer || value == nil {
		return false
	}
	t := reflect.TypeOf(value)
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return (t.Kind() == reflect.Slice || t.Kind() == reflect.Array) && t.Elem().Kind() != reflect.Uint8
}

// listColumn returns a list as a column of one row.
func listColumn(name string, value any) (arrow.Field, arrow.Array, error) {
	list := reflect.Indirect(reflect.ValueOf(value))
	if !list.IsValid() {
		return nullColumn(name)
	}
	elem := list.Type().Elem()
	if elem.Kind() == reflect.Interface || hasOwnValue(elem) {
		if list.Kind() == reflect.Slice && list.IsNil() {
			return nullColumn(name)
		}
		var err error
		list, err = withOneType(list)
		if err != nil {
			return arrow.Field{}, nil, invalid("argument %s: %w", name, err)
		}
	}
	field, column, err := structs.Column(name, list, optionFor(list))
	field.Nullable = true
	return field, column, adbcerr.Wrap(err, "")
}

// optionFor returns the option of a struct's tag that gives a list's elements the types they would have by themselves.
func optionFor(list reflect.Value) string {
	switch list.Type().Elem() {
	case reflect.TypeFor[time.Time](), reflect.TypeFor[*time.Time]():
		for t := range elements[time.Time](list) {
			if t.Nanosecond()%int(time.Microsecond) != 0 {
				return "ns"
			}
		}
		return "us"
	case reflect.TypeFor[Decimal](), reflect.TypeFor[*Decimal]():
		scale := 0
		for text := range elements[Decimal](list) {
			_, fraction, _ := strings.Cut(string(text), ".")
			scale = max(scale, len(fraction))
		}
		return fmt.Sprintf("decimal(%d,%d)", maxDigits, min(scale, maxDigits))
	}
	return ""
}

// elements returns the values in a list of T, or of pointers to T that may be nil.
func elements[T any](list reflect.Value) iter.Seq[T] {
	return func(yield func(T) bool) {
		for i := range list.Len() {
			elem := reflect.Indirect(list.Index(i))
			if elem.IsValid() && !yield(elem.Interface().(T)) {
				return
			}
		}
	}
}

func nullColumn(name string) (arrow.Field, arrow.Array, error) {
	return arrow.Field{Name: name, Type: arrow.Null, Nullable: true}, array.NewNull(1), nil
}

// hasOwnValue reports whether an element is bound as what its Value method gives, as it would be by itself.
// A UUID needs no such call, and would lose its type by it.
func hasOwnValue(elem reflect.Type) bool {
	isUUID := elem.Kind() == reflect.Array && elem.ConvertibleTo(reflect.TypeFor[uuidBytes]())
	return !isUUID && elem.Implements(reflect.TypeFor[sqldriver.Valuer]())
}

// withOneType converts each element as an argument, and returns a slice of pointers to the type that they then share.
func withOneType(list reflect.Value) (reflect.Value, error) {
	var typed reflect.Value
	for i := range list.Len() {
		value, err := convertValue(list.Index(i).Interface())
		if err != nil {
			return reflect.Value{}, err
		}
		if value == nil {
			continue
		}
		pointer := reflect.New(reflect.TypeOf(value))
		pointer.Elem().Set(reflect.ValueOf(value))
		if !typed.IsValid() {
			typed = reflect.MakeSlice(reflect.SliceOf(pointer.Type()), list.Len(), list.Len())
		}
		if shared := typed.Type().Elem(); pointer.Type() != shared {
			return reflect.Value{}, fmt.Errorf("a list cannot hold both %s and %T", shared.Elem(), value)
		}
		typed.Index(i).Set(pointer)
	}
	if !typed.IsValid() { // no element has a type
		return reflect.ValueOf(make([]*structs.Untyped, list.Len())), nil
	}
	return typed, nil
}
