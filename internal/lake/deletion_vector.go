package lake

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// Both formats store a deletion vector alike, as a magic number and a portable roaring bitmap. In a file, those lie
// between their length and their checksum.
const (
	vectorMagic = "\xd1\xd3\x39\x64"
	wordBytes   = 4
	// VectorFrameBytes is what the length and the checksum add.
	VectorFrameBytes = 2 * wordBytes
)

// bitmapRatio is what a bitmap takes in memory for each byte that it is stored in, if its positions are far apart.
const bitmapRatio = 8

// ReadDeletionVector reads the positions of so many deleted rows from a file. The size includes the frame.
func ReadDeletionVector(
	ctx context.Context, access storage.Access, path string, offset, size, rows int64,
) (*roaring64.Bitmap, error) {
	damaged := func(cause error) error {
		return errs.New(errs.Data, "%s is damaged: the deletion vector at byte %d: %s", path, offset, cause.Error())
	}
	file, err := access.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if offset < 0 || size < VectorFrameBytes || size > file.Size()-offset {
		return nil, damaged(errors.New("it does not lie within the file"))
	}
	claim := mem.NewClaim(ctx, "reading a deletion vector of "+path)
	defer claim.Release()
	if err := claim.Grow((1 + bitmapRatio) * size); err != nil {
		return nil, err
	}
	framed := make([]byte, size)
	if _, err := io.ReadFull(io.NewSectionReader(file, offset, size), framed); err != nil {
		return nil, errs.Default(errs.IO, err)
	}
	data := framed[wordBytes : size-wordBytes]
	length, checksum := binary.BigEndian.Uint32(framed), binary.BigEndian.Uint32(framed[size-wordBytes:])
	if int(length) != len(data) || checksum != crc32.ChecksumIEEE(data) {
		return nil, damaged(errors.New("it does not match its length or its checksum"))
	}
	positions, err := ParseDeletionVector(data, rows)
	if err != nil {
		return nil, damaged(err)
	}
	return positions, nil
}

// ParseDeletionVector is ReadDeletionVector for bytes without their frame.
func ParseDeletionVector(data []byte, rows int64) (_ *roaring64.Bitmap, err error) {
	defer errs.Recover(&err)
	const countBytes = 8
	bitmap, hasMagic := bytes.CutPrefix(data, []byte(vectorMagic))
	// The library makes room for as many buckets as the bitmap's first bytes claim.
	if !hasMagic || len(bitmap) < countBytes || binary.LittleEndian.Uint64(bitmap) > uint64(len(bitmap)/wordBytes) {
		return nil, errors.New("it is not a bitmap")
	}
	positions := roaring64.New()
	if _, err := positions.ReadFrom(bytes.NewReader(bitmap)); err != nil {
		return nil, err
	}
	if count := positions.GetCardinality(); count != uint64(rows) {
		return nil, fmt.Errorf("it has %d rows, and should have %d", count, rows)
	}
	return positions, positions.Validate()
}
