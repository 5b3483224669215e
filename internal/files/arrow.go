package files

import (
	"bufio"
	"cmp"
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/arrio"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/errs"
	"github.com/ursusbridge/ursusbridge/internal/source"
	"github.com/ursusbridge/ursusbridge/internal/vfs"
	"github.com/ursusbridge/ursusbridge/seams"
)

// arrowFile is an Arrow IPC file or stream as a source. Each record is a part.
type arrowFile struct {
	access vfs.Access
	entry  vfs.Entry
	fields []column.Field
}

func openArrow(ctx context.Context, access vfs.Access, e vfs.Entry) (*arrowFile, error) {
	a := &arrowFile{access: access, entry: e}
	s, err := a.open(ctx)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	a.fields, err = column.FromArrow(s.reader.Schema())
	return a, a.named(err)
}

func (a *arrowFile) named(err error) error {
	if err == nil {
		return nil
	}
	return errs.New(errs.KindOf(errs.Default(errs.Data, err)), "%s: %w", a.entry.Path, err)
}

// boundedAllocator refuses a size that a file this small cannot need, such as a damaged length.
// The ipc package turns its panic into an error.
type boundedAllocator struct {
	memory.Allocator
	limit int64
}

func bounded(limit int64) ipc.Option {
	return ipc.WithAllocator(boundedAllocator{memory.NewGoAllocator(), limit})
}

func (b boundedAllocator) Allocate(size int) []byte { return b.Reallocate(size, nil) }

func (b boundedAllocator) Reallocate(size int, old []byte) []byte {
	if int64(size) > b.limit {
		panic(errs.New(errs.Data, "a buffer claims %d bytes: the file is damaged", size))
	}
	return b.Allocator.Reallocate(size, old)
}

func (a *arrowFile) open(ctx context.Context) (s *arrowScan, err error) {
	in, err := openStream(ctx, a.access, a.entry)
	if err != nil {
		return nil, err
	}
	s = &arrowScan{file: a, Closer: in}
	defer func() {
		if r := recover(); r != nil {
			err = errs.New(errs.Data, "not a valid Arrow file: %v", r)
		}
		if err = a.named(err); err != nil {
			s.Close()
		}
	}()
	const ratio = 1 << 15 // the most that zstd compresses by
	alloc := bounded(min(in.file.Size()*ratio, 8<<30))
	buffered := bufio.NewReader(in)
	if head, _ := buffered.Peek(6); string(head) == "ARROW1" {
		if !in.inflated {
			s.reader, err = ipc.NewFileReader(io.NewSectionReader(in.file, 0, in.file.Size()), alloc)
			return s, err
		}
		_, _ = buffered.Discard(8) // a file is a stream between a mark and a footer
	}
	s.reader, err = ipc.NewReader(buffered, alloc)
	return s, err
}

func (a *arrowFile) Fields() []column.Field { return a.fields }

func (a *arrowFile) Stats() source.Stats { return source.Stats{Rows: -1} }

func (a *arrowFile) Scan(ctx context.Context, req source.Request) (source.Scan, error) {
	s, err := a.open(ctx)
	if err != nil {
		return nil, err
	}
	s.req, s.ctx = req, ctx
	return s, nil
}

type arrowScan struct {
	io.Closer
	file   *arrowFile
	ctx    context.Context
	req    source.Request
	row    int64
	reader interface {
		arrio.Reader
		Schema() *arrow.Schema
	}
}

func (s *arrowScan) read() (rec arrow.RecordBatch, err error) {
	defer func() {
		if r := recover(); r != nil {
			err = errs.New(errs.Data, "not a valid Arrow file: %v", r)
		}
	}()
	if rec, err = s.reader.Read(); err != nil {
		return nil, err
	}
	rec.Retain() // for good: its memory is the collector's
	return rec, seams.Validate(rec, s.row)
}

func (s *arrowScan) Next() (source.Part, error) {
	rec, err := s.read()
	if err == io.EOF {
		return nil, nil
	} else if err != nil {
		return nil, cmp.Or(s.ctx.Err(), s.file.named(err))
	}
	s.row += rec.NumRows()
	return s.req.Whole(int(rec.NumRows()), func(i int) (*column.Vector, error) {
		v, err := new(column.Importer).Vector(rec.Column(i).Data(), s.file.fields[i].Type)
		if err != nil {
			return nil, s.file.named(err)
		}
		return v.Slice(0, int(rec.NumRows())), nil
	}), nil
}
