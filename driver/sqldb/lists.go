package sqldb

import (
	"database/sql"
	"fmt"
	"reflect"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// List scans a list into a slice of any type that its elements would scan into, such as List[int], List[*string] or
// List[List[float32]]. NULL gives a nil List. A NULL element is an error, unless E can hold one.
//
// A plain slice needs no List if it has the type that the column scans as, such as []int64 or []string.
type List[E any] []E

// Scan implements [sql.Scanner].
func (l *List[E]) Scan(src any) error {
	if src == nil {
		*l = nil
		return nil
	}
	items := reflect.ValueOf(src)
	if _, isBlob := src.([]byte); isBlob || items.Kind() != reflect.Slice {
		return invalid("a %T is not a list", src)
	}
	list := make(List[E], items.Len())
	for i := range list {
		if err := scanElement(&list[i], items.Index(i).Interface()); err != nil {
			return fmt.Errorf("element %d: %w", i+1, err)
		}
	}
	*l = list
	return nil
}

func scanElement[E any](dest *E, src any) error {
	if src != nil {
		var converted sql.Null[E] // whose Scan is the one public way to database/sql's conversions
		err := converted.Scan(src)
		*dest = converted.V
		return err
	}
	if scanner, ok := any(dest).(sql.Scanner); ok {
		return scanner.Scan(nil)
	}
	t := reflect.TypeFor[E]()
	switch t.Kind() {
	case reflect.Pointer, reflect.Interface, reflect.Slice, reflect.Map:
		return nil
	}
	return invalid("%s cannot hold NULL; use a pointer or sql.Null", t)
}

// sliceTypeOf returns the slice that a list of single values scans as, such as []int64 or [][]string. For any other
// column it returns nil. database/sql converts no slice to another, so only this type can be scanned into directly.
func sliceTypeOf(t *column.Type) reflect.Type {
	if t.Kind != column.List && t.Kind != column.Array {
		return nil
	}
	elem := sliceTypeOf(t.Elem())
	if !t.Elem().IsNested() {
		elem = scanTypeOf(t.Elem())
	}
	if elem == nil || elem.Kind() == reflect.Interface {
		return nil
	}
	return reflect.SliceOf(elem)
}

// typedList returns a value of valueAt as the type t. It fails for a list that holds a NULL, which t cannot.
func typedList(value any, t reflect.Type) (reflect.Value, bool) {
	items, isList := value.([]any)
	if !isList {
		return reflect.ValueOf(value), reflect.TypeOf(value) == t
	}
	list := reflect.MakeSlice(t, len(items), len(items))
	for i, item := range items {
		elem, ok := typedList(item, t.Elem())
		if !ok {
			return reflect.Value{}, false
		}
		list.Index(i).Set(elem)
	}
	return list, true
}
