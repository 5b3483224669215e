package store

import (
	"container/list"
	"math"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
)

// cache keeps the decoded columns that were used last. It takes at most half of the memory limit, and gives
// way to what running queries have reserved, and to the indexes' part of the rest.
type cache struct {
	mu      sync.Mutex
	budget  *mem.Budget // nil when nothing is kept
	bytes   int64
	recent  list.List // of *cached, newest first
	entries map[cacheKey]*list.Element
}

type cacheKey struct {
	path   string
	column int
}

type cached struct {
	key    cacheKey
	vector *column.Vector
	bytes  int64
}

// MemoryLimit implements catalog.Disk.
func (s *Store) MemoryLimit() int64 {
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	if s.cache.budget == nil {
		return math.MaxInt64
	}
	return s.cache.budget.Limit()
}

func newCache(budget *mem.Budget) *cache {
	return &cache{budget: budget, entries: map[cacheKey]*list.Element{}}
}

// get returns the columns that are there, and the positions of the others.
func (c *cache) get(f *file, columns []int) (out []*column.Vector, missing []int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.shrink()
	out = make([]*column.Vector, len(columns))
	for i, col := range columns {
		if e := c.entries[cacheKey{f.Path, col}]; e != nil {
			c.recent.MoveToFront(e)
			out[i] = e.Value.(*cached).vector
		} else {
			missing = append(missing, i)
		}
	}
	return out, missing
}

// put returns the vector to use: v, unless another reader was quicker.
func (c *cache) put(f *file, col int, v *column.Vector) *column.Vector {
	const overhead = 400 // the bytes that an entry is charged besides its values
	entry := &cached{cacheKey{f.Path, col}, v, overhead + v.StoredSize()}
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.entries[entry.key]; e != nil {
		return e.Value.(*cached).vector
	}
	c.entries[entry.key] = c.recent.PushFront(entry)
	c.bytes += entry.bytes
	c.shrink()
	return v
}

// makeRoom drops what putting so many bytes would, before they are decoded and held beside it.
func (c *cache) makeRoom(bytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.shrinkFor(bytes)
}

func (c *cache) shrink() { c.shrinkFor(0) }

// shrinkFor drops the columns that were used longest ago, until the rest fit with so many bytes more.
func (c *cache) shrinkFor(bytes int64) {
	var capacity int64
	if c.budget != nil {
		free := c.budget.Limit() - c.budget.Used()
		capacity = min(c.budget.Limit()/2, free-free/catalog.IndexPart)
	}
	for c.bytes > max(capacity-bytes, 0) {
		c.remove(c.recent.Back())
	}
}

func (c *cache) remove(e *list.Element) {
	entry := c.recent.Remove(e).(*cached)
	c.bytes -= entry.bytes
	delete(c.entries, entry.key)
}

func (c *cache) forget(f *file) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for col := range f.fields {
		if e := c.entries[cacheKey{f.Path, col}]; e != nil {
			c.remove(e)
		}
	}
}

func (c *cache) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.budget = nil
	c.shrink()
}
