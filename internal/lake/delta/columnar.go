package delta

import (
	"reflect"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// This file moves the structs of actions.go to and from the vectors of a checkpoint. It goes by their tags, so that
// each field of the protocol is named only once.

// decoder sets a zero value to a row of a vector.
type decoder func(v *column.Vector, row int, to reflect.Value)

// encoder appends a value to a vector.
type encoder func(b *column.Builder, from reflect.Value)

// tagOf returns a field's name, and whether its zero value stands for null.
func tagOf(f reflect.StructField) (name string, optional bool) {
	name, _, optional = strings.Cut(f.Tag.Get("json"), ",")
	return name, optional
}

// newDecoder returns what reads a stored type into a Go type. It passes over the stored fields that the Go type lacks.
func newDecoder(stored *column.Type, t reflect.Type) (decoder, error) {
	if stored.Kind == column.Null {
		return func(*column.Vector, int, reflect.Value) {}, nil
	}
	decode, err := newValueDecoder(stored, t)
	return func(v *column.Vector, row int, to reflect.Value) {
		if !v.IsNull(row) {
			decode(v, row, to)
		}
	}, err
}

func newValueDecoder(stored *column.Type, t reflect.Type) (decoder, error) {
	isInteger := t.Kind() == reflect.Int32 || t.Kind() == reflect.Int64
	switch {
	case t.Kind() == reflect.Pointer:
		decode, err := newValueDecoder(stored, t.Elem())
		return func(v *column.Vector, row int, to reflect.Value) {
			to.Set(reflect.New(t.Elem()))
			decode(v, row, to.Elem())
		}, err
	case t.Kind() == reflect.String && stored.IsBytes():
		return func(v *column.Vector, row int, to reflect.Value) { to.SetString(string(v.Bytes(row))) }, nil
	case t.Kind() == reflect.Bool && stored.Kind == column.Bool:
		return func(v *column.Vector, row int, to reflect.Value) { to.SetBool(v.Bool(row)) }, nil
	case isInteger && stored.Kind == column.Int32:
		return func(v *column.Vector, row int, to reflect.Value) { to.SetInt(int64(column.At[int32](v, row))) }, nil
	case isInteger && stored.Kind == column.Int64:
		return func(v *column.Vector, row int, to reflect.Value) { to.SetInt(column.At[int64](v, row)) }, nil
	case t.Kind() == reflect.Struct && stored.Kind == column.Struct:
		return newStructDecoder(stored, t)
	case t.Kind() == reflect.Slice && stored.Kind == column.List:
		decode, err := newDecoder(stored.Elem(), t.Elem())
		return func(v *column.Vector, row int, to reflect.Value) {
			elements, lo, hi := v.Span(row)
			to.Set(reflect.MakeSlice(t, hi-lo, hi-lo))
			for i := lo; i < hi; i++ {
				decode(elements, i, to.Index(i-lo))
			}
		}, err
	case t.Kind() == reflect.Map && stored.Kind == column.Map && stored.Elem().Fields[0].Type.IsBytes():
		return newMapDecoder(stored, t)
	}
	return nil, errs.New(errs.Data, "it has the type %s", stored)
}

func newStructDecoder(stored *column.Type, t reflect.Type) (decoder, error) {
	type link struct {
		kid, field int
		decode     decoder
	}
	var links []link
	for field := range t.NumField() {
		name, _ := tagOf(t.Field(field))
		kid := kidNamed(stored, name)
		if kid < 0 || t.Field(field).Tag.Get("checkpoint") == "no" {
			continue
		}
		decode, err := newDecoder(stored.Fields[kid].Type, t.Field(field).Type)
		if err != nil {
			return nil, errs.New(errs.Data, "%s: %w", name, err)
		}
		links = append(links, link{kid, field, decode})
	}
	return func(v *column.Vector, row int, to reflect.Value) {
		for _, l := range links {
			l.decode(v.Kids[l.kid], row, to.Field(l.field))
		}
	}, nil
}

func kidNamed(t *column.Type, name string) int {
	return slices.IndexFunc(t.Fields, func(f column.Field) bool { return f.Name == name })
}

func newMapDecoder(stored *column.Type, t reflect.Type) (decoder, error) {
	decode, err := newDecoder(stored.Elem().Fields[1].Type, t.Elem())
	return func(v *column.Vector, row int, to reflect.Value) {
		entries, lo, hi := v.Span(row)
		to.Set(reflect.MakeMapWithSize(t, hi-lo))
		for i := lo; i < hi; i++ {
			value := reflect.New(t.Elem()).Elem()
			decode(entries.Kids[1], i, value)
			to.SetMapIndex(reflect.ValueOf(string(entries.Kids[0].Bytes(i))), value)
		}
	}, err
}

// newEncoder returns the type in which a checkpoint stores a Go type, and what appends its values.
func newEncoder(t reflect.Type) (*column.Type, encoder) {
	switch t.Kind() {
	case reflect.Pointer:
		stored, encode := newEncoder(t.Elem())
		return stored, nullIfZero(func(b *column.Builder, from reflect.Value) { encode(b, from.Elem()) })
	case reflect.String:
		return column.Of(column.String), func(b *column.Builder, from reflect.Value) { b.AppendString(from.String()) }
	case reflect.Bool:
		return column.Of(column.Bool), func(b *column.Builder, from reflect.Value) { b.AppendBool(from.Bool()) }
	case reflect.Int32:
		return column.Of(column.Int32), func(b *column.Builder, from reflect.Value) { column.Append(b, int32(from.Int())) }
	case reflect.Int64:
		return column.Of(column.Int64), func(b *column.Builder, from reflect.Value) { column.Append(b, from.Int()) }
	case reflect.Slice:
		element, encode := newEncoder(t.Elem())
		return listOf(column.Field{Type: element}), func(b *column.Builder, from reflect.Value) {
			for i := range from.Len() {
				encode(b.Kid(0), from.Index(i))
			}
			b.EndRow()
		}
	case reflect.Map:
		return newMapEncoder(t)
	}
	return newStructEncoder(t)
}

func nullIfZero(encode encoder) encoder {
	return func(b *column.Builder, from reflect.Value) {
		if from.IsZero() {
			b.AppendNull()
			return
		}
		encode(b, from)
	}
}

func newMapEncoder(t reflect.Type) (*column.Type, encoder) {
	value, encode := newEncoder(t.Elem())
	byText := func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) }
	return column.MapOf(column.Of(column.String), value), func(b *column.Builder, from reflect.Value) {
		entries := b.Kid(0)
		keys := from.MapKeys()
		slices.SortFunc(keys, byText)
		for _, key := range keys {
			entries.Kid(0).AppendString(key.String())
			encode(entries.Kid(1), from.MapIndex(key))
			entries.EndRow()
		}
		b.EndRow()
	}
}

func newStructEncoder(t reflect.Type) (*column.Type, encoder) {
	var fields []column.Field
	var positions []int
	var encoders []encoder
	for i := range t.NumField() {
		if t.Field(i).Tag.Get("checkpoint") != "" {
			continue
		}
		name, optional := tagOf(t.Field(i))
		stored, encode := newEncoder(t.Field(i).Type)
		if optional {
			encode = nullIfZero(encode)
		}
		fields = append(fields, column.Field{Name: name, Type: stored})
		positions = append(positions, i)
		encoders = append(encoders, encode)
	}
	return column.StructOf(fields...), func(b *column.Builder, from reflect.Value) {
		for kid, encode := range encoders {
			encode(b.Kid(kid), from.Field(positions[kid]))
		}
		b.EndRow()
	}
}
