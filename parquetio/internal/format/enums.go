// Package format decodes Parquet's Thrift structures: the footer, page headers and the page index.
//
// arrow-go's decoder sizes each list by its declared length and panics on an annotation that it
// does not know. Here a list grows only as its elements are read.
package format

import (
	"fmt"
	"io"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// Type is a physical type.
type Type int32

// The physical types. Group stands for a schema element that has none.
const (
	Group Type = iota - 1
	Boolean
	Int32
	Int64
	Int96
	Float
	Double
	ByteArray
	FixedLenByteArray
)

func (t Type) String() string {
	return name(int32(t), "BOOLEAN", "INT32", "INT64", "INT96", "FLOAT", "DOUBLE", "BYTE_ARRAY", "FIXED_LEN_BYTE_ARRAY")
}

// Encoding is the encoding of a page's values or levels.
type Encoding int32

// The encodings.
const (
	Plain Encoding = iota
	_
	PlainDictionary
	RLE
	BitPacked
	DeltaBinaryPacked
	DeltaLengthByteArray
	DeltaByteArray
	RLEDictionary
	ByteStreamSplit
	ALP
)

func (e Encoding) String() string {
	return name(int32(e), "PLAIN", "GROUP_VAR_INT", "PLAIN_DICTIONARY", "RLE", "BIT_PACKED", "DELTA_BINARY_PACKED",
		"DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY", "RLE_DICTIONARY", "BYTE_STREAM_SPLIT", "ALP")
}

// Indexed reports whether a data page in this encoding holds dictionary indices.
func (e Encoding) Indexed() bool { return e == PlainDictionary || e == RLEDictionary }

// Codec is a compression codec.
type Codec int32

// The codecs.
const (
	Uncompressed Codec = iota
	Snappy
	Gzip
	LZO
	Brotli
	LZ4
	Zstd
	LZ4Raw
)

func (c Codec) String() string {
	return name(int32(c), "UNCOMPRESSED", "SNAPPY", "GZIP", "LZO", "BROTLI", "LZ4", "ZSTD", "LZ4_RAW")
}

// Repetition says how often a field occurs in its parent.
type Repetition int32

// The repetitions.
const (
	Required Repetition = iota
	Optional
	Repeated
)

func name(v int32, names ...string) string {
	if v < 0 || int(v) >= len(names) {
		return fmt.Sprintf("number %d", v)
	}
	return names[v]
}

// Damaged returns the error for bytes that break the format.
func Damaged(what string, args ...any) error {
	return errs.New(errs.Data, "the file is damaged: "+what, args...)
}

// Source is a file's bytes.
type Source struct {
	R    io.ReaderAt
	Size int64
	// Claim, if not nil, is charged for the footer before it is read and decoded.
	Claim *mem.Claim
}

// Charge adds n bytes to the source's claim.
func (s Source) Charge(n int64) error {
	if s.Claim == nil {
		return nil
	}
	return s.Claim.Grow(n)
}

// Holds reports whether n bytes at offset lie inside the file.
func (s Source) Holds(offset, n int64) bool { return offset >= 0 && n >= 0 && offset <= s.Size-n }

// Fill reads exactly len(dst) bytes at offset.
func (s Source) Fill(dst []byte, offset int64) error {
	if len(dst) == 0 {
		return nil
	}
	n, err := s.R.ReadAt(dst, offset)
	switch {
	case n == len(dst):
		return nil
	case err == nil || err == io.EOF:
		return Damaged("it ends at byte %d, before its stated size of %d", offset+int64(n), s.Size)
	}
	return errs.Default(errs.IO, err)
}

// Bytes reads n bytes at offset, which must lie inside the file.
func (s Source) Bytes(offset, n int64) ([]byte, error) {
	if !s.Holds(offset, n) {
		return nil, Damaged("%d bytes at offset %d lie outside it", n, offset)
	}
	b := make([]byte, n)
	return b, s.Fill(b, offset)
}
