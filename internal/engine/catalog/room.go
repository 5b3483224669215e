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

// room bounds the tables that have no disk, in all of the process's databases together. They get half of the
// machine, because a Go program's collector lets the heap double.
var room = ledger{limit: func() int64 { return machine.Memory() / 2 }}

// ledger counts columns for as long as anything keeps them: a table, an old snapshot or an open result.
type ledger struct {
	limit func() int64

	mu      sync.Mutex
	columns map[weak.Pointer[column.Vector]]int64
	bytes   int64
	swept   int // columns left by the last sweep
}

// admit counts the columns of new segments, and fails if they pass the limit.
func (t *Txn) admit(table *Entry, segments ...Segment) error {
	if t.catalog.disk != nil {
		return nil
	}
	for _, s := range segments {
		if r, ok := s.(*resident); ok && !room.add(r.batch.Cols) {
			return errs.New(errs.Memory, "table %q does not fit: tables in memory may take %s together, half of the machine's or "+
				"container's memory. Drop some, or keep them in a database directory", table.Name, humanize.IBytes(uint64(room.limit())))
		}
	}
	return nil
}

func (l *ledger) add(columns []*column.Vector) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.columns == nil {
		l.columns = map[weak.Pointer[column.Vector]]int64{}
	}
	for _, v := range columns {
		if key := weak.Make(v); l.columns[key] == 0 {
			l.columns[key] = v.TotalSize()
			l.bytes += l.columns[key]
		}
	}
	if l.bytes > l.limit() || len(l.columns) > 2*l.swept+1024 {
		l.sweep()
	}
	if l.bytes > l.limit() {
		runtime.GC() // dropped tables count until they are collected
		l.sweep()
	}
	return l.bytes <= l.limit()
}

func (l *ledger) sweep() {
	maps.DeleteFunc(l.columns, func(key weak.Pointer[column.Vector], bytes int64) bool {
		gone := key.Value() == nil
		if gone {
			l.bytes -= bytes
		}
		return gone
	})
	l.swept = len(l.columns)
}
