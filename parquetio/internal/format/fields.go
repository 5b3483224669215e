package format

// The field ids of the structs and unions in the format's parquet.thrift, as far as we read or write them.

// FileMetaData, the footer.
const (
	FileVersion      = 1
	FileSchema       = 2
	FileNumRows      = 3
	FileRowGroups    = 4
	FileKeyValues    = 5
	FileCreatedBy    = 6
	FileColumnOrders = 7
)

// KeyValue.
const (
	KeyValueKey   = 1
	KeyValueValue = 2
)

// ColumnOrder, a union.
const (
	OrderTypeDefined = 1
	OrderIEEE754     = 2
)

// SchemaElement.
const (
	elementType          = 1
	elementTypeLength    = 2
	elementRepetition    = 3
	elementName          = 4
	elementNumChildren   = 5
	elementConvertedType = 6
	elementScale         = 7
	elementPrecision     = 8
	elementFieldID       = 9
	elementLogicalType   = 10
)

// DecimalType, IntType, and TimeType and TimestampType, which have the same fields.
const (
	decimalScale     = 1
	decimalPrecision = 2

	integerBitWidth = 1
	integerSigned   = 2

	timeAdjustedToUTC = 1
	timeUnit          = 2
)

// SortingColumn.
const (
	SortingLeaf       = 1
	SortingDescending = 2
	SortingNullsFirst = 3
)

// RowGroup.
const (
	RowGroupColumns          = 1
	RowGroupUncompressedSize = 2
	RowGroupNumRows          = 3
	RowGroupSortingColumns   = 4
	RowGroupFileOffset       = 5
	RowGroupCompressedSize   = 6
)

// ColumnChunk.
const (
	ChunkFilePath          = 1
	ChunkFileOffset        = 2
	ChunkMetadata          = 3
	ChunkOffsetIndexOffset = 4
	ChunkOffsetIndexLength = 5
	ChunkColumnIndexOffset = 6
	ChunkColumnIndexLength = 7
	ChunkCryptoMetadata    = 8
	ChunkEncryptedMetadata = 9
)

// ColumnMetaData.
const (
	ColumnType                 = 1
	ColumnEncodings            = 2
	ColumnPath                 = 3
	ColumnCodec                = 4
	ColumnNumValues            = 5
	ColumnUncompressedSize     = 6
	ColumnCompressedSize       = 7
	ColumnKeyValues            = 8
	ColumnDataPageOffset       = 9
	ColumnIndexPageOffset      = 10
	ColumnDictionaryPageOffset = 11
	ColumnStatistics           = 12
	ColumnEncodingStats        = 13
	ColumnBloomOffset          = 14
	ColumnBloomLength          = 15
)

// PageEncodingStats.
const (
	EncodingStatsPageType = 1
	EncodingStatsEncoding = 2
	EncodingStatsCount    = 3
)

// Statistics.
const (
	StatsLegacyMax     = 1
	StatsLegacyMin     = 2
	StatsNullCount     = 3
	StatsDistinctCount = 4
	StatsMax           = 5
	StatsMin           = 6
	StatsMaxExact      = 7
	StatsMinExact      = 8
	StatsNaNCount      = 9
)

// PageHeader.
const (
	HeaderType             = 1
	HeaderUncompressedSize = 2
	HeaderCompressedSize   = 3
	HeaderCRC              = 4
	HeaderDataPage         = 5
	HeaderDictionaryPage   = 7
	HeaderDataPageV2       = 8
)

// DataPageHeader.
const (
	DataPageNumValues   = 1
	DataPageEncoding    = 2
	DataPageDefEncoding = 3
	DataPageRepEncoding = 4
)

// DictionaryPageHeader.
const (
	DictionaryPageNumValues = 1
	DictionaryPageEncoding  = 2
)

// DataPageHeaderV2.
const (
	DataPageV2NumValues  = 1
	DataPageV2Encoding   = 4
	DataPageV2DefLength  = 5
	DataPageV2RepLength  = 6
	DataPageV2Compressed = 7
)

// OffsetIndex, and its PageLocation.
const (
	OffsetIndexLocations = 1

	LocationOffset         = 1
	LocationCompressedSize = 2
	LocationFirstRow       = 3
)

// ColumnIndex.
const (
	ColumnIndexNullPages     = 1
	ColumnIndexMins          = 2
	ColumnIndexMaxes         = 3
	ColumnIndexBoundaryOrder = 4
	ColumnIndexNullCounts    = 5
	ColumnIndexNaNCounts     = 8
)

// BloomFilterHeader, and the one member of each of its three unions.
const (
	BloomNumBytes    = 1
	BloomAlgorithm   = 2
	BloomHash        = 3
	BloomCompression = 4

	BloomSplitBlock   = 1
	BloomXXHash       = 1
	BloomUncompressed = 1
)
