package parquetio

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/prune"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/scan"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/tree"
	"github.com/ursusbridge/ursusbridge/seams"
)

// OpenOptions say how a file is opened.
type OpenOptions struct {
	// Name is put before every error about the file.
	Name string
	// Int96Unit is the unit of 96-bit timestamps: "s", "ms", "us" or "ns". The default for INT96 is "us" if Spark
	// wrote the file, and else "ns". For a TIMESTAMP of twelve bytes it is the unit that the file states.
	Int96Unit string

	privateOpenSettings //nolint:unused // parquetprivate calls its methods
}

// privateOpenSettings gives the embedded field an unexported name.
type privateOpenSettings = parquetprivate.OpenSettings //nolint:unused // as its field

// File is a Parquet file whose footer has been read. It is safe for concurrent use.
type File struct {
	name    string
	source  format.Source
	footer  *format.Footer
	tree    *tree.Tree
	planner *scan.Planner
	parts   []scan.Part
	rows    int64

	privateHooks
	privateIntervals //nolint:unused // parquetprivate calls its methods
}

// privateHooks gives the embedded field an unexported name.
type privateHooks = parquetprivate.FileHooks

// Open reads the footer of the size bytes in r, which must stay readable while the File is in use.
func Open(r io.ReaderAt, size int64, opts OpenOptions) (*File, error) {
	f := &File{name: opts.Name, source: format.Source{R: r, Size: size, Claim: parquetprivate.FooterClaim(&opts)}}
	f.privateHooks = parquetprivate.NewFileHooks(f.categories, f.leaves, inspector{f})
	if err := f.open(opts); err != nil {
		return nil, f.named(err)
	}
	return f, nil
}

func (f *File) open(opts OpenOptions) (err error) {
	defer errs.Recover(&err)
	f.footer, err = format.ReadFooter(f.source)
	if err != nil {
		return err
	}
	if err := f.buildTree(opts); err != nil {
		return err
	}
	parquetprivate.SetParquetIntervals(f, f.tree.HasParquetInterval())
	// Some writers leave the file's own row count at 0, so the row groups are added up.
	for i := range f.footer.RowGroups {
		g := &f.footer.RowGroups[i]
		if g.Rows > math.MaxInt64-f.rows {
			return format.Damaged("row group %d claims %d rows", i, g.Rows)
		}
		if err := f.checkValueCounts(i); err != nil {
			return err
		}
		f.parts = append(f.parts, scan.Part{Group: g, FirstRow: f.rows})
		f.rows += g.Rows
	}
	return nil
}

// nodeBytes is about what an element of the schema takes in the tree, in the Arrow schema and in a plan.
const nodeBytes = 1 << 10

// buildTree makes the tree of the footer's schema, or shares that of a sibling.
func (f *File) buildTree(opts OpenOptions) (err error) {
	sibling, _ := parquetprivate.Sibling(&opts).(*File)
	if sibling != nil && sibling.tree.Serves(sibling.footer, f.footer) {
		f.tree = sibling.tree
		f.planner = sibling.planner
		f.footer.Schema = sibling.footer.Schema // one copy is enough to keep
		f.footer.Values = sibling.footer.Values
		return nil
	}
	if err := f.source.Charge(int64(nodeBytes * len(f.footer.Schema))); err != nil {
		return err
	}
	f.tree, err = tree.Build(f.footer, opts.Int96Unit)
	if err != nil {
		return err
	}
	for _, leaf := range f.tree.Leaves {
		leaf.UnitOption = parquetprivate.UnitOption(&opts)
	}
	f.planner = &scan.Planner{Tree: f.tree}
	return nil
}

// checkValueCounts compares a row group's rows with the values of its chunks, nulls included.
// Each row has at least one value in every leaf, and exactly one in a leaf that no list encloses.
func (f *File) checkValueCounts(rowGroup int) error {
	g := &f.footer.RowGroups[rowGroup]
	for k, leaf := range f.tree.Leaves {
		c := &g.Chunks[k]
		tooFew := c.Values < g.Rows
		tooMany := leaf.Rep == 0 && c.Values > g.Rows
		if !c.Encrypted && (tooFew || tooMany) {
			name := strings.Join(leaf.Path(), ".")
			return format.Damaged("row group %d has %d rows, but %d values of column %q", rowGroup, g.Rows, c.Values, name)
		}
	}
	return nil
}

// named puts the file's name before an error.
func (f *File) named(err error) error {
	if f.name == "" {
		return err
	}
	return fmt.Errorf("%s: %w", f.name, err)
}

