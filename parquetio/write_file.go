package parquetio

import (
	"bufio"
	"fmt"
	"io"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/chunk"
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
	stash    stash
	facts    []leafFacts     // by leaf
	order    []sortingColumn // of every row group; set by finish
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
		group := groupSummary{groupTotals: groupTotals{offset: offset, rows: rows}}
		var scratch thrift.Encoder
		for leaf, c := range chunks {
			filter := c.BloomFilter()
			_, _ = out.Write(filter)
			summary := c.Summarise(&scratch, offset, filterOffset, len(filter))
			group.add(summary)
			f.facts[leaf].add(summary)
			offset += summary.Compressed
			filterOffset += int64(len(filter))
		}
		f.groups = append(f.groups, group.stashedIn(&f.stash))
		return nil
	})
}
