package notes

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/intervalparts"
)

// sparkKey holds a Spark struct type. Spark takes it in place of the file's schema, so it must list every column.
const sparkKey = "org.apache.spark.sql.parquet.row.metadata"

type sparkStruct struct {
	Type   string       `json:"type"`
	Fields []sparkField `json:"fields"`
}

// sparkField without its name is a note.
type sparkField struct {
	Name     string          `json:"name"`
	Type     json.RawMessage `json:"type"`
	Nullable bool            `json:"nullable"`
	Metadata json.RawMessage `json:"metadata"`
}

// beyondParquet finds, at any depth, what Spark cannot tell from a Parquet schema: a user-defined type such as an ML
// vector, an interval, or metadata such as a comment, a collation or the length of a VARCHAR.
var beyondParquet = regexp.MustCompile(`Type":"interval |"type":"(udt"|interval )|"metadata":\{"`)

func splitSpark(text string) map[string]string {
	var row sparkStruct
	if !decode(text, &row) {
		return nil
	}
	byName := map[string]string{}
	for _, f := range row.Fields {
		note := encode(sparkField{Type: f.Type, Nullable: true, Metadata: f.Metadata})
		if f.Type != nil && f.Metadata != nil && beyondParquet.Match(note) {
			byName[f.Name] = string(note)
		}
	}
	return byName
}

// joinSpark leaves the key out if a column has no type in Spark.
func joinSpark(keys map[string]string, fields []arrow.Field) {
	_, wanted := keys[sparkKey]
	for _, f := range fields {
		wanted = wanted || f.Metadata.FindKey(sparkNote) >= 0
	}
	delete(keys, sparkKey)
	if !wanted {
		return
	}
	if row := sparkStructOf(fields, asNumber); row != nil {
		keys[sparkKey] = string(row)
	}
}

// The types that Spark can give to a duration. The second is right only for microseconds.
const (
	asNumber   = "long"
	asInterval = "interval day to second"
)

// WithSparkIntervals returns fields whose notes make Spark read their durations, all in microseconds, as its own
// intervals. It reports false if that is needed and cannot be said, because some column has no type in Spark.
func WithSparkIntervals(fields []arrow.Field) (_ []arrow.Field, ok bool) {
	byName := map[string]string{}
	for _, f := range fields {
		if hasDuration(f.Type) {
			note := sparkField{Type: sparkType(f, asInterval), Nullable: true, Metadata: json.RawMessage("{}")}
			byName[f.Name] = string(encode(note))
		}
	}
	if len(byName) > 0 && sparkStructOf(fields, asInterval) == nil {
		return nil, false
	}
	noted := slices.Clone(fields)
	attach(noted, sparkNote, byName)
	return noted, true
}

func hasDuration(t arrow.DataType) bool {
	if nested, ok := t.(arrow.NestedType); ok {
		return slices.ContainsFunc(nested.Fields(), func(f arrow.Field) bool { return hasDuration(f.Type) })
	}
	return t.ID() == arrow.DURATION
}

func sparkStructOf(fields []arrow.Field, duration string) json.RawMessage {
	row := sparkStruct{Type: "struct", Fields: make([]sparkField, len(fields))}
	for i, f := range fields {
		var field sparkField
		if !noteOf(f, sparkNote, &field) {
			field = sparkField{Type: sparkType(f, duration), Nullable: true, Metadata: json.RawMessage("{}")}
		}
		if field.Type == nil {
			return nil
		}
		field.Name = f.Name
		row.Fields[i] = field
	}
	return encode(row)
}

// sparkNames holds the types without parameters that Spark gives to our Parquet columns.
var sparkNames = map[arrow.Type]string{
	arrow.BOOL:              "boolean",
	arrow.INT8:              "byte",
	arrow.INT16:             "short",
	arrow.INT32:             "integer",
	arrow.INT64:             "long",
	arrow.UINT8:             "short",
	arrow.UINT16:            "integer",
	arrow.UINT32:            "long",
	arrow.UINT64:            "decimal(20,0)",
	arrow.FLOAT32:           "float",
	arrow.FLOAT64:           "double",
	arrow.DATE32:            "date",
	arrow.DATE64:            "date",
	arrow.STRING:            "string",
	arrow.LARGE_STRING:      "string",
	arrow.STRING_VIEW:       "string",
	arrow.BINARY:            "binary",
	arrow.LARGE_BINARY:      "binary",
	arrow.BINARY_VIEW:       "binary",
	arrow.FIXED_SIZE_BINARY: "binary",
}

// sparkExtensions is sparkNames for extension types.
var sparkExtensions = map[string]string{"arrow.json": "string", "arrow.parquet.variant": "variant"}

// sparkType returns the type that Spark would infer for a column of ours, or nil. duration is that of durations.
func sparkType(f arrow.Field, duration string) json.RawMessage {
	const maxDigits = 38
	if extension := arrowbuf.ExtensionName(f); extension != "" {
		return sparkNamed(sparkExtensions[extension])
	}
	if intervalparts.IsInterval(f.Type) {
		return sparkStructOf(intervalparts.Struct.Fields(), duration)
	}
	switch t := f.Type.(type) {
	case *arrow.DictionaryType:
		return sparkType(arrow.Field{Type: t.ValueType}, duration)
	case arrow.DecimalType:
		if t.GetPrecision() > maxDigits {
			return nil
		}
		return sparkNamed(fmt.Sprintf("decimal(%d,%d)", t.GetPrecision(), t.GetScale()))
	case *arrow.TimestampType:
		switch {
		case t.Unit == arrow.Nanosecond:
			return nil
		case t.TimeZone == "":
			return sparkNamed("timestamp_ntz")
		}
		return sparkNamed("timestamp")
	case *arrow.DurationType:
		return sparkNamed(duration)
	case *arrow.StructType:
		return sparkStructOf(t.Fields(), duration)
	case *arrow.MapType:
		key, value := sparkType(t.KeyField(), duration), sparkType(t.ItemField(), duration)
		if key == nil || value == nil {
			return nil
		}
		return encode(map[string]any{"type": "map", "keyType": key, "valueType": value, "valueContainsNull": true})
	case arrow.ListLikeType:
		element := sparkType(t.ElemField(), duration)
		if element == nil {
			return nil
		}
		return encode(map[string]any{"type": "array", "elementType": element, "containsNull": true})
	}
	return sparkNamed(sparkNames[f.Type.ID()])
}

func sparkNamed(name string) json.RawMessage {
	if name == "" {
		return nil
	}
	return encode(name)
}
