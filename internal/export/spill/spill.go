// Package spill is the scratch file in which an export sets rows aside, by bucket.
package spill

import (
	"bufio"
	"hash/crc32"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// Buckets is how many buckets a file has.
const Buckets = 128

// File is a scratch file of batches, each of which belongs to a bucket.
type File struct {
	fs      localfs.FS
	name    string
	file    localfs.Writer
	w       *bufio.Writer
	r       storage.File
	size    int64
	types   []*column.Type
	buckets [Buckets][]extent
	buffer  []byte
}

// extent is where one batch lies in the file.
type extent struct {
	offset int64
	size   int
	crc    uint32
}

const writeBufferBytes = 64 << 10

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// New creates a file, which must be closed.
func New(fsys localfs.FS, name string) (*File, error) {
	file, err := fsys.Create(name)
	if err != nil {
		return nil, err
	}
	s := &File{fs: fsys, name: name, file: file, w: bufio.NewWriterSize(file, writeBufferBytes)}
	s.r, err = fsys.Open(name)
	if err != nil {
		s.Close()
		return nil, err
	}
	_ = fsys.Remove(name) // where an open file can lose its name, not even a killed process then leaves it behind
	return s, nil
}

// Close drops the file, which may be nil.
func (s *File) Close() {
	if s == nil {
		return
	}
	if s.r != nil {
		s.r.Close()
	}
	s.file.Close()
	_ = s.fs.Remove(s.name)
}

// Write adds a batch to a bucket. All batches have the same types.
func (s *File) Write(bucket int, b *column.Batch) error {
	s.buffer = s.buffer[:0]
	s.types = s.types[:0]
	for _, v := range b.Cols {
		s.buffer = column.AppendEncoded(s.buffer, v)
		s.types = append(s.types, v.Type)
	}
	written := extent{offset: s.size, size: len(s.buffer), crc: crc32.Checksum(s.buffer, castagnoli)}
	s.buckets[bucket] = append(s.buckets[bucket], written)
	s.size += int64(len(s.buffer))
	_, err := s.w.Write(s.buffer)
	return err
}

// Read calls visit for the bucket's batches, in the order in which they were written.
func (s *File) Read(bucket int, visit func(*column.Batch) error) error {
	if err := s.w.Flush(); err != nil {
		return err
	}
	for _, at := range s.buckets[bucket] {
		data := mem.RawBytes(at.size)
		if n, err := s.r.ReadAt(data, at.offset); n < len(data) {
			return errs.Default(errs.IO, err)
		}
		if crc32.Checksum(data, castagnoli) != at.crc {
			return errs.New(errs.IO, "the scratch file %s changed after it was written", s.name)
		}
		decoder := column.Decoder(data)
		b := &column.Batch{}
		for _, t := range s.types {
			b.Cols = append(b.Cols, decoder.Vector(t))
		}
		b.Len = b.Cols[0].Len
		if err := visit(b); err != nil {
			return err
		}
	}
	return nil
}
