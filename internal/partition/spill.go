package partition

import (
	"bufio"
	"hash/crc32"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/errs"
	"github.com/ursusbridge/ursusbridge/internal/mem"
	"github.com/ursusbridge/ursusbridge/internal/vfs"
)

// spill is a scratch file of batches, each of which belongs to a bucket.
type spill struct {
	fs      vfs.FS
	name    string
	file    vfs.Writer
	w       *bufio.Writer
	r       vfs.File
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

func newSpill(fsys vfs.FS, name string) (*spill, error) {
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
		s.buffer, s.types = appendVector(s.buffer, v), append(s.types, v.Type)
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
		d, b := decoder{data}, &column.Batch{}
		for _, t := range s.types {
			b.Cols = append(b.Cols, d.vector(t))
		}
		b.Len = b.Cols[0].Len
		if err := visit(b); err != nil {
			return err
		}
	}
	return nil
}

// appendVector encodes v's buffers as they are, each after its length and padded to whole words.
func appendVector(out []byte, v *column.Vector) []byte {
	if v = v.Expand(); v.Layout == column.Views {
		if flat, ok := v.ToOffsets(); ok {
			v = flat
		}
	}
	if !v.Type.IsNested() {
		v = v.Compact()
	}
	out = appendWords(out, v.Len, int(v.Layout), len(v.Blocks))
	for _, b := range append([][]byte{v.Valid, v.Data, v.Chars}, v.Blocks...) {
		out = append(append(appendWords(out, len(b)), b...), make([]byte, -len(b)&7)...)
	}
	if v.Layout == column.Dict {
		out = appendVector(out, v.Base)
	}
	for _, kid := range v.Kids {
		out = appendVector(out, kid)
	}
	return out
}

func appendWords(out []byte, words ...int) []byte {
	for _, w := range words {
		out = append(out, mem.Bytes([]int64{int64(w)})...)
	}
	return out
}

// decoder undoes appendVector, on bytes that passed their checksum. Vectors share those bytes.
type decoder struct{ rest []byte }

func (d *decoder) word() int {
	w := mem.Cast[int64](d.rest)[0]
	d.rest = d.rest[8:]
	return int(w)
}

func (d *decoder) bytes() []byte {
	n := d.word()
	if n == 0 {
		return nil
	}
	b := d.rest[:n:n]
	d.rest = d.rest[(n+7)&^7:]
	return b
}

func (d *decoder) vector(t *column.Type) *column.Vector {
	v := &column.Vector{Type: t, Len: d.word(), Layout: column.Layout(d.word()), Blocks: make([][]byte, d.word())}
	v.Valid, v.Data, v.Chars = d.bytes(), d.bytes(), d.bytes()
	for i := range v.Blocks {
		v.Blocks[i] = d.bytes()
	}
	if v.Layout == column.Dict {
		v.Base = d.vector(t)
	}
	for _, f := range t.Fields {
		v.Kids = append(v.Kids, d.vector(f.Type))
	}
	return v
}
