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
	body := IndexPage
	d.Struct(func(id int) {
		switch id {
		case 1:
			h.Type = PageType(d.Int32())
		case 2:
			h.UncompressedSize = int(d.Int32())
		case 3:
			h.Size = int(d.Int32())
		case 4:
			h.HasCRC = d.IsInt()
			h.CRC = uint32(d.Int())
		case 5, 7, 8:
			if body = PageType(id - 5); body == h.Type || h.Type < 0 {
				h.decodeBody(&d, body)
			}
		}
	})
	d.Require(h.Type >= 0 && h.Size >= 0 && h.UncompressedSize >= 0 && h.Values >= 0)
	d.Require(h.DefSize >= 0 && h.RepSize >= 0 && h.DefSize+h.RepSize <= min(h.Size, h.UncompressedSize))
	d.Require(body != IndexPage || h.Type == IndexPage || h.Type > DataPageV2)
	h.HeaderSize = d.Consumed()
	return h, d.Err()
}

func (h *PageHeader) decodeBody(d *thrift.Decoder, t PageType) {
	h.Values, h.Encoding = -1, -1
	v2 := t == DataPageV2
	d.Struct(func(id int) {
		switch {
		case id == 1:
			h.Values = int(d.Int32())
		case id == 2 && !v2, id == 4 && v2:
			h.Encoding = Encoding(d.Int32())
		case id == 3 && t == DataPage:
			h.DefEncoding = Encoding(d.Int32())
		case id == 4 && t == DataPage:
			h.RepEncoding = Encoding(d.Int32())
		case id == 5 && v2:
			h.DefSize = int(d.Int32())
		case id == 6 && v2:
			h.RepSize = int(d.Int32())
		case id == 7 && v2:
			h.Raw = !d.Bool()
		}
	})
	d.Require(h.Encoding >= 0)
}

// Location places a data page in the file and in its row group.
type Location struct {
	Extent
	FirstRow int64
}

// ReadOffsetIndex returns a chunk's data pages in order, or nil if it has no offset index.
func ReadOffsetIndex(s Source, c *Chunk, rows int64) ([]Location, error) {
	var pages []Location
	err := readIndex(s, c.OffsetIndex, "an offset index", func(d *thrift.Decoder, id int) {
		if id != 1 {
			return
		}
		end, row := c.Pages.Offset, int64(0)
		d.List(func() {
			p := decodeLocation(d)
			d.Require(p.Offset >= end && p.Length > 0 && s.Holds(p.Offset, p.Length))
			d.Require(p.FirstRow >= row && p.FirstRow <= rows && (pages != nil || p.FirstRow == 0))
			pages, end, row = append(pages, p), p.Offset+1, p.FirstRow
		})
	})
	return pages, err
}

func decodeLocation(d *thrift.Decoder) Location {
	p := Location{FirstRow: -1}
	d.Struct(func(id int) {
		switch id {
		case 1:
			p.Offset = d.Int()
		case 2:
			p.Length = d.Int()
		case 3:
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
		case 1:
			d.List(func() { x.AllNull = append(x.AllNull, d.Bool()) })
		case 2:
			d.List(func() { x.Min = append(x.Min, d.Bytes()) })
		case 3:
			d.List(func() { x.Max = append(x.Max, d.Bytes()) })
		case 5:
			d.List(func() { x.Nulls = append(x.Nulls, d.Int()) })
		case 8:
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
