package column

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ursusbridge/ursusbridge/internal/base/sqltext"
)

// Annotation says what a type's Extension means to the engine.
type Annotation uint8

// The annotations. One of a known name is Carried unless it stands over the storage that the engine expects.
const (
	Unannotated Annotation = iota
	Carried                // moved unchanged, and never computed on
	UUID                   // over a Blob of 16 bytes
	JSON                   // over String
	Variant                // over STRUCT(metadata BLOB, value BLOB)
	Geometry               // GEOMETRY or GEOGRAPHY, over a Blob of WKB
)

// The names of the known Arrow extension types.
const (
	UUIDExtension     = "arrow.uuid"
	JSONExtension     = "arrow.json"
	VariantExtension  = "arrow.parquet.variant"
	GeometryExtension = "geoarrow.wkb"
)

// UUIDBytes is the width of a UUID.
const UUIDBytes = 16

var (
	uuidType    = &Type{Kind: Blob, Size: UUIDBytes, Extension: &Extension{Name: UUIDExtension}}
	jsonType    = &Type{Kind: String, Extension: &Extension{Name: JSONExtension}}
	variantType = &Type{
		Kind: Struct,
		Fields: []Field{
			{Name: metadataField, Type: Of(Blob), NotNull: true},
			{Name: encodedField, Type: Of(Blob), NotNull: true},
		},
		Extension: &Extension{Name: VariantExtension},
	}
)

// UUIDType returns UUID.
func UUIDType() *Type { return uuidType }

// JSONType returns JSON.
func JSONType() *Type { return jsonType }

// VariantType returns VARIANT.
func VariantType() *Type { return variantType }

// Annotation returns what the type's own annotation means. Those of its children do not count.
func (t *Type) Annotation() Annotation {
	if t.Extension == nil {
		return Unannotated
	}
	name := t.Extension.Name
	switch {
	case name == UUIDExtension && t.Kind == Blob && t.Size == UUIDBytes:
		return UUID
	case name == JSONExtension && t.Kind == String:
		return JSON
	case name == VariantExtension && t.Kind == Struct && t.sameFields(variantType):
		return Variant
	case name == GeometryExtension && t.Kind == Blob && t.Size == 0:
		return Geometry
	}
	return Carried
}

// IsAnnotated reports whether t has an annotation. If so, Kind and the other predicates describe only its storage.
func (t *Type) IsAnnotated() bool { return t.Extension != nil }

// HasAnnotation reports whether t, or a type at any depth inside it, is annotated.
func (t *Type) HasAnnotation() bool {
	return t.IsAnnotated() || slices.ContainsFunc(t.Fields, func(f Field) bool { return f.Type.HasAnnotation() })
}

// IsUUID reports whether t is UUID.
func (t *Type) IsUUID() bool { return t.Annotation() == UUID }

// IsJSON reports whether t is JSON.
func (t *Type) IsJSON() bool { return t.Annotation() == JSON }

// IsVariant reports whether t is VARIANT.
func (t *Type) IsVariant() bool { return t.Annotation() == Variant }

// IsGeometry reports whether t is GEOMETRY or GEOGRAPHY.
func (t *Type) IsGeometry() bool { return t.Annotation() == Geometry }

// IsCarried reports whether t has an annotation that the engine does not know.
func (t *Type) IsCarried() bool { return t.Annotation() == Carried }

// Storage returns t without its own annotation. Its children keep theirs.
func (t *Type) Storage() *Type {
	if t.Extension == nil {
		return t
	}
	storage := *t
	storage.Extension = nil
	if t.Kind != Array {
		storage.Size = 0
	}
	return &storage
}

// Equal reports whether two annotations, either of which may be nil, have one name and the same parameters.
func (e *Extension) Equal(other *Extension) bool {
	if e == nil || other == nil {
		return e == other
	}
	if e.Name != other.Name || e.limits != other.limits {
		return false
	}
	return e.Metadata == other.Metadata || e.parameters() == other.parameters()
}

// parameters returns the metadata, in one spelling if it is JSON. Writers differ in spacing and in the order of keys,
// and in whether no parameters are an empty text or an empty object.
func (e *Extension) parameters() string {
	if text, ok := e.geometryParameters(); ok {
		return text
	}
	decoder := json.NewDecoder(strings.NewReader(e.Metadata))
	decoder.UseNumber() // As floats, different large integers would be equal.
	var value any
	if !json.Valid([]byte(e.Metadata)) || decoder.Decode(&value) != nil {
		return e.Metadata
	}
	text, _ := json.Marshal(value) // What was decoded can be encoded.
	if string(text) == "{}" {
		return ""
	}
	return string(text)
}

// annotatedName is String for an annotated type. An append to a dataset compares types by these names.
func (t *Type) annotatedName() string {
	switch t.Annotation() {
	case UUID:
		return "UUID"
	case JSON:
		return "JSON"
	case Variant:
		return "VARIANT"
	case Geometry:
		return t.geometryName()
	}
	if t.Extension.Name == wideDecimalName {
		return t.carriedStorageName()
	}
	name := sqltext.Literal(t.Extension.Name)
	if parameters := t.Extension.parameters(); !utf8.ValidString(parameters) {
		name += fmt.Sprintf(", x'%x'", parameters)
	} else if parameters != "" {
		name += ", " + sqltext.Literal(parameters)
	}
	return "EXTENSION(" + name + ", " + t.carriedStorageName() + ")"
}
