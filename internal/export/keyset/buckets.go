package keyset

import (
	"cmp"
	"context"

	"github.com/zeebo/xxh3"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/spill"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// blockBytes is how much of a bucket is gathered before it is written.
const blockBytes = 32 << 10

// The table uses the low bits of a hash, so buckets and their shares use higher ones.
const (
	shareShift  = 32
	bucketShift = 56
)

func shareOf(key []byte, shares uint64) uint64 {
	return (xxh3.Hash(key) % (1 << bucketShift) >> shareShift) % shares
}

// buckets holds entries in a scratch file, by the hashes of their keys. A bucket keeps their order.
type buckets struct {
	file    *spill.File
	pending [spill.Buckets][]byte
	sizes   [spill.Buckets]int64
}

func newBuckets(fsys localfs.FS, name string) (*buckets, error) {
	file, err := spill.New(fsys, name)
	return &buckets{file: file}, err
}

func (b *buckets) close() {
	if b != nil {
		b.file.Close()
	}
}

func (b *buckets) add(key, value []byte) error {
	bucket := int(xxh3.Hash(key)>>bucketShift) % spill.Buckets
	before := len(b.pending[bucket])
	block := appendEntry(b.pending[bucket], key, value)
	b.sizes[bucket] += int64(len(block) - before)
	if len(block) < blockBytes {
		b.pending[bucket] = block
		return nil
	}
	b.pending[bucket] = block[:0]
	bytes := column.New(column.Of(column.Uint8), block, nil)
	return b.file.Write(bucket, &column.Batch{Cols: []*column.Vector{bytes}, Len: len(block)})
}

func (b *buckets) read(ctx context.Context, bucket int, visit func(key, value []byte) error) error {
	err := b.file.Read(bucket, func(block *column.Batch) error {
		return cmp.Or(eachEntry(column.Values[byte](block.Cols[0]), visit), ctx.Err())
	})
	if err != nil {
		return err
	}
	return cmp.Or(eachEntry(b.pending[bucket], visit), ctx.Err())
}
