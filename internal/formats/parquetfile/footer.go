package parquetfile

import (
	"cmp"
	"context"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// schemaSize returns about the memory of a schema, and of the fields that are made of it.
func schemaSize(schema *arrow.Schema) int64 {
	size := fieldsSize(schema.Fields())
	for _, value := range schema.Metadata().Values() {
		size += int64(len(value))
	}
	return size
}

func fieldsSize(fields []arrow.Field) (size int64) {
	const fieldBytes = 512
	for _, f := range fields {
		size += int64(fieldBytes + len(f.Name))
		if nested, ok := f.Type.(arrow.NestedType); ok {
			size += fieldsSize(nested.Fields())
		}
	}
	return size
}

// categoriesSize returns about the memory of an Enum of these values, which keeps a copy and an index of them.
func categoriesSize(values arrow.ArrayData) int64 {
	const indexEntryBytes = 48
	return int64(len(arrowbuf.Bytes(values, 2)) + indexEntryBytes*values.Len())
}

// readFooter reads the footer of a file that is acquired. It may fail with mem.ErrWait.
// The caller releases the claim.
func (p *File) readFooter(ctx context.Context, place *mem.Place) (file *parquetio.File, claim *mem.Claim, err error) {
	claim = place.NewClaim(ctx, parquetprivate.ReadingFooter)
	opts := parquetio.OpenOptions{Name: p.handle.in.Path, Int96Unit: p.reader.Int96Unit}
	parquetprivate.NameUnitOption(&opts, unitOption)
	parquetprivate.ChargeFooter(&opts, claim)
	if last := p.reader.last.Load(); last != nil {
		parquetprivate.SetSibling(&opts, last.file)
	}
	file, err = parquetio.Open(p.handle, p.handle.size, opts)
	if err != nil {
		claim.Release()
		return nil, nil, cmp.Or(ctx.Err(), err)
	}
	return file, claim, nil
}

// Footer returns what the file says of itself, or nil after Forget. Its pages can be read only by a scan.
func (p *File) Footer() *parquetio.File { return p.footer.Load() }

// FooterSize returns about the memory that Forget would free.
func (p *File) FooterSize() int64 { return p.footerSize }

// Forget drops the footer. Each scan then reads it again, once its first part starts.
func (p *File) Forget() { p.footer.Store(nil) }

// Size returns about the memory that the file holds.
func (p *File) Size() int64 {
	if p.Footer() == nil {
		return p.summarySize
	}
	return p.summarySize + p.footerSize
}

// rereadFooter is a forgotten footer, as the parts of one scan share it.
type rereadFooter struct {
	mu    sync.Mutex
	file  *parquetio.File
	claim *mem.Claim
}

// get returns the file's footer, and reads it if need be. It may fail with mem.ErrWait.
func (r *rereadFooter) get(ctx context.Context, p *File, place *mem.Place) (_ *parquetio.File, err error) {
	if kept := p.Footer(); kept != nil {
		return kept, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.file == nil {
		r.file, r.claim, err = p.readFooter(ctx, place)
	}
	return r.file, err
}

func (r *rereadFooter) release() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.file != nil {
		r.claim.Release()
		r.file = nil
	}
}
