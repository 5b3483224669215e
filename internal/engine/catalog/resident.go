package catalog

import (
	"context"
	"runtime"
	"sync/atomic"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// resident is a segment that no directory has a copy of. Its columns are in memory, unless TableMemory has spilled
// them. It stays the same segment then, so snapshots, open results and indexes notice nothing.
type resident struct {
	Hints
	columns []*residentColumn
	rows    int
	bytes   int64
}

// residentColumn is one column of a resident segment. The segment that an UPDATE makes shares those that it leaves.
type residentColumn struct {
	typ    *column.Type
	vector atomic.Pointer[column.Vector] // nil once it is spilled
	charge *charge                       // nil unless TableMemory counts it, which it never does in a directory
}

func newResident(b *column.Batch, bytes int64) *resident {
	r := &resident{columns: make([]*residentColumn, len(b.Cols)), rows: b.Len, bytes: max(1, bytes)}
	for i, v := range b.Cols {
		r.columns[i] = newResidentColumn(v)
	}
	return r
}

func newResidentColumn(v *column.Vector) *residentColumn {
	c := &residentColumn{typ: v.Type}
	c.vector.Store(v)
	return c
}

func (r *resident) Rows() int    { return r.rows }
func (r *resident) Bytes() int64 { return r.bytes }

func (r *resident) MayMatch(*source.Request) (bool, error) { return true, nil }

func (r *resident) Cache(columns []int) *Cache {
	for _, c := range columns {
		if spilled := r.columns[c].spilled(); spilled != nil {
			return spilled.memory.cache
		}
	}
	return nil
}

func (r *resident) Cached(columns []int) []*column.Vector {
	out := make([]*column.Vector, len(columns))
	for i, c := range columns {
		out[i] = r.columns[c].cached()
		if out[i] == nil {
			return nil
		}
	}
	return out
}

func (r *resident) Read(ctx context.Context, columns []int) (out []*column.Vector, err error) {
	out = make([]*column.Vector, len(columns))
	for i, c := range columns {
		out[i], err = r.columns[c].read(ctx)
		if err != nil {
			return nil, err
		}
	}
	return out, nil
}

// share makes a column of a new segment the very one of the segment that it replaces, where it was read as v.
// So it is counted once, and spilled once.
func (r *resident) share(c int, replaced Segment, v *column.Vector) {
	if old, ok := replaced.(*resident); ok {
		r.columns[c] = old.columns[c]
	} else {
		r.columns[c] = newResidentColumn(v)
	}
}

func residentBytes(segments []Segment) int64 {
	var n int64
	for _, s := range segments {
		if _, ok := s.(*resident); ok {
			n += s.Bytes()
		}
	}
	return n
}

// spilled returns what is known of the column once it has been spilled, and nil while it is in memory.
func (c *residentColumn) spilled() *charge {
	if c.vector.Load() != nil {
		return nil
	}
	return c.charge
}

// cached returns the column, or nil if it has to be read from the scratch file.
func (c *residentColumn) cached() *column.Vector {
	if v := c.vector.Load(); v != nil {
		return v
	}
	found, _ := c.charge.memory.cache.Get(c.charge, 0)
	return found[0]
}

func (c *residentColumn) read(ctx context.Context) (*column.Vector, error) {
	if v := c.cached(); v != nil {
		return v, nil
	}
	defer runtime.KeepAlive(c) // its block goes to another column once it has been collected
	cache := c.charge.memory.cache
	cache.MakeRoom(c.charge.bytes)
	data, err := c.charge.block.read(ctx)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, errs.New(errs.IO, "reading a table back from the temporary directory: %w", err)
	}
	decoder := column.Decoder(data)
	v := decoder.Vector(c.typ)
	v = column.Store(&column.Batch{Cols: []*column.Vector{v}, Len: v.Len})[0].Cols[0]
	return cache.Put(c.charge, 0, v), nil
}
