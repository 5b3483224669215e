package parquetprivate

import "github.com/apache/arrow-go/v18/arrow"

// Footer is a footer as its writer left it, where the reader keeps only what it needs and trusts.
// A field that the footer leaves out is nil or empty.
type Footer struct {
	Schema    []Element // depth first, from the root
	RowGroups []RowGroup
}

// Element is a node of the schema. Its enums have the names that the format gives them.
type Element struct {
	Name, Type, Repetition     string
	ConvertedType, LogicalType string
	TypeLength, Children       *int64
	Scale, Precision, FieldID  *int64

	// Field is what a leaf or a top-level column is read as.
	Field *arrow.Field
}

// RowGroup is a row group's metadata.
type RowGroup struct {
	Rows, Bytes, CompressedBytes *int64
	Chunks                       []Chunk
}

// Chunk is a column chunk's metadata.
type Chunk struct {
	Path        []string
	Type, Codec string
	Encodings   []string
	Pages       []PageCount
	Metadata    [][2][]byte // keys and values

	Values, CompressedBytes, UncompressedBytes  *int64
	FileOffset, IndexPageOffset, DataPageOffset *int64
	DictionaryPageOffset                        *int64
	BloomOffset, BloomLength                    *int64
	ColumnIndexOffset, ColumnIndexLength        *int64
	OffsetIndexOffset, OffsetIndexLength        *int64

	LegacyMin, LegacyMax, Min, Max Bound
	MinExact, MaxExact             *bool
	Nulls, Distinct, NaNs          *int64

	Box      []*float64 // the least and the greatest of X, then of Y, Z and M
	GeoTypes []int32    // as WKB numbers them
}

// PageCount counts a chunk's pages of one type and encoding.
type PageCount struct {
	Type, Encoding string
	Count          int32
}

// Bound is a minimum or a maximum.
type Bound struct {
	Stored []byte
	Value  arrow.Array // one row, or nil if Stored is no value of the column
}

// Summary is what the statistics that can be trusted say of a leaf, over the whole file.
type Summary struct {
	Path    []string
	FieldID int   // -1 if it has none
	Nulls   int64 // -1 when unknown
	Empty   bool  // it holds nothing but nulls

	// Min and Max have one row, or are nil. They leave out NaN, and may be long text that was cut short.
	Min, Max arrow.Array
	// MinKey and MaxKey sort as the bounds do, among those of one type.
	MinKey, MaxKey []byte
}

// Inspector looks at what a reader passes over.
type Inspector interface {
	// Describe reads the footer again.
	Describe() (*Footer, error)
	// Summarize reads nothing.
	Summarize() []Summary
	// CheckIndexes reads the page indexes and the bloom filters' headers, and fails if one is damaged.
	CheckIndexes() error
	// HasPolarsIntegers reports whether some leaf is an Int128 or a UInt128 as Polars stores them.
	HasPolarsIntegers() bool
}

// Inspect returns a file's inspector.
func Inspect(f File) Inspector { return f.fileHooks().inspector }
