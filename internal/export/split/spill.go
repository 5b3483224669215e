package split

import (
	"bufio"
	"hash/crc32"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// spill is a scratch file of batches, each of which belongs to a bucket.
type spill struct {
	fs      localfs.FS
	name    string
	file    localfs.Writer
	w       *bufio.Writer
	r       storage.File
	size    int64
	types   []*column.Type
	buckets [fanOut][]segment
	buffer  []byte
}

type segment struct {
	offset int64
	size   int
	crc    uint32
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func newSpill(fsys localfs.FS, name string) (*spill, error) {
	file, err := fsys.Create(name)
	if err != nil {
		return nil, err
	}
	s := &spill{fs: fsys, name: name, file: file, w: bufio.NewWriterSize(file, 64<<10)}
	if s.r, err = fsys.Open(name); err != nil {
		s.close()
		return nil, err
	}
	_ = fsys.Remove(name) // where an open file can lose its name, even kill -9 then leaves nothing
	return s, nil
}

func (s *spill) close() {
	if s == nil {
		return
	}
	if s.r != nil {
		s.r.Close()
	}
	s.file.Close()
	_ = s.fs.Remove(s.name)
}

func (s *spill) write(bucket int, b *column.Batch) error {
	s.buffer, s.types = s.buffer[:0], s.types[:0]
	for _, v := range b.Cols {
		s.buffer, s.types = column.AppendEncoded(s.buffer, v), append(s.types, v.Type)
	}
	s.buckets[bucket] = append(s.buckets[bucket], segment{s.size, len(s.buffer), crc32.Checksum(s.buffer, castagnoli)})
	s.size += int64(len(s.buffer))
	_, err := s.w.Write(s.buffer)
	return err
}

// read calls visit for the bucket's batches, in the order in which they were written.
func (s *spill) read(bucket int, visit func(*column.Batch) error) error {
	if err := s.w.Flush(); err != nil {
		return err
	}
	for _, seg := range s.buckets[bucket] {
		data := mem.Bytes(mem.Raw[uint64](seg.size / 8))
		if n, err := s.r.ReadAt(data, seg.offset); n < len(data) {
			return errs.Default(errs.IO, err)
		}
		if crc32.Checksum(data, castagnoli) != seg.crc {
			return errs.New(errs.IO, "the scratch file %s changed after it was written", s.name)
		}
		d, b := column.Decoder(data), &column.Batch{}
		for _, t := range s.types {
			b.Cols = append(b.Cols, d.Vector(t))
		}
		b.Len = b.Cols[0].Len
		if err := visit(b); err != nil {
			return err
		}
	}
	return nil
}
