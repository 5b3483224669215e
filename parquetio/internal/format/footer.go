package format

import (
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

// tailGuess is read from the file's end at once, so that a small footer takes one request.
const tailGuess = 8 << 10

// ReadFooter finds and decodes the footer.
func ReadFooter(s Source) (*Footer, error) {
	if s.Size < 12 {
		return nil, errs.New(errs.Data, "not a Parquet file: it has only %d bytes", s.Size)
	}
	n := min(s.Size, tailGuess)
	tail, err := s.Bytes(s.Size-n, n)
	if err != nil {
		return nil, err
	}
	switch string(tail[n-4:]) {
	case "PAR1":
	case "PARE":
		return nil, errs.New(errs.Unsupported, "the file is encrypted, which is not supported")
	default:
		if head, err := s.Bytes(0, 4); err == nil && string(head) == "PAR1" {
			return nil, Damaged("it has no footer, so it is truncated or still being written")
		}
		return nil, errs.New(errs.Data, "not a Parquet file: it does not end in PAR1")
	}
	length := int64(binary.LittleEndian.Uint32(tail[n-8:]))
	if length > s.Size-12 {
		return nil, Damaged("its footer claims %d of its %d bytes", length, s.Size)
	}
	if length+8 > n {
		if tail, err = s.Bytes(s.Size-8-length, length); err != nil {
			return nil, err
		}
	} else {
		tail = tail[n-8-length : n-8]
	}
	d := thrift.NewDecoder(tail)
	f := decodeFooter(&d)
	if d.Err() != nil {
		return nil, Damaged("its footer cannot be read: %v", d.Err())
	}
	return f, nil
}

func decodeFooter(d *thrift.Decoder) *Footer {
	f := &Footer{}
	var grouped bool
	d.Struct(func(id int) {
		switch id {
		case 2:
			d.List(func() { f.Schema = append(f.Schema, decodeElement(d)) })
		case 4:
			width := 0
			d.List(func() {
				g := decodeRowGroup(d, width)
				f.RowGroups, width = append(f.RowGroups, g), len(g.Chunks)
			})
			grouped = true
		case 5:
			d.List(func() { f.decodeKeyValue(d) })
		case 6:
			f.CreatedBy = string(d.Bytes())
		case 7:
			d.List(func() {
				known := false
				d.Struct(func(order int) { known = order == 1 || order == 2 })
				f.Ordered = append(f.Ordered, known)
			})
		}
	})
	d.Require(grouped && len(f.Schema) > 0)
	return f
}

func (f *Footer) decodeKeyValue(d *thrift.Decoder) {
	var key, value []byte
	d.Struct(func(id int) {
		switch id {
		case 1:
			key = d.Bytes()
		case 2:
			value = d.Bytes()
		}
	})
	d.Require(key != nil)
	f.Keys, f.Values = append(f.Keys, string(key)), append(f.Values, string(value))
}

func decodeRowGroup(d *thrift.Decoder, width int) RowGroup {
	g := RowGroup{Rows: -1, Chunks: make([]Chunk, 0, width)}
	d.Struct(func(id int) {
		switch id {
		case 1:
			d.List(func() { g.Chunks = append(g.Chunks, decodeChunk(d)) })
		case 3:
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
		case 1:
			c.External = len(d.Bytes()) > 0
		case 3:
			c.decodeMetadata(d)
		case 4:
			c.OffsetIndex.Offset = d.Int()
		case 5:
			c.OffsetIndex.Length = d.Int()
		case 6:
			c.ColumnIndex.Offset = d.Int()
		case 7:
			c.ColumnIndex.Length = d.Int()
		case 8, 9:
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
		case 2:
			d.List(func() { c.Encodings |= 1 << uint64(d.Int()) })
		case 4:
			c.Codec = Codec(d.Int32())
		case 5:
			c.Values = d.Int()
		case 6:
			c.UncompressedSize = d.Int()
		case 7:
			c.Pages.Length = d.Int()
		case 9:
			data = d.Int()
		case 11:
			dictionary = d.Int()
		case 12:
			c.Stats.decode(d)
		case 13:
			d.List(func() { c.decodeEncodingStats(d) })
		case 14:
			c.Bloom.Offset = d.Int()
		case 15:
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
		case 1:
			page = PageType(d.Int32())
		case 2:
			encoding = Encoding(d.Int32())
		}
	})
	c.Unindexed = c.Unindexed || page != DictionaryPage && !encoding.Indexed()
}

func (s *Statistics) decode(d *thrift.Decoder) {
	var oldMin, oldMax []byte
	d.Struct(func(id int) {
		switch id {
		case 1:
			oldMax = d.Bytes()
		case 2:
			oldMin = d.Bytes()
		case 3:
			s.Nulls = d.Int()
		case 4:
			s.Distinct = d.Int()
		case 5:
			s.Max = d.Bytes()
		case 6:
			s.Min = d.Bytes()
		case 7:
			s.MaxExact = d.Bool()
		case 9:
			s.NaNs = d.Int()
		}
	})
	if s.Min == nil && s.Max == nil {
		s.Min, s.Max, s.Legacy = oldMin, oldMax, true
	}
}
