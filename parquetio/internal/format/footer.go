package format

import (
	"bytes"
	"encoding/binary"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/thrift"
)

// Footer is a file's metadata.
type Footer struct {
	Schema       []Element
	RowGroups    []RowGroup
	Keys, Values []string
	CreatedBy    string
	Ordered      []bool // per leaf: its bounds follow an order that this reader knows
}

// RowGroup is a row group's metadata.
type RowGroup struct {
	Rows   int64
	Chunks []Chunk
}

// Extent is a run of the file's bytes. Offset 0 means that there is none.
type Extent struct{ Offset, Length int64 }

// Chunk is a column chunk's metadata.
type Chunk struct {
	Codec                           Codec
	Encodings                       uint32 // a bit for each
	Values                          int64
	Pages                           Extent
	UncompressedSize                int64
	Stats                           Statistics
	Bloom, OffsetIndex, ColumnIndex Extent
	Unindexed                       bool // some data page is known not to use the dictionary
	Encrypted, External             bool
}

// Statistics describes the values of a chunk or a page. An absent bound is nil, an absent count -1.
type Statistics struct {
	Min, Max              []byte
	Legacy                bool // the bounds are the deprecated ones, which were compared as signed
	MaxExact              bool
	Nulls, NaNs, Distinct int64
}

// A file starts with the magic, and ends with its footer and a trailer: the footer's length and the magic again.
const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	magicSize      = 4
	trailerSize    = 4 + magicSize
)

// tailGuess is read from the file's end at once, so that a small footer takes one request.
const tailGuess = 8 << 10

// ReadFooter finds and decodes the footer.
func ReadFooter(s Source) (*Footer, error) {
	data, err := footerBytes(s)
	if err != nil {
		return nil, err
	}
	d := &footerDecoder{Decoder: new(thrift.NewDecoder(data)), source: s}
	f := decodeFooter(d)
	d.settle()
	if d.refusal != nil {
		return nil, d.refusal
	}
	if d.Err() != nil {
		return nil, Damaged("its footer cannot be read: %v", d.Err())
	}
	return f, nil
}

func footerBytes(s Source) ([]byte, error) {
	available := s.Size - magicSize - trailerSize
	if available < 0 {
		return nil, errs.New(errs.Data, "not a Parquet file: it has only %d bytes", s.Size)
	}
	n := min(s.Size, tailGuess)
	tail, err := s.Bytes(s.Size-n, n)
	if err != nil {
		return nil, err
	}
	switch string(tail[n-magicSize:]) {
	case magic:
	case encryptedMagic:
		return nil, errs.New(errs.Unsupported, "the file is encrypted, which is not supported")
	default:
		if head, err := s.Bytes(0, magicSize); err == nil && string(head) == magic {
			return nil, Damaged("it has no footer, so it is truncated or still being written")
		}
		return nil, errs.New(errs.Data, "not a Parquet file: it does not end in %s", magic)
	}
	end := n - trailerSize
	length := int64(binary.LittleEndian.Uint32(tail[end:]))
	if length > available {
		return nil, Damaged("its footer claims %d of its %d bytes", length, s.Size)
	}
	if err := s.Charge(max(length, n)); err != nil {
		return nil, err
	}
	if length > end {
		return s.Bytes(s.Size-trailerSize-length, length)
	}
	return tail[end-length : end], nil
}

func decodeFooter(d *footerDecoder) *Footer {
	f := &Footer{}
	var grouped bool
	d.Struct(func(id int) {
		switch id {
		case FileSchema:
			d.List(func() {
				e := decodeElement(d.Decoder)
				d.charge(elementBytes + len(e.Name) + len(e.Logical.CRS))
				f.Schema = append(f.Schema, e)
			})
		case FileRowGroups:
			const widestGuess = 256
			width := min(max(len(f.Schema)-1, 0), widestGuess) // a flat schema has a leaf for each element but its root
			d.List(func() {
				g := decodeRowGroup(d, width)
				f.RowGroups = append(f.RowGroups, g)
				width = len(g.Chunks)
			})
			grouped = true
		case FileKeyValues:
			d.List(func() { f.decodeKeyValue(d) })
		case FileCreatedBy:
			if name := d.Bytes(); d.charge(len(name)) {
				f.CreatedBy = string(name)
			}
		case FileColumnOrders:
			d.List(func() {
				known := false
				d.Struct(func(order int) { known = order == OrderTypeDefined || order == OrderIEEE754 })
				f.Ordered = append(f.Ordered, known)
			})
		}
	})
	d.Require(grouped && len(f.Schema) > 0)
	return f
}

