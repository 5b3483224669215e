package delta

import (
	"context"
	"encoding/binary"
	"math"
	"strconv"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/google/uuid"

	"github.com/ursusbridge/ursusbridge/internal/lake"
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
	if path != "" {
		offset := int64(1) // The file starts with the version of its format.
		if v.Offset != nil {
			offset = max(offset, int64(*v.Offset))
		}
		return lake.ReadDeletionVector(ctx, l.access, path, offset, int64(v.Size)+lake.VectorFrameBytes, v.Cardinality)
	}
	data, _ := decodeZ85(v.Place) // Invalid digits give no bytes, which the parser below refuses.
	data = data[:min(max(int(v.Size), 0), len(data))]
	positions, err := lake.ParseDeletionVector(data, v.Cardinality)
	if err != nil {
		return nil, damaged(l.path(""), "the deletion vector of %s: %w", dataFile, err)
	}
	return positions, nil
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
