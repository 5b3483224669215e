package parquetio

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/internal/base/version"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/chunk"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/layout"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/thrift"
)

const (
	writtenMagic      = "PAR1"
	outputBufferBytes = 256 << 10
)

// outputBuffers gather small pages into large writes. A file holds one only while it writes.
var outputBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, outputBufferBytes) }}

// fileOutput lays out the file: row groups, each followed by its bloom filters, then the page index and the footer.
type fileOutput struct {
	sink     io.Writer
	schema   *layout.Schema
	metadata map[string]string
	offset   int64
	groups   []writtenGroup
	order    []sortingColumn // of every row group; set by finish
}

// writtenGroup is what the footer will say of a row group.
type writtenGroup struct {
	offset, rows int64
	chunks       []chunk.Summary
}

// Write counts what the sink takes.
func (f *fileOutput) Write(b []byte) (int, error) {
	n, err := f.sink.Write(b)
	f.offset += int64(n)
	if err == nil && n < len(b) {
		err = io.ErrShortWrite
	}
	if err != nil {
		return n, errs.Default(errs.IO, fmt.Errorf("writing Parquet: %w", err))
	}
	return n, nil
}

// buffered calls write with a buffered writer and the offset of its next byte, and flushes it.
// A bufio.Writer remembers its first error, so write may leave errors to that flush.
func (f *fileOutput) buffered(write func(out *bufio.Writer, offset int64) error) error {
	out := outputBuffers.Get().(*bufio.Writer)
	defer outputBuffers.Put(out)
	defer out.Reset(nil)
	out.Reset(f)
	if f.offset == 0 {
		_, _ = out.WriteString(writtenMagic)
	}
	if err := write(out, f.offset+int64(out.Buffered())); err != nil {
		return err
	}
	return out.Flush()
}

// writeRowGroup has writeChunk write the pages of each leaf, and then writes their bloom filters.
func (f *fileOutput) writeRowGroup(rows int64, writeChunk func(out io.Writer, leaf int) (*chunk.Chunk, error)) error {
	return f.buffered(func(out *bufio.Writer, offset int64) error {
		chunks := make([]*chunk.Chunk, len(f.schema.Leaves))
		filterOffset := offset
		for leaf := range chunks {
			c, err := writeChunk(out, leaf)
			if err != nil {
				return err
			}
			chunks[leaf] = c
			filterOffset += c.Size()
		}
		group := writtenGroup{offset: offset, rows: rows, chunks: make([]chunk.Summary, len(chunks))}
		var scratch thrift.Encoder
		for leaf, c := range chunks {
			filter := c.BloomFilter()
			_, _ = out.Write(filter)
			group.chunks[leaf] = c.Summarise(&scratch, offset, filterOffset, len(filter))
			offset += group.chunks[leaf].Compressed
			filterOffset += int64(len(filter))
		}
		f.groups = append(f.groups, group)
		return nil
	})
}

// finish writes the page index and the footer.
func (f *fileOutput) finish(described parquetprivate.Description) error {
	f.order = f.sortingColumns(described.Order)
	keys, values, err := f.schema.KeyValues(f.withGeoKey(f.metadata), f.withoutNullArrays(described.InDataset))
	if err != nil {
		return err
	}
	return f.buffered(func(out *bufio.Writer, offset int64) error {
		// All column indexes come first, and the offset indexes follow them.
		at := indexOffsets{columns: offset, offsets: offset}
		for _, group := range f.groups {
			for _, c := range group.chunks {
				_, _ = out.Write(c.ColumnIndex)
				at.offsets += int64(len(c.ColumnIndex))
			}
		}
		for _, group := range f.groups {
			for _, c := range group.chunks {
				_, _ = out.Write(c.OffsetIndex)
			}
		}
		footer := f.footer(&at, keys, values)
		if len(footer) > math.MaxInt32 {
			return errs.New(errs.Invalid, "the Parquet footer would pass 2 GiB: use larger row groups")
		}
		tail := binary.LittleEndian.AppendUint32(footer, uint32(len(footer)))
		tail = append(tail, writtenMagic...)
		_, err := out.Write(tail)
		f.groups = nil
		return err
	})
}

// indexOffsets is where the next chunk's column index and offset index lie.
type indexOffsets struct{ columns, offsets int64 }

// footer encodes the format's FileMetaData struct.
func (f *fileOutput) footer(at *indexOffsets, keys, values []string) []byte {
	var rows int64
	for _, group := range f.groups {
		rows += group.rows
	}
	e := &thrift.Encoder{}
	e.Begin(thrift.Item)
	e.I32(format.FileVersion, 1) // the version that every reader takes
	f.schema.Encode(e, format.FileSchema)
	e.I64(format.FileNumRows, rows)
	e.List(format.FileRowGroups, thrift.Struct, len(f.groups))
	for _, group := range f.groups {
		group.encode(e, at, f.order)
	}
	e.List(format.FileKeyValues, thrift.Struct, len(keys))
	for i, key := range keys {
		e.Begin(thrift.Item)
		e.String(format.KeyValueKey, key)
		e.String(format.KeyValueValue, values[i])
		e.End()
	}
	e.String(format.FileCreatedBy, "ursusbridge version "+version.Number)
	e.List(format.FileColumnOrders, thrift.Struct, len(f.schema.Leaves))
	for range f.schema.Leaves {
		e.Choice(thrift.Item, format.OrderTypeDefined)
	}
	e.End()
	return e.Buf
}

func (g writtenGroup) encode(e *thrift.Encoder, at *indexOffsets, order []sortingColumn) {
	var compressed, uncompressed int64
	e.Begin(thrift.Item)
	e.List(format.RowGroupColumns, thrift.Struct, len(g.chunks))
	for _, c := range g.chunks {
		e.Begin(thrift.Item)
		e.I64(format.ChunkFileOffset, 0) // an offset that the format has retired, but still requires
		e.Encoded(format.ChunkMetadata, c.Metadata)
		e.I64(format.ChunkOffsetIndexOffset, at.offsets)
		e.I32(format.ChunkOffsetIndexLength, len(c.OffsetIndex))
		if len(c.ColumnIndex) > 0 {
			e.I64(format.ChunkColumnIndexOffset, at.columns)
			e.I32(format.ChunkColumnIndexLength, len(c.ColumnIndex))
		}
		e.End()
		at.columns += int64(len(c.ColumnIndex))
		at.offsets += int64(len(c.OffsetIndex))
		compressed += c.Compressed
		uncompressed += c.Uncompressed
	}
	e.I64(format.RowGroupUncompressedSize, uncompressed)
	e.I64(format.RowGroupNumRows, g.rows)
	encodeSortingColumns(e, order)
	e.I64(format.RowGroupFileOffset, g.offset)
	e.I64(format.RowGroupCompressedSize, compressed)
	e.End()
}
