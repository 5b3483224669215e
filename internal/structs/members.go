package structs

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// member is a field of a struct that has a column.
type member struct {
	*node
	name  string  // of the column
	start uintptr // the field's offset in the struct
}

// planStruct completes the node of a struct.
func planStruct(n *node, outer []reflect.Type) (*node, error) {
	members, err := membersOf(n.goType, n.path, outer)
	if err != nil {
		return nil, err
	}
	if len(members) == 0 {
		return nil, n.fail(errs.Unsupported, "the type %s has no field that is a column", n.goType)
	}
	fields := make([]column.Field, len(members))
	owners := map[string]string{}
	for i, m := range members {
		folded := strings.ToLower(m.name) // SQL cannot tell such names apart
		if owner, taken := owners[folded]; taken {
			return nil, m.fail(errs.Invalid, "%s has the column %q already", owner, m.name)
		}
		owners[folded] = m.path
		fields[i] = column.Field{Name: m.name, Type: m.typ}
	}
	n.form = formStruct
	n.members = members
	n.typ = column.StructOf(fields...)
	return n, nil
}

// membersOf lists the columns of a struct, with those of the structs that it embeds in their places.
func membersOf(t reflect.Type, path string, outer []reflect.Type) ([]member, error) {
	var members []member
	for field := range t.Fields() {
		tag := field.Tag.Get(tagKey)
		name, option := parseTag(tag)
		fieldPath := path + "." + field.Name
		embedsColumns := field.Anonymous && hasColumns(pointedTo(field.Type))
		switch {
		case tag == skipTag:
		case embedsColumns && tag == "":
			promoted, err := promotedMembers(field, fieldPath, outer)
			if err != nil {
				return nil, err
			}
			members = append(members, promoted...)
		case field.IsExported() && !isOnlyForMethods(field) || embedsColumns:
			n, err := planType(field.Type, fieldPath, option, outer)
			if err != nil {
				return nil, err
			}
			members = append(members, member{node: n, name: cmp.Or(name, field.Name), start: field.Offset})
		case tag != "":
			return nil, errs.New(errs.Invalid, "%s: it has a tag, but is not exported", fieldPath)
		}
	}
	return members, nil
}

// isOnlyForMethods recognises an embedded struct that can hold nothing.
func isOnlyForMethods(field reflect.StructField) bool {
	return field.Anonymous && field.Type.Size() == 0 && field.Tag.Get(tagKey) == ""
}

func pointedTo(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// promotedMembers returns the members of an embedded struct as those of the struct around it.
func promotedMembers(field reflect.StructField, path string, outer []reflect.Type) ([]member, error) {
	embedded := &node{goType: pointedTo(field.Type), path: path}
	if slices.Contains(outer, embedded.goType) {
		return nil, embedded.recursive()
	}
	members, err := membersOf(embedded.goType, path, append(slices.Clip(outer), embedded.goType))
	for i, m := range members {
		if field.Type.Kind() != reflect.Pointer {
			members[i].start += field.Offset
			continue
		}
		members[i].start = field.Offset
		members[i].node = &node{
			form: formEmbedded, goType: field.Type, typ: m.typ, path: m.path, elem: m.node, offset: m.start,
		}
	}
	return members, err
}

// spellings are the ways to compare a member's name with a column's, from the strictest.
var spellings = []func(string) string{
	func(name string) string { return name },
	strings.ToLower,
	func(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) },
}

// findColumns returns, for each member of a struct, the position of its column among the names.
func (n *node) findColumns(names []string) ([]int, error) {
	const ambiguous = -1
	indexes := make([]map[string]int, len(spellings))
	for s, spell := range spellings {
		indexes[s] = map[string]int{}
		for position, name := range names {
			if _, taken := indexes[s][spell(name)]; taken {
				position = ambiguous
			}
			indexes[s][spell(name)] = position
		}
	}
	find := func(m member) (int, error) {
		for s, spell := range spellings {
			position, found := indexes[s][spell(m.name)]
			if position == ambiguous {
				return 0, m.fail(errs.Invalid, "more than one column is named %q", m.name)
			}
			if found {
				return position, nil
			}
		}
		return 0, m.fail(errs.Invalid, "there is no column %q among %q", m.name, names)
	}

	positions := make([]int, len(n.members))
	owners := map[int]string{}
	for i, m := range n.members {
		position, err := find(m)
		if err != nil {
			return nil, err
		}
		if owner, taken := owners[position]; taken {
			return nil, m.fail(errs.Invalid, "%s has the column %q already", owner, names[position])
		}
		owners[position] = m.path
		positions[i] = position
	}
	return positions, nil
}
