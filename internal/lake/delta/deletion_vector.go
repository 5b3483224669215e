package delta

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/google/uuid"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// deletionVector says where the positions of a file's deleted rows are.
type deletionVector struct {
	Storage     string `json:"storageType"`
	Place       string `json:"pathOrInlineDv"`
	Offset      *int32 `json:"offset,omitempty"`
	Size        int32  `json:"sizeInBytes"`
	Cardinality int64  `json:"cardinality"`
}

// The values of deletionVector.Storage.
const (
	storedInline = "i"
	storedByPath = "p"
	storedByUUID = "u"
)

const (
	vectorFilePrefix = "deletion_vector_"
	vectorFileSuffix = ".bin"
	vectorMagic      = 1681511377
	wordBytes        = 4 // of the magic number, of a length and of a checksum
)

// id tells the vectors of one data file apart. It is "" for nil.
func (v *deletionVector) id() string {
	switch {
	case v == nil:
		return ""
	case v.Offset == nil:
		return v.Storage + v.Place
	}
	return v.Storage + v.Place + "@" + strconv.Itoa(int(*v.Offset))
}

// path returns the file that holds the vector, or "" if that is inline or nil.
func (v *deletionVector) path(l *log) (string, error) {
	const encodedUUID = 20
	switch {
	case v == nil || v.Storage == storedInline:
		return "", nil
	case v.Storage == storedByPath:
		return l.resolve(l.root, v.Place)
	case v.Storage == storedByUUID && len(v.Place) >= encodedUUID:
		dir := v.Place[:len(v.Place)-encodedUUID]
		if id, ok := decodeZ85(v.Place[len(dir):]); ok {
			return storage.Join(storage.Join(l.root, dir), vectorFilePrefix+uuid.UUID(id).String()+vectorFileSuffix), nil
		}
	}
	return "", damaged(l.path(""), "%q is not the place of a deletion vector", v.id())
}

// load reads the vector of a data file.
func (v *deletionVector) load(ctx context.Context, l *log, dataFile string) (*roaring64.Bitmap, error) {
	path, err := v.path(l)
	if err != nil {
		return nil, err
	}
	var data []byte
	if path == "" {
		path = l.path("")
		data, _ = decodeZ85(v.Place) // Nothing is then too short below.
		data = data[:min(max(int(v.Size), 0), len(data))]
	} else {
		data, err = v.read(ctx, l, path)
		if err != nil {
			return nil, err
		}
	}
	positions, err := parseBitmap(data)
	if err != nil {
		return nil, damaged(path, "the deletion vector of %s: %w", dataFile, err)
	}
	if count := positions.GetCardinality(); count != uint64(v.Cardinality) {
		return nil, damaged(path, "the deletion vector of %s has %d rows, and not %d", dataFile, count, v.Cardinality)
	}
	return positions, nil
}

// read returns the vector's bytes, which its file has between their length and their checksum.
func (v *deletionVector) read(ctx context.Context, l *log, path string) ([]byte, error) {
	file, err := l.access.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	offset := int64(1) // The file starts with the version of its format.
	if v.Offset != nil {
		offset = max(offset, int64(*v.Offset))
	}
	size := int64(v.Size)
	if size < 0 || offset+size+2*wordBytes > file.Size() {
		return nil, damaged(path, "it ends before the deletion vector at byte %d does", offset)
	}
	framed := make([]byte, size+2*wordBytes)
	if _, err := io.ReadFull(io.NewSectionReader(file, offset, int64(len(framed))), framed); err != nil {
		return nil, errs.Default(errs.IO, err)
	}
	data, checksum := framed[wordBytes:wordBytes+size], framed[wordBytes+size:]
	if int64(binary.BigEndian.Uint32(framed)) != size || binary.BigEndian.Uint32(checksum) != crc32.ChecksumIEEE(data) {
		return nil, damaged(path, "the deletion vector at byte %d does not match its length or its checksum", offset)
	}
	return data, nil
}

var errNoBitmap = errors.New("it is not a bitmap")

func parseBitmap(data []byte) (_ *roaring64.Bitmap, err error) {
	defer errs.Recover(&err)
	const countBytes = 8
	if len(data) < wordBytes+countBytes || binary.LittleEndian.Uint32(data) != vectorMagic {
		return nil, errNoBitmap
	}
	data = data[wordBytes:]
	// The library makes room for as many buckets as the bitmap claims.
	if binary.LittleEndian.Uint64(data) > uint64(len(data)/wordBytes) {
		return nil, errNoBitmap
	}
	positions := roaring64.New()
	_, err = positions.ReadFrom(bytes.NewReader(data))
	return positions, err
}

const z85Digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"

// decodeZ85 reads ZeroMQ's base 85, whose digits differ from those of encoding/ascii85.
func decodeZ85(text string) (data []byte, ok bool) {
	const digitsPerWord = 5
	if len(text)%digitsPerWord != 0 {
		return nil, false
	}
	for ; text != ""; text = text[digitsPerWord:] {
		var word uint64
		for i := range digitsPerWord {
			digit := strings.IndexByte(z85Digits, text[i])
			if digit < 0 {
				return nil, false
			}
			word = word*uint64(len(z85Digits)) + uint64(digit)
		}
		if word > math.MaxUint32 {
			return nil, false
		}
		data = binary.BigEndian.AppendUint32(data, uint32(word))
	}
	return data, true
}
