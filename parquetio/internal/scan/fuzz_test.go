package scan

import (
	"bytes"
	"context"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/testing/damage"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/thrift"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/tree"
	"github.com/ursusbridge/ursusbridge/seams"
)

// sampleLeaf is one column chunk of a sample, whose pages the fuzzer replaces.
type sampleLeaf struct {
	file  []byte
	tree  *tree.Tree
	group format.RowGroup
	index int    // among the chunks
	name  string // of the top-level column
}

func sampleLeaves(f *testing.F) (leaves []sampleLeaf) {
	for _, sample := range damage.Samples(f, "*.parquet") {
		footer, err := format.ReadFooter(format.Source{R: bytes.NewReader(sample.Data), Size: int64(len(sample.Data))})
		if err != nil {
			f.Fatal(err)
		}
		schema, err := tree.Build(footer, "")
		if err != nil {
			f.Fatal(err)
		}
		for i, leaf := range schema.Leaves {
			leaves = append(leaves, sampleLeaf{sample.Data, schema, footer.RowGroups[0], i, leaf.Path()[0]})
		}
	}
	return leaves
}

func everyOther(rec arrow.RecordBatch) (rows []int32, _ error) {
	for i := int32(1); i < int32(rec.NumRows()); i += 2 {
		rows = append(rows, i)
	}
	return rows, nil
}

// The bits of a fuzzed byte that choose how to read. The two lowest choose the layout.
const (
	wayFiltered = 1 << (2 + iota)
	waySmallBatches
)

// read decodes the leaf's column with other pages, and returns the number of rows.
func (l sampleLeaf) read(pages []byte, codec format.Codec, extraRows int64, way uint8) (rows int64, err error) {
	group := format.RowGroup{Rows: l.group.Rows + extraRows, Chunks: slices.Clone(l.group.Chunks)}
	chunk := &group.Chunks[l.index]
	chunk.Codec = codec
	chunk.Values += extraRows
	chunk.Pages = format.Extent{Offset: int64(len(l.file)), Length: int64(len(pages))}
	file := slices.Concat(l.file, pages)

	opts := Options{
		Source:    format.Source{R: bytes.NewReader(file), Size: int64(len(file))},
		Parts:     []Part{{Group: &group}},
		BatchRows: 1 << 16,
		Threads:   1,
	}
	var filter *Filter
	if way&wayFiltered != 0 {
		filter = &Filter{Keep: everyOther}
	}
	if way&waySmallBatches != 0 {
		opts.BatchRows = 67
	}
	opts.Plan, err = NewPlan(l.tree, [][]string{{l.name}}, Layout(way&3%3), filter)
	if err != nil {
		return 0, err
	}
	r := NewReader(context.Background(), opts)
	defer r.Release()
	for r.Next() {
		rec := r.RecordBatch()
		unsealed := array.NewRecordBatch(rec.Schema(), rec.Columns(), rec.NumRows())
		if err := seams.Validate(unsealed, 0); err != nil {
			return 0, errs.New(errs.Internal, "an invalid record was returned: %v", err)
		}
		rows += rec.NumRows()
	}
	return rows, r.Err()
}

// alpPage holds three doubles, none of them null. pyarrow cannot write it.
func alpPage() []byte {
	levels := []byte{2, 0, 0, 0, 3 << 1, 2}
	values := []byte{0, 0, 3, 3, 0, 0, 0, 4, 0, 0, 0, 1, 0, 0, 0, 10, 0, 0, 0, 0, 0, 0, 0, 8, 5, 15, 25}
	var e thrift.Encoder
	e.Begin(thrift.Item)
	e.I32(format.HeaderType, int(format.DataPage))
	e.I32(format.HeaderUncompressedSize, len(levels)+len(values))
	e.I32(format.HeaderCompressedSize, len(levels)+len(values))
	e.Begin(format.HeaderDataPage)
	e.I32(format.DataPageNumValues, 3)
	e.I32(format.DataPageEncoding, int(format.ALP))
	e.I32(format.DataPageDefEncoding, int(format.RLE))
	e.End()
	e.End()
	return slices.Concat(e.Buf, levels, values)
}

// FuzzPages changes page headers and bodies under a sound footer. The samples have no CRCs, so the changes reach
// the codecs and the decoders.
func FuzzPages(f *testing.F) {
	leaves := sampleLeaves(f)
	for i, l := range leaves {
		chunk := l.group.Chunks[l.index]
		seeds := [][]byte{l.file[chunk.Pages.Offset:][:chunk.Pages.Length]}
		if leaf := l.tree.Leaves[l.index]; leaf.Element.Type == format.Double && leaf.Def == 2 {
			seeds = append(seeds, alpPage())
		}
		for _, pages := range seeds {
			if rows, err := l.read(pages, chunk.Codec, 0, 0); rows != l.group.Rows || err != nil {
				f.Fatalf("leaf %d, undamaged, gives %d rows and the error %v", i, rows, err)
			}
			f.Add(pages, uint8(i), uint8(chunk.Codec), uint16(0), uint8(i))
		}
	}
	f.Fuzz(func(t *testing.T, pages []byte, leaf, codecNumber uint8, extraRows uint16, way uint8) {
		codec := format.Codec(codecNumber) % (format.LZ4Raw + 1)
		size := len(pages)
		if codec != format.Uncompressed {
			size += damage.Decompressor
		}
		_ = damage.Check(t, size, func() error {
			_, err := leaves[int(leaf)%len(leaves)].read(pages, codec, int64(extraRows), way)
			return err
		})
	})
}
