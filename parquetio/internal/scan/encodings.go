package scan

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/alp"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/convert"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/delta"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/plain"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/rle"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/split"
)

// fixedDecoder starts on a page whose values are to be width bytes wide.
func fixedDecoder(el *format.Element, e format.Encoding, data []byte, width int) (plain.FixedDecoder, error) {
	t := el.Type
	switch {
	case t == format.Boolean && e == format.Plain:
		d := &booleans{}
		d.runs.ResetPacked(data, 1)
		return d, nil
	case t == format.Boolean && e == format.RLE:
		d := &booleans{}
		runs, _, _ := splitSized(data) // a page of nulls may have no length
		d.runs.Reset(runs, 1)
		return d, nil
	case t == format.Boolean: // it has no other encoding
	case t == format.ByteArray, t == format.FixedLenByteArray && e == format.DeltaByteArray:
		d, err := bytesDecoder(e, data)
		return &fixedWidthBytes{decoder: d, width: width, decimal: t == format.ByteArray}, err
	case e == format.Plain:
		return &plain.Fixed{Data: data, Width: width}, nil
	case e == format.ByteStreamSplit:
		return split.NewDecoder(data, width)
	case e == format.DeltaBinaryPacked && t == format.Int32:
		return delta.NewInts[uint32](data)
	case e == format.DeltaBinaryPacked && t == format.Int64:
		return delta.NewInts[uint64](data)
	case e == format.ALP && t == format.Float:
		return alp.NewDecoder[float32, int32](data)
	case e == format.ALP && t == format.Double:
		return alp.NewDecoder[float64, int64](data)
	}
	return nil, unsupported(e, el.Type)
}

func bytesDecoder(e format.Encoding, data []byte) (plain.BytesDecoder, error) {
	switch e {
	case format.Plain:
		return &plain.Bytes{Data: data}, nil
	case format.DeltaLengthByteArray:
		return delta.NewLengths(data)
	case format.DeltaByteArray:
		return delta.NewPrefixes(data)
	}
	return nil, unsupported(e, format.ByteArray)
}

// decoderBytes returns what the decoder of a page holds, besides the page and the values that it has returned.
func decoderBytes(e format.Encoding, page []byte) int {
	const lengths = blockEntries * lengthBytes
	switch e {
	case format.DeltaLengthByteArray:
		return lengths
	case format.DeltaByteArray: // it writes a value out before anyone can count it, but none is longer than the page
		return 2*lengths + len(page)
	}
	return 0
}

func unsupported(e format.Encoding, t format.Type) error {
	return errs.New(errs.Unsupported, "the encoding %v is not supported for %v", e, t)
}

// booleans gives a byte for each bit.
type booleans struct {
	runs rle.Decoder
	out  []byte
}

func (d *booleans) Next(n int) ([]byte, error) {
	d.out = slices.Grow(d.out[:0], n)[:n]
	return d.out, d.runs.ReadBytes(d.out)
}

// fixedWidthBytes gives byte arrays one width: decimals are sign-extended to it, and others must have it.
type fixedWidthBytes struct {
	decoder plain.BytesDecoder
	width   int
	decimal bool
	spans   [128]plain.Span
	out     []byte
}

func (d *fixedWidthBytes) Next(n int) ([]byte, error) {
	d.out = d.out[:0]
	for n > 0 {
		buf, k, err := d.decoder.Next(d.spans[:min(n, len(d.spans))])
		if err != nil {
			return nil, err
		}
		for _, s := range d.spans[:k] {
			value := buf[s.Start:][:s.Len]
			used := len(d.out)
			switch {
			case d.decimal:
				d.out = slices.Grow(d.out, d.width)[:used+d.width]
				if err := convert.SignExtend(d.out[used:], value); err != nil {
					return nil, err
				}
			case len(value) != d.width:
				return nil, format.Damaged("a value has %d bytes, not %d", len(value), d.width)
			default:
				d.out = append(d.out, value...)
			}
		}
		n -= k
	}
	return d.out, nil
}
