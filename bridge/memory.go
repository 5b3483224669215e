package bridge

import (
	"cmp"
	"context"

	"github.com/dustin/go-humanize"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/split"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/s3"
)

// This file sizes an export's buffers from the memory limit of the database that it runs under, and from the width of
// its rows.

const (
	// The unfinished row groups of all open files may take a quarter of the memory limit, within these bounds.
	// The greater is also the size of the Parquet writer's row groups by default.
	minOpenBytes = 16 << 20
	maxOpenBytes = 64 << 20
	// minChunkBytes is the least that an open file should be able to gather for each column. With less, the file's
	// footer and the state of its writer would outweigh its values.
	minChunkBytes = 4 << 10
)

// memoryPlan is what an export may hold.
type memoryPlan struct {
	limit    int64
	isRemote bool // each open file holds a part of an upload
}

// forExport is resolved, and also sizes the buffers from the limit that ctx carries, if any.
func (o Options) forExport(ctx context.Context, dest string) (Options, error) {
	o, err := o.resolved(dest)
	o.memory = memoryPlan{limit: mem.Capacity(ctx) - mem.BufferAllowance, isRemote: storage.Scheme(dest) != ""}
	if !o.Format.isEncoded() {
		o.Parquet.RowGroupBytes = cmp.Or(o.Parquet.RowGroupBytes, o.memory.openBytes())
	}
	return o, err
}

// openBytes returns the size of the unfinished row groups of all open files together.
func (m memoryPlan) openBytes() int64 { return min(max(m.limit/4, minOpenBytes), maxOpenBytes) }

// splitBytes returns how much may be gathered before it is divided among partitions, which copies it twice.
func (m memoryPlan) splitBytes() int64 {
	return min(max(m.limit/16, minOpenBytes), split.DefaultBufferBytes)
}

// openFiles returns how many files of these columns may be filled at once. As many again may be closing.
func (m memoryPlan) openFiles(fields []column.Field) int {
	files := maxOpenBytes / (max(countLeaves(fields), 1) * minChunkBytes)
	if m.isRemote {
		files = min(files, m.limit/4/s3.DefaultPartBytes)
	}
	return int(min(max(files, 1), split.DefaultMaxOpen))
}

func countLeaves(fields []column.Field) (leaves int64) {
	for _, f := range fields {
		leaves += max(countLeaves(f.Type.Fields), 1)
	}
	return leaves
}

// checkRowGroup refuses a row group that the options have let grow past the limit. A writer holds two of them.
func (m memoryPlan) checkRowGroup(size int64) error {
	if size <= m.limit/2+mem.BufferAllowance {
		return nil
	}
	return errs.New(errs.Memory, "a row group has reached %s, which is more than ursus.memory_limit (%s) leaves it: "+
		"ask for smaller row groups", humanize.Bytes(uint64(size)), humanize.Bytes(uint64(m.limit)))
}
