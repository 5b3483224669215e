package function

import (
	"math"
	"strconv"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/jsondoc"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/spell"
)

// jsonType has no castTo. JSON's null becomes NULL without being a failure, so caster.between calls fromJSON itself.
func jsonType() knownType {
	return knownType{castFrom: castToJSON, context: jsonContext, ordered: true}
}

func jsonContext(from, to *typ) castContext {
	switch {
	case isText(to):
		return castImplicitly
	case from.IsAnnotated() && to.IsAnnotated():
		return castExplicit
	}
	return castOnAssign
}

func castToJSON(c caster, from, to *typ) converter {
	switch {
	case isText(from):
		return func(m *Meter, v *vector) *vector { return v.Masked(c.validJSON(m, v)).As(to) }
	case from.IsCarried() || from.IsVariant():
		return nil
	}
	return func(m *Meter, v *vector) *vector {
		speller := m.speller()
		documents := appendRows(m, to, v.Valid, v.Len, func(dst []byte, row int) []byte {
			return speller.AppendJSON(dst, v, row)
		})
		if !from.HasAnnotation() {
			return documents
		}
		return documents.Masked(c.validJSON(m, documents)) // It may hold JSON that was already at the limit of depth.
	}
}

// validJSON marks the rows whose text is JSON. For CAST, it fails if one that is not null is not.
func (c caster) validJSON(m *Meter, v *vector) column.Bitmap {
	valid := v.Valid
	ownsValid := false
	for i := range v.Len {
		if v.IsNull(i) {
			continue
		}
		err := checkJSON(m, v.Bytes(i))
		if err == nil {
			continue
		}
		if !c.try {
			fail("%v", err)
		}
		if !ownsValid {
			valid = writableBitmap(valid, v.Len)
			ownsValid = true
		}
		valid.Clear(i)
	}
	return valid
}

// decodesJSON reports whether a cast reads a document's value. VARCHAR takes the document's text instead, and VARIANT
// has a cast of its own.
func decodesJSON(from, to *typ) bool {
	return from.IsJSON() && !isText(to) && to.Kind != column.Null && (!to.IsAnnotated() || to.IsUUID())
}

func (c caster) fromJSON(to *typ) converter {
	decode := c.jsonDecoder(to)
	return func(m *Meter, v *vector) *vector {
		valid := c.validJSON(m, v)
		return decode(m, tabulate(v.Len, func(i int) string {
			if !valid.Has(i) {
				return jsondoc.Null
			}
			return jsondoc.Root(v.Text(i))
		}))
	}
}

// jsonDecoder converts valid JSON values to a type. JSON's null becomes NULL.
type jsonDecoder func(m *Meter, values []string) *vector

func (c caster) jsonDecoder(to *typ) jsonDecoder {
	var decode jsonDecoder
	switch {
	case to.IsJSON() || to.IsVariant():
		decode = c.decodeDocuments(to)
	case to.IsAnnotated() || !to.IsNested():
		decode = c.decodeScalars(to)
	case to.Kind == column.Struct:
		decode = c.decodeStructs(to)
	default:
		decode = c.decodeCollections(to)
	}
	return func(m *Meter, values []string) *vector {
		m.Keep(times(len(values), slotBytes(to)))
		out := decode(m, values).Expand()
		for i, value := range values {
			if !c.try && out.IsNull(i) && value != jsondoc.Null {
				fail("cannot cast JSON %.100s to %.1000s", spell.AppendCompactJSON(nil, value), to)
			}
		}
		return out
	}
}

// spellJSON makes text of the values that are not null.
func spellJSON(m *Meter, t *typ, values []string, write func(spell.Speller, []byte, string) []byte) *vector {
	speller := m.speller()
	valid := foundJSON(values, jsondoc.Null)
	return appendRows(m, t, valid, len(values), func(dst []byte, i int) []byte {
		return write(speller, dst, values[i])
	})
}

func (c caster) decodeDocuments(to *typ) jsonDecoder {
	convert := c.between(tJSON, to)
	return func(m *Meter, values []string) *vector {
		return convert(m, spellJSON(m, tJSON, values, spell.Speller.AppendCompactJSON))
	}
}