// Schema returns the file's Arrow schema. Units, zones, extension types and metadata come from the
// stored Arrow schema, if there is one. Layouts do not: text is utf8, and a list has 32-bit offsets.
func (f *File) Schema() *arrow.Schema { return f.tree.Schema }

// NumRows returns the number of rows, from the footer.
func (f *File) NumRows() int64 { return f.rows }

// CreatedBy returns the name that the file's writer gave itself.
func (f *File) CreatedBy() string { return f.footer.CreatedBy }

// Metadata returns the file's key-value metadata, without its stored schemas. Dates and timestamps are read
// in the Gregorian calendar, so the keys with which Spark states its legacy calendar are left out too.
func (f *File) Metadata() map[string]string { return f.tree.Schema.Metadata().ToMap() }

// RowGroup describes a row group.
type RowGroup struct {
	Rows    int64
	Bytes   int64 // in the file
	Columns []ColumnChunk
}

// ColumnChunk describes one leaf column of a row group.
type ColumnChunk struct {
	Path                     []string // in the Parquet schema
	Type, Codec              string   // as the format names them
	Encodings                []string
	Values                   int64 // nulls included
	Bytes, UncompressedBytes int64
	PageIndex, BloomFilter   bool
}

// NumRowGroups returns the number of row groups.
func (f *File) NumRowGroups() int { return len(f.parts) }

// RowGroupRows returns the number of rows in one row group.
func (f *File) RowGroupRows(rowGroup int) int64 { return f.parts[rowGroup].Group.Rows }

// RowGroups describes every column chunk of every row group.
func (f *File) RowGroups() []RowGroup {
	groups := make([]RowGroup, len(f.parts))
	for i, part := range f.parts {
		g := RowGroup{Rows: part.Group.Rows, Columns: make([]ColumnChunk, len(f.tree.Leaves))}
		for k, leaf := range f.tree.Leaves {
			g.Columns[k] = describeChunk(leaf, &part.Group.Chunks[k])
			g.Bytes += g.Columns[k].Bytes
		}
		groups[i] = g
	}
	return groups
}

func describeChunk(leaf *tree.Node, c *format.Chunk) ColumnChunk {
	out := ColumnChunk{
		Path:              leaf.Path(),
		Type:              leaf.Element.Type.String(),
		Codec:             c.Codec.String(),
		Values:            c.Values,
		Bytes:             c.Pages.Length,
		UncompressedBytes: c.UncompressedSize,
		PageIndex:         c.ColumnIndex.Offset > 0 && c.OffsetIndex.Offset > 0,
		BloomFilter:       c.Bloom.Offset > 0,
	}
	// Encodings has one bit for each encoding.
	for e := format.Encoding(0); c.Encodings>>e != 0; e++ {
		if c.Encodings>>e&1 == 1 {
			out.Encodings = append(out.Encodings, e.String())
		}
	}
	return out
}

// categories is the function behind [parquetprivate.Categories].
func (f *File) categories(leaf int) (_ arrow.ArrayData, err error) {
	defer errs.Recover(&err)
	leaves := f.tree.ArrowLeaves
	if leaf < 0 || leaf >= len(leaves) || leaves[leaf].Storage.ID() != arrow.DICTIONARY {
		return nil, f.named(errs.New(errs.Invalid, "leaf %d is not a dictionary", leaf))
	}
	values, err := scan.Categories(leaves[leaf], f.source, f.footer.RowGroups)
	if err != nil {
		return nil, f.named(err)
	}
	return values, nil
}

// ColumnStats is what the footer says of a column over the whole file.
type ColumnStats struct {
	Nulls    int64       // -1 when unknown
	Distinct int64       // the most in any row group, or -1
	Bounds   arrow.Array // a lower and an upper bound of a number or a time, or nil
}

// Stats returns the statistics of the column at a path through structs. It reads nothing.
func (f *File) Stats(column []string) ColumnStats {
	leaf, err := f.tree.Find(column)
	if err != nil || leaf.Kind != tree.Leaf {
		return ColumnStats{Nulls: -1, Distinct: -1}
	}
	total := prune.Total(leaf, f.footer)
	stats := ColumnStats{Nulls: total.Nulls, Distinct: total.Distinct}
	_, fixedWidth := leaf.Storage.(arrow.FixedWidthDataType)
	id := leaf.Storage.ID()
	if fixedWidth && id != arrow.BOOL && id != arrow.DICTIONARY && total.Min != nil {
		values := seams.Inert(slices.Concat(total.Min, total.Max))
		stats.Bounds = array.MakeFromData(array.NewData(leaf.Type(), 2, []*memory.Buffer{nil, values}, nil, 0, 0))
	}
	return stats
}
