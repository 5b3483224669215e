// Package bloom builds and probes Parquet's split-block bloom filters.
package bloom

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/thrift"
)

var probeSalts = [8]uint32{0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d, 0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31}

// MayContain reports whether the filter at offset may hold any of values, which are in the plain
// encoding without a length. For a few values it reads only their own blocks.
func MayContain(s format.Source, offset int64, values [][]byte) (bool, error) {
	const block, fewValues = 32, 4
	bits, err := locateBits(s, offset)
	if err != nil || bits.Length == 0 {
		return true, err
	}
	var whole []byte
	if len(values) > fewValues {
		if whole, err = s.Bytes(bits.Offset, bits.Length); err != nil {
			return true, err
		}
	}
	for _, v := range values {
		hash := xxhash.Sum64(v)
		at := int64(hash>>32*uint64(bits.Length/block)>>32) * block
		var words []byte
		if whole != nil {
			words = whole[at:]
		} else if words, err = s.Bytes(bits.Offset+at, block); err != nil {
			return true, err
		}
		found := uint32(1)
		for i, salt := range probeSalts {
			found &= binary.LittleEndian.Uint32(words[4*i:]) >> (uint32(hash) * salt >> 27)
		}
		if found == 1 {
			return true, nil
		}
	}
	return false, nil
}

// locateBits reads a filter's header. It returns nothing for a kind of filter that it does not know.
func locateBits(s format.Source, offset int64) (format.Extent, error) {
	header, err := s.Bytes(offset, min(64, s.Size-offset))
	if err != nil {
		return format.Extent{}, err
	}
	var size, known int64
	d := thrift.NewDecoder(header)
	d.Struct(func(id int) {
		switch id {
		case 1:
			size = d.Int()
		case 2, 3, 4: // the algorithm, the hash and the compression
			d.Struct(func(member int) {
				if member == 1 {
					known++
				}
			})
		}
	})
	offset += int64(d.Consumed())
	if d.Err() != nil || known != 3 || size%32 != 0 || !s.Holds(offset, size) {
		return format.Extent{}, nil
	}
	return format.Extent{Offset: offset, Length: size}, nil
}