// decodeScalars goes by way of text, so that a number loses no digit in a DOUBLE.
func (c caster) decodeScalars(to *typ) jsonDecoder {
	parse := caster{env: c.env, try: true}.between(tText, to)
	write := func(s spell.Speller, dst []byte, value string) []byte { return appendJSONScalar(s, dst, value, to) }
	return func(m *Meter, values []string) *vector { return parse(m, spellJSON(m, tText, values, write)) }
}

// appendJSONScalar writes a value as the text that parses to it in the type to.
func appendJSONScalar(s spell.Speller, dst []byte, value string, to *typ) []byte {
	switch {
	case to.IsNumeric() && value == "true":
		return append(dst, '1')
	case to.IsNumeric() && value == "false":
		return append(dst, '0')
	case to.Kind == column.Bool && jsondoc.IsNumber(value):
		x, _ := strconv.ParseFloat(value, 64) // One that is out of range is infinite, and so true.
		return strconv.AppendBool(dst, x != 0)
	case to.IsInteger() && jsondoc.IsNumber(value) && strings.Contains(value, "."):
		// DuckDB rounds a half to the even neighbour here, as it does a DOUBLE.
		if x, ok := spell.JSONDouble(value); ok && x != math.Trunc(x) {
			return strconv.AppendInt(dst, int64(math.RoundToEven(x)), 10)
		}
	}
	return s.AppendJSONText(dst, value)
}

// decodeCollections makes lists and arrays of JSON's arrays, and maps of its objects.
func (c caster) decodeCollections(to *typ) jsonDecoder {
	hasShape := jsondoc.IsArray
	itemType := to.Elem()
	var parseKeys converter
	if to.Kind == column.Map {
		hasShape = jsondoc.IsObject
		itemType = mapValue(to)
		parseKeys = c.between(tText, mapKey(to))
	}
	decodeItems := c.jsonDecoder(itemType)
	return func(m *Meter, values []string) *vector {
		var keys, items []string
		offsets := make([]int32, len(values)+1)
		valid := column.NewBitmap(len(values))
		for i, value := range values {
			if hasShape(value) {
				valid.Put(i, true)
				jsondoc.Each(value, func(key, item string) bool {
					m.step(len(item))
					m.Keep(2 * itemBytes) // The slice leaves much behind as it grows.
					if parseKeys != nil {
						m.Keep(int64(itemBytes + len(key)))
						keys = append(keys, key)
					}
					items = append(items, item)
					return true
				})
			}
			offsets[i+1] = int32(len(items))
		}
		elems := inSteps(m, itemType, len(items), func(lo, hi int) *vector { return decodeItems(m, items[lo:hi]) })
		if parseKeys != nil {
			parsed := parseKeys(m, column.Strings(tText, keys...)).Expand()
			elems = column.NewNested(to.Elem(), len(items), []*vector{parsed, elems}, nil)
		}
		return asCollection(m, to, offsets, elems, valid)
	}
}

func (c caster) decodeStructs(to *typ) jsonDecoder {
	decoders := mapped(fieldTypes(to), c.jsonDecoder)
	positions := map[string]int{}
	for k, f := range to.Fields {
		positions[f.Name] = k
	}
	return func(m *Meter, values []string) *vector {
		m.Keep(times(len(decoders)*len(values), itemBytes))
		members := tabulate(len(decoders), func(int) []string { return make([]string, len(values)) })
		valid := column.NewBitmap(len(values))
		mismatch := func(row int, problem, key string) {
			if !c.try {
				fail("cannot cast JSON %.100s to %.1000s: it %s %.100q",
					spell.AppendCompactJSON(nil, values[row]), to, problem, key)
			}
		}
		for row, value := range values {
			isObject := jsondoc.IsObject(value)
			if isObject {
				valid.Put(row, true)
				jsondoc.Each(value, func(key, member string) bool {
					m.step(len(member))
					k, isField := positions[key]
					switch {
					case !isField:
						mismatch(row, "also has the key", key)
					case members[k][row] != "":
						mismatch(row, "repeats the key", key)
					default:
						members[k][row] = member
					}
					return true
				})
			}
			for k, f := range to.Fields {
				if members[k][row] != "" {
					continue
				}
				if isObject {
					mismatch(row, "lacks the key", f.Name)
				}
				members[k][row] = jsondoc.Null
			}
		}
		fields := tabulate(len(decoders), func(k int) *vector { return decoders[k](m, members[k]) })
		return column.NewNested(to, len(values), fields, valid)
	}
}
