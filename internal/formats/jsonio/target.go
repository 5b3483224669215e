package jsonio

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// target is a type, and the way from JSON values to it.
type target struct {
	typ   *column.Type
	given bool      // an option gave the type, so values of any kind are cast to it
	kids  []*target // the fields of a struct, the element of a list, or the value of a map

	// These give the field of a struct for a key.
	fields map[string]int
	folded map[string]int // by the key in lower case, for one that is no field's; nil if keys must match exactly
}

// fieldOf returns the field that takes a key, or -1.
func (t *target) fieldOf(key string) (field int, isExact bool) {
	if field, ok := t.fields[key]; ok {
		return field, true
	}
	if t.folded == nil {
		return -1, false
	}
	if field, ok := t.folded[strings.ToLower(key)]; ok {
		return field, false
	}
	return -1, false
}

// structTarget makes a struct whose fields take these keys.
func structTarget(keys, names []string, kids []*target) *target {
	t := &target{kids: kids, fields: make(map[string]int, len(keys))}
	fields := make([]column.Field, len(keys))
	for i, key := range keys {
		fields[i] = column.Field{Name: names[i], Type: kids[i].typ}
		t.fields[key] = i
	}
	t.typ = column.StructOf(fields...)
	return t
}

// givenTarget returns the target of a type that an option gives.
func givenTarget(typ *column.Type) *target {
	t := &target{typ: typ, given: true}
	switch {
	case typ.IsAnnotated():
	case typ.Kind == column.List:
		t.kids = []*target{givenTarget(typ.Elem())}
	case typ.Kind == column.Map:
		t.kids = []*target{givenTarget(typ.Elem().Fields[1].Type)}
	case typ.Kind == column.Struct:
		t.fields = map[string]int{}
		t.folded = map[string]int{}
		for i, f := range typ.Fields {
			t.kids = append(t.kids, givenTarget(f.Type))
			t.fields[f.Name] = i
			t.folded[strings.ToLower(f.Name)] = i
		}
	}
	return t
}

// target returns the narrowest type that holds every value. Where the values show no one kind, that is JSON.
// mapDepth counts the maps that the values lie in.
func (s *shape) target(mapDepth int) *target {
	switch {
	case s == nil:
	case s.kinds == isBool:
		return &target{typ: column.Of(column.Bool)}
	case s.kinds == isNumber:
		return &target{typ: s.numbers.typ()}
	case s.kinds == isString:
		return &target{typ: s.texts.typ()}
	case s.kinds == isArray:
		item := s.items.target(mapDepth)
		return &target{typ: column.ListOf(item.typ), kids: []*target{item}}
	case len(s.members) > 0:
		return s.structOfMembers(nil, mapDepth)
	case s.kinds == isObject && mapDepth < maxMapDepth: // Empty objects too, since Parquet has no struct without fields.
		value := s.items.target(mapDepth + 1)
		return &target{typ: column.MapOf(textType, value.typ), kids: []*target{value}}
	}
	return &target{typ: column.JSONType()}
}

// structOfMembers returns a struct of the keys in the order in which they first appear. given may hold their targets.
func (s *shape) structOfMembers(given *target, mapDepth int) *target {
	keys := slices.SortedFunc(maps.Keys(s.members), func(a, b string) int {
		return s.members[a].first.compare(s.members[b].first)
	})
	kids := make([]*target, len(keys))
	for i, key := range keys {
		kids[i] = s.members[key].target(mapDepth)
		if given == nil {
			continue
		}
		if field, ok := given.fields[key]; ok {
			kids[i] = given.kids[field]
		}
	}
	return structTarget(keys, fieldNames(keys), kids)
}

// fieldNames gives each key a name that no other has in any letter case, as SQL needs. A key keeps its own if it can.
func fieldNames(keys []string) []string {
	names := make([]string, len(keys))
	taken := make(map[string]bool, len(keys))
	take := func(i int, name string) {
		if folded := strings.ToLower(name); name != "" && !taken[folded] {
			taken[folded] = true
			names[i] = name
		}
	}
	// Arrow's C interface ends a name at a zero byte.
	usable := func(key string) string { return strings.ReplaceAll(key, "\x00", "_") }
	for i, key := range keys {
		take(i, usable(key))
	}
	numbers := map[string]int{}
	for i, key := range keys {
		if key == "" {
			key = fmt.Sprint("column", i)
			take(i, key)
		}
		for folded := strings.ToLower(key); names[i] == ""; {
			numbers[folded]++
			take(i, fmt.Sprint(usable(key), "_", numbers[folded]))
		}
	}
	return names
}

// equal reports whether two targets take the same keys to the same types.
func (t *target) equal(other *target) bool {
	if len(t.kids) == 0 {
		return t.typ.Equal(other.typ)
	}
	return t.typ.Kind == other.typ.Kind && maps.Equal(t.fields, other.fields) &&
		slices.EqualFunc(t.kids, other.kids, (*target).equal)
}
