package catalog

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"runtime"
	"sync"

	"github.com/tidwall/btree"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// scratchStep bounds the bytes of one call to the system, so that a cancellation never waits for long.
const scratchStep = 8 << 20

var errNoScratch = errors.New("no file can be made in the temporary directory")

// scratch is the file to which the tables in memory of one database spill. It exists only while it holds something.
//
// The files that queries and exports spill to only grow. This one may last as long as the process, so it reuses the
// space that is freed. A block fills as many holes as it needs, so the file grows only when it has none.
type scratch struct {
	mu        sync.Mutex
	file      *os.File
	size      int64
	holes     btree.Map[int64, int64] // the end of each by its start; no two touch
	shrinking bool
}

// block is some bytes in the scratch file.
type block struct {
	file    *os.File // stays open until the block is freed
	extents []extent
	crc     uint32
}

type extent struct{ start, end int64 }

// write returns a block with the bytes that encode gives, at least one. It must be freed.
func (s *scratch) write(ctx context.Context, encode func() []byte) (block, error) {
	if _, err := s.allocate(0); err != nil { // without a file, encoding would be in vain
		return block{}, err
	}
	data := encode()
	b, err := s.allocate(int64(len(data)))
	if err != nil {
		return block{}, err
	}
	if err := b.transfer(ctx, data, b.file.WriteAt); err != nil {
		s.free(b)
		return block{}, err
	}
	b.crc = crc32.ChecksumIEEE(data)
	return b, nil
}

// allocate finds room for n bytes, and makes the file if there is none.
func (s *scratch) allocate(n int64) (b block, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		s.file, err = localfs.CreateNameless("tables")
		if err != nil {
			return block{}, fmt.Errorf("%w: %w", errNoScratch, err)
		}
	}
	b.file = s.file
	for n > 0 {
		start, end, found := s.holes.PopMin()
		if !found {
			start = s.size
			end = start + n
			s.size = end
		}
		taken := min(n, end-start, scratchStep)
		if start+taken < end {
			s.holes.Set(start+taken, end)
		}
		b.extents = append(b.extents, extent{start, start + taken})
		n -= taken
	}
	return b, nil
}

// free gives a block's space back.
func (s *scratch) free(b block) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, hole := range b.extents {
		if end, touches := s.holes.Delete(hole.end); touches {
			hole.end = end
		}
		s.holes.Descend(hole.start, func(start, end int64) bool {
			if end == hole.start {
				hole.start = start
			}
			return false
		})
		s.holes.Set(hole.start, hole.end)
		if hole.end == s.size && !s.shrinking {
			s.shrinking = true
			go s.shrink() // the system takes a while over gigabytes
		}
	}
}

// shrink cuts off the hole at the end of the file, and closes a file that is left empty.
func (s *scratch) shrink() {
	for s.shrinkOneStep() {
	}
}

// shrinkOneStep reports whether there was anything to cut off.
func (s *scratch) shrinkOneStep() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	start, end, found := s.holes.Max()
	if !found || end < s.size {
		s.shrinking = false
		return false
	}
	s.size = max(start, end-scratchStep)
	if s.size > start {
		s.holes.Set(start, s.size)
	} else {
		s.holes.Delete(start)
	}
	if s.size > 0 {
		_ = s.file.Truncate(s.size) // if this fails, the space is still used again
		return true
	}
	_ = s.file.Close()
	if runtime.GOOS == "windows" { // elsewhere it lost its name at once, and another file may have that by now
		_ = os.Remove(s.file.Name())
	}
	s.file = nil
	return true
}

// read returns what was written.
func (b *block) read(ctx context.Context) ([]byte, error) {
	var size int64
	for _, e := range b.extents {
		size += e.end - e.start
	}
	data := mem.RawBytes(int(size))
	if err := b.transfer(ctx, data, b.file.ReadAt); err != nil {
		return nil, err
	}
	if crc32.ChecksumIEEE(data) != b.crc {
		return nil, errors.New("the scratch file changed after it was written")
	}
	return data, nil
}

// transfer reads or writes each extent.
func (b *block) transfer(ctx context.Context, data []byte, move func([]byte, int64) (int, error)) error {
	for _, e := range b.extents {
		if err := ctx.Err(); err != nil {
			return err
		}
		n, err := move(data[:e.end-e.start], e.start)
		if err != nil {
			return err
		}
		data = data[n:]
	}
	return nil
}
