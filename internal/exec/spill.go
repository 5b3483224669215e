package exec

import (
	"context"
	"os"
	"path/filepath"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/errs"
	"github.com/ursusbridge/ursusbridge/internal/kernel"
	"github.com/ursusbridge/ursusbridge/internal/mem"
	"github.com/ursusbridge/ursusbridge/internal/source"
)

// spillFile is the one file that a query spills to, in a private directory. It is made on first use.
type spillFile struct {
	mu      sync.Mutex
	dir     string
	file    *os.File
	size    int64
	unwatch func() bool
	buffers pool[[]byte]
}

// extend returns the place for n more bytes. Cancelling ctx removes the file even if nobody closes the stream.
func (s *spillFile) extend(ctx context.Context, n int) (at int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		if s.dir == "" {
			if s.dir, err = os.MkdirTemp("", "ursus-spill-"); err != nil {
				return 0, err
			}
		}
		name := filepath.Join(s.dir, "rows")
		if s.file, err = os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
			return 0, err
		}
		_ = os.Remove(name) // where an open file can be unlinked, not even a killed process leaves it behind
		s.unwatch = context.AfterFunc(ctx, s.remove)
	}
	s.size += int64(n)
	return s.size - int64(n), nil
}

func (s *spillFile) remove() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file != nil {
		s.unwatch()
		_ = s.file.Close()
	}
	if s.dir != "" {
		_ = os.RemoveAll(s.dir)
		s.dir = ""
	}
}

// block is a batch, in memory or in the spill file.
type block struct {
	batch *column.Batch
	types []*column.Type
	at    int64
	size  int
	rows  int
}

func (t *task) spillError(err error) error {
	if cancelled := t.cancelled(); cancelled != nil {
		return cancelled
	}
	return errs.New(errs.IO, "spilling to the temporary directory, past ursus.memory_limit: %w", err)
}

// keep returns a block of b, which it writes out if spill is set.
func (t *task) keep(b *column.Batch, spill bool) (block, error) {
	if !spill {
		return block{batch: b, rows: b.Len}, nil
	}
	data, _ := t.disk.buffers.get()
	data = data[:0]
	for _, v := range b.Cols {
		data = appendVector(data, v)
	}
	defer t.disk.buffers.put(data)
	at, err := t.disk.extend(t.root, len(data))
	if err == nil {
		_, err = t.disk.file.WriteAt(data, at)
	}
	if err != nil {
		return block{}, t.spillError(err)
	}
	t.stats.spill(len(data))
	types := each(b.Cols, func(v *column.Vector) *column.Type { return v.Type })
	return block{types: types, at: at, size: len(data), rows: b.Len}, nil
}

// load returns a block's batch.
func (t *task) load(b block) (*column.Batch, error) {
	if b.batch != nil {
		return b.batch, nil
	}
	data := spilled(mem.Bytes(mem.Raw[uint64](b.size / 8)))
	if _, err := t.disk.file.ReadAt(data, b.at); err != nil {
		return nil, t.spillError(err)
	}
	return &column.Batch{Len: b.rows, Cols: each(b.types, data.vector)}, nil
}

// spool is a list of blocks. Many workers may add to it, and later many may read it.
type spool struct {
	mu     sync.Mutex
	blocks []block
	rows   int
}

func (s *spool) add(t *task, b *column.Batch, spill bool) error {
	kept, err := t.keep(b, spill)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.blocks, s.rows = append(s.blocks, kept), s.rows+b.Len
	return nil
}

// bytes returns what the spool has on disk.
func (s *spool) bytes() (n int64) {
	for _, b := range s.blocks {
		n += int64(b.size)
	}
	return n
}

// read returns an operator of the spool's rows, in order.
func (s *spool) read(t *task) operator {
	starts, rows := []int{0}, 0
	for i, b := range s.blocks {
		if rows += b.rows; rows >= partBatches*t.BatchRows || i == len(s.blocks)-1 {
			starts, rows = append(starts, i+1), 0
		}
	}
	return t.coalesced(source.Parts(len(starts)-1, func(i int) part {
		blocks := s.blocks[starts[i]:starts[i+1]]
		return &funcPart{next: func() (*column.Batch, error) {
			if len(blocks) == 0 {
				return nil, nil
			}
			defer t.stats.since(t.stats.now())
			b := blocks[0]
			blocks = blocks[1:]
			return t.load(b)
		}}
	}))
}

const (
	fanOut   = 16 // the partitions of an input that spills
	maxLevel = 8  // partitions of partitions go no deeper
)

// partitions holds spilled rows by the hash of their keys.
type partitions [fanOut]spool

// partitionOf writes, for each row of the keys, one of n partitions. Each level of partitioning is
// independent of the others.
func partitionOf(keys []*column.Vector, level, n int, out []int32) {
	hashes := make([]uint64, len(out))
	for i, v := range keys {
		kernel.Hash(v, hashes, i > 0)
	}
	salt := uint64(level+1) * 0x9e3779b97f4a7c15
	for i, h := range hashes {
		h = (h ^ salt) * 0xd6e8feb86659fd93
		h = (h ^ h>>32) * 0xd6e8feb86659fd93
		out[i] = int32(h >> 32 * uint64(n) >> 32)
	}
}

// add spills the rows of b, whose keys are at the given positions.
func (p *partitions) add(t *task, b *column.Batch, keys []int, level int) error {
	ids := make([]int32, b.Len)
	partitionOf(pick(b.Cols, keys), level, fanOut, ids)
	buckets := kernel.NewBuckets(ids, fanOut, t.poll)
	for i := range p {
		if rows := buckets.Of(i); len(rows) > 0 {
			if err := p[i].add(t, b.Filter(rows), true); err != nil {
				return err
			}
		}
	}
	return nil
}
