package parquetio

import (
	"bufio"
	"encoding/binary"
	"math"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/internal/base/version"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/chunk"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/thrift"
)

// groupTotals is what the footer says of a row group as a whole.
type groupTotals struct{ offset, rows, compressed, uncompressed int64 }

// groupSummary gathers what the end of the file will say of a row group.
type groupSummary struct {
	groupTotals
	columnIndexes, offsetIndexes []byte
	// For each chunk, chunks has the lengths of its metadata, its column index and its offset index, then the metadata.
	chunks []byte
}

// writtenGroup is a groupSummary that waits for the end of the file.
type writtenGroup struct {
	groupTotals
	columnIndexes, offsetIndexes, chunks stashed
}

func (g *groupSummary) add(c chunk.Summary) {
	g.compressed += c.Compressed
	g.uncompressed += c.Uncompressed
	g.columnIndexes = append(g.columnIndexes, c.ColumnIndex...)
	g.offsetIndexes = append(g.offsetIndexes, c.OffsetIndex...)
	for _, part := range [][]byte{c.Metadata, c.ColumnIndex, c.OffsetIndex} {
		g.chunks = binary.AppendUvarint(g.chunks, uint64(len(part)))
	}
	g.chunks = append(g.chunks, c.Metadata...)
}

func (g *groupSummary) stashedIn(s *stash) writtenGroup {
	return writtenGroup{
		groupTotals:   g.groupTotals,
		columnIndexes: s.put(g.columnIndexes),
		offsetIndexes: s.put(g.offsetIndexes),
		chunks:        s.put(g.chunks),
	}
}

// indexOffsets is where the next chunk's column index and offset index lie.
type indexOffsets struct{ columns, offsets int64 }

// finish writes the page index and the footer.
func (f *fileOutput) finish(described parquetprivate.Description) error {
	defer f.stash.close()
	f.order = f.sortingColumns(described.Order)
	keys, values, err := f.schema.KeyValues(f.withGeoKey(f.metadata), f.withoutNullArrays(described.InDataset))
	if err != nil {
		return err
	}
	return f.buffered(func(out *bufio.Writer, offset int64) error {
		// All column indexes come first, and the offset indexes follow them.
		at := indexOffsets{columns: offset, offsets: offset}
		for _, group := range f.groups {
			if err := f.writeStashed(out, group.columnIndexes); err != nil {
				return err
			}
			at.offsets += int64(group.columnIndexes.size)
		}
		for _, group := range f.groups {
			if err := f.writeStashed(out, group.offsetIndexes); err != nil {
				return err
			}
		}
		size, err := f.writeFooter(out, &at, keys, values)
		if err != nil {
			return err
		}
		if size > math.MaxInt32 {
			return errs.New(errs.Invalid, "the Parquet footer would pass 2 GiB: use larger row groups")
		}
		f.groups = nil
		_, err = out.Write(append(binary.LittleEndian.AppendUint32(nil, uint32(size)), writtenMagic...))
		return err
	})
}

func (f *fileOutput) writeStashed(out *bufio.Writer, kept stashed) error {
	data, err := f.stash.get(kept)
	if err != nil {
		return err
	}
	_, err = out.Write(data)
	return err
}

// writeFooter writes the format's FileMetaData struct, a row group at a time, and returns its size.
func (f *fileOutput) writeFooter(out *bufio.Writer, at *indexOffsets, keys, values []string) (size int64, err error) {
	e := &thrift.Encoder{}
	writeEncoded := func() error {
		size += int64(len(e.Buf))
		_, err := out.Write(e.Buf)
		e.Buf = e.Buf[:0]
		return err
	}
	var rows int64
	for _, group := range f.groups {
		rows += group.rows
	}
	e.Begin(thrift.Item)
	e.I32(format.FileVersion, 1) // the version that every reader takes
	f.schema.Encode(e, format.FileSchema)
	e.I64(format.FileNumRows, rows)
	e.List(format.FileRowGroups, thrift.Struct, len(f.groups))
	for _, group := range f.groups {
		if err := f.encodeGroup(e, group, at); err != nil {
			return 0, err
		}
		if err := writeEncoded(); err != nil {
			return 0, err
		}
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
	err = writeEncoded()
	return size, err
}

// encodeGroup encodes the format's RowGroup struct.
func (f *fileOutput) encodeGroup(e *thrift.Encoder, g writtenGroup, at *indexOffsets) error {
	chunks, err := f.stash.get(g.chunks)
	if err != nil {
		return err
	}
	nextLength := func() int {
		length, n := binary.Uvarint(chunks)
		chunks = chunks[n:]
		return int(length)
	}
	e.Begin(thrift.Item)
	e.List(format.RowGroupColumns, thrift.Struct, len(f.schema.Leaves))
	for range f.schema.Leaves {
		metadataBytes := nextLength()
		columnIndexBytes := nextLength()
		offsetIndexBytes := nextLength()
		e.Begin(thrift.Item)
		e.I64(format.ChunkFileOffset, 0) // an offset that the format has retired, but still requires
		e.Encoded(format.ChunkMetadata, chunks[:metadataBytes])
		e.I64(format.ChunkOffsetIndexOffset, at.offsets)
		e.I32(format.ChunkOffsetIndexLength, offsetIndexBytes)
		if columnIndexBytes > 0 {
			e.I64(format.ChunkColumnIndexOffset, at.columns)
			e.I32(format.ChunkColumnIndexLength, columnIndexBytes)
		}
		e.End()
		chunks = chunks[metadataBytes:]
		at.columns += int64(columnIndexBytes)
		at.offsets += int64(offsetIndexBytes)
	}
	e.I64(format.RowGroupUncompressedSize, g.uncompressed)
	e.I64(format.RowGroupNumRows, g.rows)
	encodeSortingColumns(e, f.order)
	e.I64(format.RowGroupFileOffset, g.offset)
	e.I64(format.RowGroupCompressedSize, g.compressed)
	e.End()
	return nil
}
