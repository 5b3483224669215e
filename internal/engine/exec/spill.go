package exec

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dustin/go-humanize"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// spillFile is the one file that a query spills to, in a private directory. It is made on first use.
type spillFile struct {
	mu      sync.Mutex
	dir     string
	file    *os.File
	size    int64
	unwatch func() bool
	buffers pool[[]byte]
	types   atomic.Pointer[[]*column.Type] // of the latest block
}

// extend returns the place for n more bytes. Cancelling ctx removes the file even if nobody closes the stream.
func (s *spillFile) extend(ctx context.Context, n int) (at int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		if s.dir == "" {
			s.dir, err = os.MkdirTemp("", "ursus-spill-")
			if err != nil {
				return 0, err
			}
		}
		name := filepath.Join(s.dir, "rows")
		s.file, err = os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return 0, err
		}
		_ = os.Remove(name) // where an open file can be unlinked, not even a killed process leaves it behind
		s.unwatch = context.AfterFunc(ctx, s.remove)
	}
	at = s.size
	s.size += int64(n)
	return at, nil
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

// typesOf returns the types of a batch's columns. Blocks in a row share one list, which for wide rows is large.
func (s *spillFile) typesOf(b *column.Batch) []*column.Type {
	hasType := func(v *column.Vector, t *column.Type) bool { return v.Type == t }
	if latest := s.types.Load(); latest != nil && slices.EqualFunc(b.Cols, *latest, hasType) {
		return *latest
	}
	types := each(b.Cols, func(v *column.Vector) *column.Type { return v.Type })
	s.types.Store(&types)
	return types
}

// block is a batch, kept as it is or encoded.
type block struct {
	batch *column.Batch
	types []*column.Type
	data  []byte // nil if it is in the spill file
	at    int64
	size  int
	rows  int
}

// placement is where and how a block is kept.
type placement uint8

const (
	asItIs  placement = iota
	encoded           // in memory, contiguous and pinning nothing
	onDisk
)

// spillIf returns onDisk or asItIs.
func spillIf(spill bool) placement {
	if spill {
		return onDisk
	}
	return asItIs
}

func (t *task) spillError(err error) error {
	if cancelled := t.cancelled(); cancelled != nil {
		return cancelled
	}
	return errs.New(errs.IO, "spilling to the temporary directory, past ursus.memory_limit: %w", err)
}

// keep returns a block of b.
func (t *task) keep(b *column.Batch, where placement) (block, error) {
	if where == asItIs {
		return block{batch: b, rows: b.Len}, nil
	}
	if b.Len == 1 {
		if err := t.checkRowFits(b); err != nil {
			return block{}, err
		}
	}
	data, _ := t.disk.buffers.get()
	data = data[:0]
	for _, v := range b.Cols {
		data = column.AppendEncoded(data, v)
	}
	defer t.disk.buffers.put(data)
	out := block{types: t.disk.typesOf(b), size: len(data), rows: b.Len}
	if where == encoded {
		out.data = append(alignedBytes(len(data))[:0], data...)
		return out, nil
	}
	var err error
	out.at, err = t.disk.extend(t.root, len(data))
	if err == nil {
		_, err = t.disk.file.WriteAt(data, out.at)
	}
	if err != nil {
		return block{}, t.spillError(err)
	}
	t.stats.spill(len(data))
	return out, nil
}

// checkRowFits refuses to spill a row so large that the copies of it which spilling and merging hold would pass the
// memory limit.
func (t *task) checkRowFits(row *column.Batch) error {
	size := row.CopySize()
	if size <= expr.PieceBytes {
		return nil
	}
	claim := mem.NewClaim(t.ctx, "spilling a row of "+humanize.Bytes(uint64(size)))
	defer claim.Release()
	return claim.Grow(blocksInMerge * size)
}

// alignedBytes returns n bytes, a multiple of 8, that are aligned for 64-bit values.
func alignedBytes(n int) []byte { return mem.Bytes(mem.Raw[uint64](n / 8)) }

// load returns a block's batch.
func (t *task) load(b block) (*column.Batch, error) {
	if b.batch != nil {
		return b.batch, nil
	}
	data := column.Decoder(b.data)
	if data == nil {
		data = alignedBytes(b.size)
		if _, err := t.disk.file.ReadAt(data, b.at); err != nil {
			return nil, t.spillError(err)
		}
	}
	return &column.Batch{Len: b.rows, Cols: each(b.types, data.Vector)}, nil
}

// spool is a list of blocks. Many workers may add to it, and later many may read it.
type spool struct {
	mu     sync.Mutex
	blocks []block
	rows   int
}

func spoolOf(blocks []block) *spool {
	s := &spool{blocks: blocks}
	for _, b := range blocks {
		s.rows += b.rows
	}
	return s
}

func (s *spool) add(t *task, b *column.Batch, where placement) error {
	kept, err := t.keep(b, where)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if n := len(s.blocks); n > 0 && s.blocks[n-1].types != nil {
		kept.types = s.blocks[n-1].types // one list serves all the blocks
	}
	s.blocks = append(s.blocks, kept)
	s.rows += b.Len
	return nil
}

// bytes returns the size of the spool's encoded blocks.
func (s *spool) bytes() (n int64) {
	for _, b := range s.blocks {
		n += int64(b.size)
	}
	return n
}

// read returns an operator of the spool's rows, in order.
func (s *spool) read(t *task) operator {
	starts := []int{0} // the first block of each part, then the end
	rows := 0
	for i, b := range s.blocks {
		rows += b.rows
		if rows >= partBatches*t.BatchRows || i == len(s.blocks)-1 {
			starts = append(starts, i+1)
			rows = 0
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
