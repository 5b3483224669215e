// Package footer shows what the footers of Parquet files say.
//
// footer.go scans them for SQL, as the rows of parquet_schema (schema.go) or of parquet_metadata (metadata.go), whose
// columns are DuckDB's. values.go appends those columns' values, and ranges.go adds up bounds over many files.
package footer

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// listing fills a table with the rows of one file.
type listing func(t *table, path string, d *parquetprivate.Footer)

// tableFunctions has the listing behind each name in SQL.
var tableFunctions = map[string]listing{"parquet_metadata": listChunks, "parquet_schema": listElements}

// Functions returns the names of the table functions.
func Functions() []string { return slices.Sorted(maps.Keys(tableFunctions)) }

// IsFunction reports whether a name is one of Functions.
func IsFunction(name string) bool { return tableFunctions[name] != nil }

type footers struct {
	list    listing
	access  storage.Access
	entries []storage.Entry
}

// NewSource returns the rows of one of Functions. A file is read only when the scan comes to it.
func NewSource(function string, access storage.Access, entries []storage.Entry) source.Source {
	return &footers{list: tableFunctions[function], access: access, entries: entries}
}

// Fields lists a blank footer, since the code that fills a column is also what names it.
func (f *footers) Fields() []column.Field {
	blank := &parquetprivate.Footer{
		Schema:    make([]parquetprivate.Element, 1),
		RowGroups: []parquetprivate.RowGroup{{Chunks: make([]parquetprivate.Chunk, 1)}},
	}
	var t table
	f.list(&t, "", blank)
	return t.fields
}

func (f *footers) Stats() source.Stats { return source.Stats{Rows: -1} }

func (f *footers) Scan(ctx context.Context, req source.Request) (source.Scan, error) {
	queue := mem.QueueOf(ctx)
	return source.Parts(len(f.entries), func(i int) source.Part {
		p := &part{ctx: ctx, req: &req, list: f.list, file: fileio.File{Entry: f.entries[i], Access: f.access}}
		p.place = queue.Join()
		p.claim = p.place.NewClaim(ctx, parquetprivate.ReadingFooter)
		return p
	}), nil
}

// part is the rows of one file.
type part struct {
	ctx  context.Context
	req  *source.Request
	list listing
	file fileio.File
	rows source.Part // nil until the footer is read

	place *mem.Place
	claim *mem.Claim
}

func (p *part) Close() {
	p.claim.Release()
	p.place.Leave()
}

func (p *part) Next() (*column.Batch, error) {
	if p.rows == nil {
		var d *parquetprivate.Footer
		err := p.place.Retry(p.ctx, func() (err error) {
			d, err = describe(p.ctx, p.file, p.claim)
			if err != nil {
				p.claim.Release()
			}
			return err
		})
		if err != nil {
			return nil, cmp.Or(p.ctx.Err(), err)
		}
		var t table
		p.list(&t, p.file.Path, d)
		columns := t.finish()
		p.rows = p.req.Whole(t.rows, func(i int) (*column.Vector, error) { return columns[i], nil })
	}
	return p.rows.Next()
}

func describe(ctx context.Context, file fileio.File, claim *mem.Claim) (*parquetprivate.Footer, error) {
	stored, err := file.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	opts := parquetio.OpenOptions{Name: file.Path}
	parquetprivate.ChargeFooter(&opts, claim)
	f, err := parquetio.Open(stored, stored.Size(), opts)
	if err != nil {
		return nil, err
	}
	return parquetprivate.Inspect(f).Describe()
}