func (f *Footer) decodeKeyValue(d *footerDecoder) {
	var key, value []byte
	d.Struct(func(id int) {
		switch id {
		case KeyValueKey:
			key = d.Bytes()
		case KeyValueValue:
			value = d.Bytes()
		}
	})
	d.Require(key != nil)
	copies := 1
	if bytes.HasSuffix(key, []byte(":schema")) {
		copies = metadataCopies
	}
	if !d.charge(keyValueBytes + len(key) + copies*len(value)) {
		return
	}
	f.Keys = append(f.Keys, string(key))
	f.Values = append(f.Values, string(value))
}

func decodeRowGroup(d *footerDecoder, width int) RowGroup {
	if !d.charge(rowGroupBytes + width*chunkBytes) {
		return RowGroup{}
	}
	g := RowGroup{Rows: -1, Chunks: make([]Chunk, 0, width)}
	d.Struct(func(id int) {
		switch id {
		case RowGroupColumns:
			d.List(func() {
				if len(g.Chunks) < width || d.charge(2*chunkBytes) {
					g.Chunks = append(g.Chunks, decodeChunk(d.Decoder))
				}
			})
		case RowGroupNumRows:
			g.Rows = d.Int()
		}
	})
	d.Require(g.Rows >= 0)
	return g
}

func decodeChunk(d *thrift.Decoder) Chunk {
	c := Chunk{Values: -1, Stats: Statistics{Nulls: -1, NaNs: -1, Distinct: -1}}
	d.Struct(func(id int) {
		switch id {
		case ChunkFilePath:
			c.External = len(d.Bytes()) > 0
		case ChunkMetadata:
			c.decodeMetadata(d)
		case ChunkOffsetIndexOffset:
			c.OffsetIndex.Offset = d.Int()
		case ChunkOffsetIndexLength:
			c.OffsetIndex.Length = d.Int()
		case ChunkColumnIndexOffset:
			c.ColumnIndex.Offset = d.Int()
		case ChunkColumnIndexLength:
			c.ColumnIndex.Length = d.Int()
		case ChunkCryptoMetadata, ChunkEncryptedMetadata:
			c.Encrypted = true
		}
	})
	d.Require(c.Values >= 0 || c.Encrypted)
	return c
}

func (c *Chunk) decodeMetadata(d *thrift.Decoder) {
	dictionary, data := int64(0), int64(-1)
	c.Codec = -1
	d.Struct(func(id int) {
		switch id {
		case ColumnEncodings:
			d.List(func() { c.Encodings |= 1 << uint64(d.Int()) })
		case ColumnCodec:
			c.Codec = Codec(d.Int32())
		case ColumnNumValues:
			c.Values = d.Int()
		case ColumnUncompressedSize:
			c.UncompressedSize = d.Int()
		case ColumnCompressedSize:
			c.Pages.Length = d.Int()
		case ColumnDataPageOffset:
			data = d.Int()
		case ColumnDictionaryPageOffset:
			dictionary = d.Int()
		case ColumnStatistics:
			c.Stats.decode(d)
		case ColumnEncodingStats:
			d.List(func() { c.decodeEncodingStats(d) })
		case ColumnBloomOffset:
			c.Bloom.Offset = d.Int()
		case ColumnBloomLength:
			c.Bloom.Length = d.Int()
		}
	})
	d.Require(c.Codec >= 0 && data >= 0 && c.Pages.Length >= 0 && c.UncompressedSize >= 0)
	// Writers put 0 for a dictionary that is absent, and for the data of an empty chunk.
	c.Pages.Offset = data
	if dictionary > 0 && (dictionary < data || data == 0) {
		c.Pages.Offset = dictionary
	}
}

func (c *Chunk) decodeEncodingStats(d *thrift.Decoder) {
	var (
		page     PageType
		encoding Encoding
	)
	d.Struct(func(id int) {
		switch id {
		case EncodingStatsPageType:
			page = PageType(d.Int32())
		case EncodingStatsEncoding:
			encoding = Encoding(d.Int32())
		}
	})
	c.Unindexed = c.Unindexed || page != DictionaryPage && !encoding.Indexed()
}

func (s *Statistics) decode(d *thrift.Decoder) {
	var oldMin, oldMax []byte
	d.Struct(func(id int) {
		switch id {
		case StatsLegacyMax:
			oldMax = d.Bytes()
		case StatsLegacyMin:
			oldMin = d.Bytes()
		case StatsNullCount:
			s.Nulls = d.Int()
		case StatsDistinctCount:
			s.Distinct = d.Int()
		case StatsMax:
			s.Max = d.Bytes()
		case StatsMin:
			s.Min = d.Bytes()
		case StatsMaxExact:
			s.MaxExact = d.Bool()
		case StatsNaNCount:
			s.NaNs = d.Int()
		}
	})
	if s.Min == nil && s.Max == nil {
		s.Min, s.Max = oldMin, oldMax
		s.Legacy = true
	}
}
