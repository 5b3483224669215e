package format

import "github.com/ursusbridge/ursusbridge/parquetio/internal/thrift"

// PageType says what a page holds.
type PageType int32

// The page types.
const (
	DataPage PageType = iota
	IndexPage
	DictionaryPage
	DataPageV2
)

// PageHeader is the header of any type of page.
type PageHeader struct {
	Type                     PageType
	HeaderSize               int
	Size, UncompressedSize   int
	CRC                      uint32
	HasCRC                   bool
	Values                   int // nulls included
	Encoding                 Encoding
	DefEncoding, RepEncoding Encoding // V1
	DefSize, RepSize         int      // V2
	Raw                      bool     // V2: the values are not compressed
}

// DecodePageHeader reads the header at the start of data. It returns thrift.ErrShort if data ends inside it.
func DecodePageHeader(data []byte) (PageHeader, error) {
	h := PageHeader{Type: -1, Size: -1, UncompressedSize: -1}
	d := thrift.NewDecoder(data)
	described := false
	d.Struct(func(id int) {
		switch id {
		case HeaderType:
			h.Type = PageType(d.Int32())
		case HeaderUncompressedSize:
			h.UncompressedSize = int(d.Int32())
		case HeaderCompressedSize:
			h.Size = int(d.Int32())
		case HeaderCRC:
			h.HasCRC = d.IsInt()
			h.CRC = uint32(d.Int())
		case HeaderDataPage, HeaderDictionaryPage, HeaderDataPageV2:
			if t := PageType(id - HeaderDataPage); t == h.Type || h.Type < 0 { // these fields are in the types' order
				h.decodeBody(&d, t)
				described = true
			}
		}
	})
	d.Require(h.Type >= 0 && h.Size >= 0 && h.UncompressedSize >= 0 && h.Values >= 0)
	d.Require(h.DefSize >= 0 && h.RepSize >= 0 && h.DefSize+h.RepSize <= min(h.Size, h.UncompressedSize))
	d.Require(described || h.Type == IndexPage || h.Type > DataPageV2)
	h.HeaderSize = d.Consumed()
	return h, d.Err()
}

func (h *PageHeader) decodeBody(d *thrift.Decoder, t PageType) {
	h.Values, h.Encoding = -1, -1
	d.Struct(func(id int) {
		switch t {
		case DataPage:
			h.decodeDataField(d, id)
		case DictionaryPage:
			h.decodeDictionaryField(d, id)
		case DataPageV2:
			h.decodeDataV2Field(d, id)
		}
	})
	d.Require(h.Encoding >= 0)
}

func (h *PageHeader) decodeDataField(d *thrift.Decoder, id int) {
	switch id {
	case DataPageNumValues:
		h.Values = int(d.Int32())
	case DataPageEncoding:
		h.Encoding = Encoding(d.Int32())
	case DataPageDefEncoding:
		h.DefEncoding = Encoding(d.Int32())
	case DataPageRepEncoding:
		h.RepEncoding = Encoding(d.Int32())
	}
}

func (h *PageHeader) decodeDictionaryField(d *thrift.Decoder, id int) {
	switch id {
	case DictionaryPageNumValues:
		h.Values = int(d.Int32())
	case DictionaryPageEncoding:
		h.Encoding = Encoding(d.Int32())
	}
}

func (h *PageHeader) decodeDataV2Field(d *thrift.Decoder, id int) {
	switch id {
	case DataPageV2NumValues:
		h.Values = int(d.Int32())
	case DataPageV2Encoding:
		h.Encoding = Encoding(d.Int32())
	case DataPageV2DefLength:
		h.DefSize = int(d.Int32())
	case DataPageV2RepLength:
		h.RepSize = int(d.Int32())
	case DataPageV2Compressed:
		h.Raw = !d.Bool()
	}
}

// MaxIndexBytes is the size past which a read does without a chunk's offset index or column index. It allows tens of
// thousands of pages.
const MaxIndexBytes = 1 << 20

// Location places a data page in the file and in its row group.
type Location struct {
	Extent
	FirstRow int64
}

// ReadOffsetIndex returns a chunk's data pages in order, or nil if it has no offset index.
func ReadOffsetIndex(s Source, c *Chunk, rows int64) ([]Location, error) {
	var pages []Location
	err := readIndex(s, c.OffsetIndex, "an offset index", func(d *thrift.Decoder, id int) {
		if id != OffsetIndexLocations {
			return
		}
		previous := Location{Extent: Extent{Offset: c.Pages.Offset - 1}}
		d.List(func() {
			p := decodeLocation(d)
			d.Require(p.Offset > previous.Offset && p.Length > 0 && s.Holds(p.Offset, p.Length))
			d.Require(p.FirstRow >= previous.FirstRow && p.FirstRow <= rows && (pages != nil || p.FirstRow == 0))
			pages = append(pages, p)
			previous = p
		})
	})
	return pages, err
}

func decodeLocation(d *thrift.Decoder) Location {
	p := Location{FirstRow: -1}
	d.Struct(func(id int) {
		switch id {
		case LocationOffset:
			p.Offset = d.Int()
		case LocationCompressedSize:
			p.Length = d.Int()
		case LocationFirstRow:
			p.FirstRow = d.Int()
		}
	})
	return p
}

// ColumnIndex holds the statistics of a chunk's data pages. The counts may be absent.
type ColumnIndex struct {
	AllNull     []bool
	Min, Max    [][]byte
	Nulls, NaNs []int64
}

// ReadColumnIndex returns a chunk's column index, which is empty if it has none.
func ReadColumnIndex(s Source, c *Chunk) (x ColumnIndex, err error) {
	err = readIndex(s, c.ColumnIndex, "a column index", func(d *thrift.Decoder, id int) {
		switch id {
		case ColumnIndexNullPages:
			d.List(func() { x.AllNull = append(x.AllNull, d.Bool()) })
		case ColumnIndexMins:
			d.List(func() { x.Min = append(x.Min, d.Bytes()) })
		case ColumnIndexMaxes:
			d.List(func() { x.Max = append(x.Max, d.Bytes()) })
		case ColumnIndexNullCounts:
			d.List(func() { x.Nulls = append(x.Nulls, d.Int()) })
		case ColumnIndexNaNCounts:
			d.List(func() { x.NaNs = append(x.NaNs, d.Int()) })
		}
	})
	return x, err
}

func readIndex(s Source, at Extent, what string, field func(*thrift.Decoder, int)) error {
	if at.Offset <= 0 || at.Length <= 0 {
		return nil
	}
	data, err := s.Bytes(at.Offset, at.Length)
	if err != nil {
		return err
	}
	d := thrift.NewDecoder(data)
	d.Struct(func(id int) { field(&d, id) })
	if d.Err() != nil {
		return Damaged("%s cannot be read: %v", what, d.Err())
	}
	return nil
}
