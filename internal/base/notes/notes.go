// Package notes keeps true what pandas, Hugging Face and Spark record about columns.
//
// Each of them describes a whole table under one key of a schema's metadata, which a query would make stale. So Split
// cuts those keys into notes. A note is an entry of one field's metadata, and travels with its column. ForClient and
// ForFile make the keys again from the columns that still have notes, and take the notes off the fields.
//
// pandas.go, huggingface.go and spark.go each know one key. range.go has the pandas index that only the key holds,
// and keys.go decides which other keys a copy may keep.
package notes

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// The keys of notes, in a field's metadata.
const (
	notePrefix      = "ursus:note:"
	pandasNote      = notePrefix + "pandas"
	huggingFaceNote = notePrefix + "huggingface"
	sparkNote       = notePrefix + "spark"
)

// Split returns a schema's fields with their notes. A key that cannot be read gives none.
func Split(schema *arrow.Schema) []arrow.Field {
	fields := schema.Fields()
	if !schema.HasMetadata() {
		return fields
	}
	keys := schema.Metadata().ToMap()
	attach(fields, pandasNote, splitPandas(keys))
	attach(fields, huggingFaceNote, splitHuggingFace(keys[huggingFaceKey]))
	attach(fields, sparkNote, splitSpark(keys[sparkKey]))
	return fields
}

// attach gives each note to the first field of its name.
func attach(fields []arrow.Field, key string, byName map[string]string) {
	for i, f := range fields {
		note, ok := byName[f.Name]
		if !ok || f.Metadata.FindKey(key) >= 0 {
			continue
		}
		delete(byName, f.Name)
		keys := append(slices.Clip(f.Metadata.Keys()), key)
		values := append(slices.Clip(f.Metadata.Values()), note)
		fields[i].Metadata = arrow.NewMetadata(keys, values)
	}
}

// ForClient returns the schema of a query's result. pandas finds its dtypes there, but no index and no other labels,
// since a client expects the columns that it selected, under their names.
func ForClient(fields []arrow.Field) *arrow.Schema {
	if !slices.ContainsFunc(fields, func(f arrow.Field) bool { return Any(f.Metadata) }) {
		return arrow.NewSchema(fields, nil)
	}
	keys := map[string]string{}
	joinPandasForClient(keys, fields)
	joinHuggingFace(keys, fields)
	joinSpark(keys, fields)
	return schemaOf(fields, keys)
}

// ForFile returns the schema of a file. given is the metadata of a source whose rows and columns the file has, and
// may be nil. What it says of columns is replaced by their notes, and the rest stays.
func ForFile(fields []arrow.Field, given map[string]string) *arrow.Schema {
	keys := map[string]string{}
	maps.Copy(keys, given)
	delete(keys, pandasFileKey)
	joinPandasForFile(keys, fields)
	joinHuggingFace(keys, fields)
	joinSpark(keys, fields)
	return schemaOf(fields, keys)
}

func schemaOf(fields []arrow.Field, keys map[string]string) *arrow.Schema {
	bare := slices.Clone(fields)
	for i, f := range fields {
		bare[i].Metadata = Without(f.Metadata)
	}
	return arrow.NewSchema(bare, new(arrow.MetadataFrom(keys)))
}

func isNote(key string) bool { return strings.HasPrefix(key, notePrefix) }

// Any reports whether a field's metadata has a note.
func Any(meta arrow.Metadata) bool { return slices.ContainsFunc(meta.Keys(), isNote) }

// Without returns the metadata of a column whose values were computed anew, so that its notes no longer hold.
func Without(meta arrow.Metadata) arrow.Metadata {
	return keep(meta, func(key, _ string) bool { return !isNote(key) })
}

// Shared returns only the notes that two columns agree on, for a column that has the rows of both.
func Shared(a, b arrow.Metadata) arrow.Metadata {
	return keep(a, func(key, value string) bool {
		other, _ := b.GetValue(key)
		return isNote(key) && other == value
	})
}

// Uncontradicted returns the metadata of a table's column once rows are added to it. A note goes if the added column
// has another of its kind, such as other names for the same class numbers. The table's dtype and index suit any rows.
func Uncontradicted(table, added arrow.Metadata) arrow.Metadata {
	return keep(table, func(key, value string) bool {
		other, stated := added.GetValue(key)
		return !isNote(key) || key == pandasNote || !stated || other == value
	})
}

// keep returns the entries that pass a test, which is meta itself if they all do.
func keep(meta arrow.Metadata, test func(key, value string) bool) arrow.Metadata {
	var keys, values []string
	for i, key := range meta.Keys() {
		if value := meta.Values()[i]; test(key, value) {
			keys = append(keys, key)
			values = append(values, value)
		}
	}
	if len(keys) == meta.Len() {
		return meta
	}
	return arrow.NewMetadata(keys, values)
}

// object is a JSON object whose members are left as they were written.
type object map[string]json.RawMessage

// parseObject returns an empty object for anything that is not one.
func parseObject(text string) object {
	var o object
	if !decode(text, &o) || o == nil {
		return object{}
	}
	return o
}

// decode reports whether text is JSON of the form of v.
func decode(text string, v any) bool { return text != "" && json.Unmarshal([]byte(text), v) == nil }

// encode cannot fail for the values of this package, whose raw parts have all been through decode.
func encode(v any) json.RawMessage {
	text, _ := json.Marshal(v)
	return text
}

// noteOf reads a field's note into v, and reports whether it has a readable one.
func noteOf(f arrow.Field, key string, v any) bool {
	text, _ := f.Metadata.GetValue(key)
	return decode(text, v)
}
