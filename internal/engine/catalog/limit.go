package catalog

import (
	"maps"
	"runtime"
	"sync"
	"weak"

	"github.com/dustin/go-humanize"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem/machine"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// processTables bounds the tables that have no disk, in all of the process's databases together. They get half of the
// machine, because a Go program's collector lets the heap double.
var processTables = sync.OnceValue(func() *tableMemory { return newTableMemory(machine.Memory() / 2) })

// columnsPerSweep is the least number of new columns between two looks for those that are gone.
const columnsPerSweep = 1024

// tableMemory counts columns for as long as anything keeps them: a table, an old snapshot or an open result.
// Nothing releases a vector, so it learns from the garbage collector, through weak pointers, when one is gone.
type tableMemory struct {
	limit int64

	mu         sync.Mutex
	columns    map[weak.Pointer[column.Vector]]int64 // the size of each
	bytes      int64
	afterSweep int // the columns that the last sweep left
}

func newTableMemory(limit int64) *tableMemory {
	return &tableMemory{limit: limit, columns: map[weak.Pointer[column.Vector]]int64{}}
}

// admit counts the columns of new segments, and fails if they pass the limit.
func (t *Txn) admit(table *Entry, segments ...Segment) error {
	if t.catalog.disk != nil {
		return nil
	}
	memory := t.catalog.tableMemory()
	for _, s := range segments {
		if r, ok := s.(*resident); ok && !memory.add(r.batch.Cols) {
			return errs.New(errs.Memory, "table %q does not fit: tables in memory may take %s together, half of the "+
				"machine's or container's memory. Drop some, or keep them in a database directory",
				table.Name, humanize.IBytes(uint64(memory.limit)))
		}
	}
	return nil
}

// add reports whether all columns, with these, are within the limit.
func (m *tableMemory) add(columns []*column.Vector) bool {
	if m.count(columns) {
		return true
	}
	// Dropped tables count until they are collected. The lock is free meanwhile, so no other writer waits for this.
	runtime.GC()
	return m.count(columns)
}

// count takes in the columns that are new to it, and reports whether the total is within the limit.
func (m *tableMemory) count(columns []*column.Vector) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, v := range columns {
		key := weak.Make(v)
		if _, counted := m.columns[key]; !counted {
			m.columns[key] = v.TotalSize()
			m.bytes += m.columns[key]
		}
	}
	if m.bytes > m.limit || len(m.columns) > 2*m.afterSweep+columnsPerSweep {
		m.sweep()
	}
	return m.bytes <= m.limit
}

// sweep forgets the columns that have been collected.
func (m *tableMemory) sweep() {
	maps.DeleteFunc(m.columns, func(key weak.Pointer[column.Vector], bytes int64) bool {
		gone := key.Value() == nil
		if gone {
			m.bytes -= bytes
		}
		return gone
	})
	m.afterSweep = len(m.columns)
}
