package catalog

import (
	"container/list"
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/dustin/go-humanize"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/mem/machine"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// processMemory bounds the tables in memory of all of the process's databases together.
type processMemory struct {
	limit     int64
	unspilled atomic.Int64
}

// Tables get half of the machine, because a Go program's collector lets the heap double.
var thisProcess = sync.OnceValue(func() *processMemory { return &processMemory{limit: machine.Memory() / 2} })

// isLowered reports whether a database's limit is below the default. The default leaves half of the machine for
// whatever is not counted, and a lower limit has to leave room for that itself.
func (p *processMemory) isLowered(budget *mem.Budget) bool { return budget.Limit() < p.limit }

const (
	// tablePart is the part of the free memory that tables may take under a lowered limit. The rest is for the cache, the
	// indexes and the batches that no operator reserves.
	tablePart = 4
	// minTableRoom is what tables may always take, so that a query which fills the limit does not spill small ones.
	minTableRoom = 4 << 20

	// Before it spills, TableMemory looks for dropped tables if the tables have grown by this part since it last did,
	// and by at least so many bytes.
	collectionPart      = 8
	minCollectionGrowth = 16 << 20
)

// TableMemory keeps the tables in memory of one database, temporary ones included, within their share of its limit.
// Past that, it spills the oldest columns to a scratch file, from which they are read through the cache.
//
// A column counts for as long as anything keeps it: a table, an old snapshot or an open result. Nothing releases a
// column, so the garbage collector says when one is gone.
type TableMemory struct {
	budget  *mem.Budget
	cache   *Cache
	process *processMemory
	scratch scratch

	unspilled atomic.Int64  // bytes; changed only under mu
	spilling  chan struct{} // a mutex whose wait can be cancelled
	failing   atomic.Bool   // the last change could not spill, so queries need not try

	mu        sync.Mutex
	inMemory  list.List // of *charge, oldest first
	spilled   list.List // of *charge
	bytes     int64     // of both lists
	collected int64     // the least that bytes has been since the last collection
}

// charge is what TableMemory knows of a column. It does not keep the column alive.
type charge struct {
	memory *TableMemory
	column weak.Pointer[residentColumn]
	bytes  int64
	place  *list.Element // nil once the column is gone

	// These are set before the column gives up its vector.
	block    block
	extremes valueRange // so that a scan can skip the segment without reading it back
	isRanged bool
}

// NewTableMemory returns room for tables within a budget.
func NewTableMemory(budget *mem.Budget, cache *Cache) *TableMemory {
	return &TableMemory{budget: budget, cache: cache, process: cache.process, spilling: make(chan struct{}, 1)}
}

// room returns the bytes that tables may hold in memory now.
func (m *TableMemory) room() int64 {
	free := m.budget.Limit() - m.budget.Used()
	if m.process.isLowered(m.budget) {
		free /= tablePart
	}
	others := m.process.unspilled.Load() - m.unspilled.Load()
	return max(min(free, m.process.limit-others), minTableRoom)
}

func (m *TableMemory) fits() bool { return m.unspilled.Load() <= m.room() }

// admit counts the columns of new segments, and spills as much as that takes.
func (t *Txn) admit(ctx context.Context, table *Entry, segments ...Segment) error {
	m := t.catalog.tables
	if m == nil || !m.add(segments) { // a change that adds nothing must not fail for want of room
		return nil
	}
	err := m.makeRoom(ctx)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	m.failing.Store(err != nil)
	switch {
	case err == nil:
		return nil
	case !errors.Is(err, errNoScratch):
		return errs.New(errs.IO, "spilling table %q to the temporary directory, past ursus.memory_limit: %w",
			table.Name, err)
	case m.fitsInProcess(): // a machine with nowhere to write can still have tables
		return nil
	}
	return errs.New(errs.Memory, "table %q does not fit: tables in memory may take %s together, half of the machine's "+
		"or container's memory, and %w", table.Name, humanize.IBytes(uint64(m.process.limit)), err)
}

func (m *TableMemory) fitsInProcess() bool {
	if m.process.unspilled.Load() > m.process.limit {
		m.collect()
	}
	return m.process.unspilled.Load() <= m.process.limit
}

// GiveWay spills tables and shrinks the cache, after queries have reserved memory or the limit was lowered. What
// cannot be spilled stays in memory.
func (m *TableMemory) GiveWay(ctx context.Context) {
	if m.failing.Load() {
		return
	}
	if err := m.makeRoom(ctx); err != nil && ctx.Err() == nil {
		m.failing.Store(true)
	}
}

// Close frees the scratch file now, unless an open result still reads it. The database must have let go of its tables.
func (m *TableMemory) Close() {
	m.mu.Lock()
	hasSpilled := m.spilled.Len() > 0
	m.mu.Unlock()
	if hasSpilled {
		m.collect()
	}
	m.scratch.shrink()
}

// add counts the columns that are new, and reports whether it counted any.
func (m *TableMemory) add(segments []Segment) (counted bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range segments {
		r, ok := s.(*resident)
		if !ok {
			continue
		}
		for _, c := range r.columns {
			if c.charge == nil && m.addColumn(c) {
				counted = true
			}
		}
	}
	return counted
}

// addColumn counts a column, unless it is so small that spilling it would free nothing. That also spares an INSERT of a
// few rows the weak pointers and the cleanups, which take a microsecond for each column.
func (m *TableMemory) addColumn(c *residentColumn) (counted bool) {
	v := c.vector.Load()
	bytes := v.TotalSize()
	if v.Type.HasCategories() { // all segments share one list of them
		bytes = min(bytes, v.StoredSize())
	}
	if bytes <= columnOverhead {
		return false
	}
	c.charge = &charge{memory: m, column: weak.Make(c), bytes: columnOverhead + bytes}
	c.charge.place = m.inMemory.PushBack(c.charge)
	m.bytes += c.charge.bytes
	m.countUnspilled(c.charge.bytes)
	runtime.AddCleanup(c, (*charge).release, c.charge)
	return true
}

func (m *TableMemory) countUnspilled(bytes int64) {
	m.unspilled.Add(bytes)
	m.cache.unspilled.Add(bytes)
	m.process.unspilled.Add(bytes)
}

// makeRoom spills columns until the rest fit. Meanwhile, whoever else needs memory waits.
func (m *TableMemory) makeRoom(ctx context.Context) error {
	m.cache.MakeRoom(0)
	if m.fits() {
		return nil
	}
	select {
	case m.spilling <- struct{}{}:
		defer func() { <-m.spilling }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if m.collectionIsDue() {
		m.collect()
	}
	err := m.spillExcess(ctx)
	if err == nil || ctx.Err() != nil || errors.Is(err, errNoScratch) {
		return err
	}
	m.collect() // the disk may be full of dropped tables
	return m.spillExcess(ctx)
}

func (m *TableMemory) spillExcess(ctx context.Context) error {
	for !m.fits() {
		if err := ctx.Err(); err != nil {
			return err
		}
		c := m.oldest()
		if c == nil {
			break
		}
		if err := m.spill(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

// oldest returns the column that has been in memory for longest, or nil.
func (m *TableMemory) oldest() *residentColumn {
	m.mu.Lock()
	defer m.mu.Unlock()
	for m.inMemory.Len() > 0 {
		first := m.inMemory.Front().Value.(*charge)
		if c := first.column.Value(); c != nil {
			return c
		}
		m.forget(first)
	}
	return nil
}

// spill moves a column to the scratch file. If that fails, the column stays as it was.
func (m *TableMemory) spill(ctx context.Context, c *residentColumn) error {
	v := c.vector.Load()
	b, err := m.scratch.write(ctx, func() []byte {
		return column.AppendEncoded(mem.RawBytes(int(c.charge.bytes))[:0], v)
	})
	if err != nil {
		return err
	}
	c.charge.extremes, c.charge.isRanged = rangeOf(v)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.inMemory.Remove(c.charge.place)
	m.countUnspilled(-c.charge.bytes)
	c.charge.place = m.spilled.PushBack(c.charge)
	c.charge.block = b
	c.vector.Store(nil)
	return nil
}

func (m *TableMemory) collectionIsDue() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.bytes-m.collected >= max(m.collected/collectionPart, minCollectionGrowth)
}

// collect runs the garbage collector, and forgets the columns that are gone without waiting for their cleanups.
func (m *TableMemory) collect() {
	runtime.GC()
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, charges := range []*list.List{&m.inMemory, &m.spilled} {
		for next := charges.Front(); next != nil; {
			ch := next.Value.(*charge)
			next = next.Next()
			if ch.column.Value() == nil {
				m.forget(ch)
			}
		}
	}
	m.collected = m.bytes
}

// release is the cleanup of a column.
func (ch *charge) release() {
	ch.memory.mu.Lock()
	defer ch.memory.mu.Unlock()
	if ch.place != nil {
		ch.memory.forget(ch)
	}
}

// forget gives back the memory or the block of a column that is gone. The caller holds mu.
func (m *TableMemory) forget(ch *charge) {
	if ch.block.file == nil {
		m.inMemory.Remove(ch.place)
		m.countUnspilled(-ch.bytes)
	} else {
		m.spilled.Remove(ch.place)
		m.cache.Forget(ch, 1)
		m.scratch.free(ch.block)
	}
	ch.place = nil
	m.bytes -= ch.bytes
	m.collected = min(m.collected, m.bytes)
}
