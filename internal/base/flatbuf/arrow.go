package flatbuf

// Field is the number of a field in its table. A union takes two numbers: one for its tag and one for its value.
type Field int

// The fields that we read of the tables in Arrow's Message.fbs, File.fbs and Schema.fbs.
// Each name starts with that of its table.
const (
	MessageVersion    Field = 0
	MessageHeaderType Field = 1
	MessageHeader     Field = 2
	MessageBodyLength Field = 3
	MessageMetadata   Field = 4

	RecordBatchLength         Field = 0
	RecordBatchNodes          Field = 1
	RecordBatchBuffers        Field = 2
	RecordBatchCompression    Field = 3
	RecordBatchVariadicCounts Field = 4

	BodyCompressionCodec Field = 0

	DictionaryBatchID   Field = 0
	DictionaryBatchData Field = 1

	FooterVersion       Field = 0
	FooterSchema        Field = 1
	FooterDictionaries  Field = 2
	FooterRecordBatches Field = 3

	SchemaFields   Field = 1
	SchemaMetadata Field = 2

	FieldName       Field = 0
	FieldTypeTag    Field = 2
	FieldType       Field = 3
	FieldDictionary Field = 4
	FieldChildren   Field = 5
	FieldMetadata   Field = 6

	DictionaryEncodingID      Field = 0
	DictionaryEncodingOrdered Field = 2

	pairKey   Field = 0
	pairValue Field = 1

	IntBitWidth       Field = 0
	IntIsSigned       Field = 1
	TemporalUnit      Field = 0 // of a Date, a Time, a Timestamp, an Interval or a Duration
	TimestampZone     Field = 1
	DecimalBitWidth   Field = 2
	FixedSizeListSize Field = 0
	MapKeysSorted     Field = 0
	UnionTypeIDs      Field = 1
)

// Version5 is the version of a Message since Arrow 1.0.
const Version5 = 4

// The tags of a Message's header.
const (
	HeaderSchema          = 1
	HeaderDictionaryBatch = 2
	HeaderRecordBatch     = 3
)

// Type is the tag of a Field's type.
type Type int

// The types whose parameters we read.
const (
	TypeInt           Type = 2
	TypeDecimal       Type = 7
	TypeDate          Type = 8
	TypeTime          Type = 9
	TypeTimestamp     Type = 10
	TypeInterval      Type = 11
	TypeUnion         Type = 14
	TypeFixedSizeList Type = 16
	TypeMap           Type = 17
	TypeDuration      Type = 18
	TypeRunEndEncoded Type = 22
)

// PolarsIntBits is the width of Polars's Int128 and UInt128. It writes them as an Int, which Arrow limits to 64 bits.
const PolarsIntBits = 128

// The units of a Date and of an Interval. Those of the other types are numbered as arrow.TimeUnit is.
const (
	DateMilliseconds  = 1
	IntervalYearMonth = 0
	IntervalDayTime   = 1
)

// The codecs of a BodyCompression.
const (
	CodecLZ4Frame = 0
	CodecZstd     = 1
)

// Continuation stands before the length of each message, since Arrow 0.15.
const Continuation = "\xff\xff\xff\xff"
