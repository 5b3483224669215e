package catalog

import (
	"container/list"
	"math"
	"sync"
	"sync/atomic"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

const (
	// columnOverhead is the bytes that a column in memory is charged besides its values.
	columnOverhead = 400
	// sharedPart is the part of a lowered limit that a scan's text may take without being counted. See sharedText.
	sharedPart = 8
)

// Cache keeps the columns that were last read from a disk. It takes at most half of the memory limit, and gives way to
// what running queries have reserved, to the indexes' part of the rest, and to tables in memory.
//
// A column is known by its position and its owner, which is any comparable value.
type Cache struct {
	process   *processMemory
	unspilled atomic.Int64 // the bytes that tables in memory hold

	mu      sync.Mutex
	budget  *mem.Budget // nil when nothing is kept
	bytes   int64
	recent  list.List // of *cached, newest first
	entries map[cacheKey]*list.Element
}

type cacheKey struct {
	owner  any
	column int
}

type cached struct {
	key    cacheKey
	vector *column.Vector
	bytes  int64
}

// NewCache returns a cache within a budget. With nil, it keeps nothing.
func NewCache(budget *mem.Budget) *Cache {
	return &Cache{process: thisProcess(), budget: budget, entries: map[cacheKey]*list.Element{}}
}

// MemoryLimit returns the limit of the cache's budget.
func (c *Cache) MemoryLimit() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.budget == nil {
		return math.MaxInt64
	}
	return c.budget.Limit()
}

// Get returns the columns that are there, and the positions of the others.
func (c *Cache) Get(owner any, columns ...int) (out []*column.Vector, missing []int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.shrink()
	out = make([]*column.Vector, len(columns))
	for i, col := range columns {
		if e := c.entries[cacheKey{owner, col}]; e != nil {
			c.recent.MoveToFront(e)
			out[i] = e.Value.(*cached).vector
		} else {
			missing = append(missing, i)
		}
	}
	return out, missing
}

// Put returns the vector to use: v, unless another reader was quicker.
func (c *Cache) Put(owner any, col int, v *column.Vector) *column.Vector {
	entry := &cached{cacheKey{owner, col}, v, columnOverhead + v.StoredSize()}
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

// shareable returns how many bytes of its text one scan may leave uncounted, and how many bytes the cache has now.
func (c *Cache) shareable() (shareable, taken int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	shareable = c.capacity()
	if c.budget != nil && c.process.isLowered(c.budget) {
		shareable = min(shareable, c.budget.Limit()/sharedPart-c.unspilled.Load())
	}
	return shareable, c.bytes
}

// MakeRoom drops what putting so many bytes would, before they are decoded and held beside it.
func (c *Cache) MakeRoom(bytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.shrinkFor(bytes)
}

func (c *Cache) shrink() { c.shrinkFor(0) }

// shrinkFor drops the columns that were used longest ago, until the rest fit with so many bytes more.
func (c *Cache) shrinkFor(bytes int64) {
	room := max(c.capacity()-bytes, 0)
	for c.bytes > room {
		c.remove(c.recent.Back())
	}
}

func (c *Cache) capacity() int64 {
	if c.budget == nil {
		return 0
	}
	free := c.budget.Limit() - c.budget.Used()
	free -= free / IndexPart
	most := min(c.budget.Limit()/2, free)
	least := min(most/2, segmentBytes) // or tables that fill the limit would leave nothing for their spilled rows
	besideTables := free - c.unspilled.Load()
	if c.process.isLowered(c.budget) { // tables and the cache then share one half
		besideTables = most - c.unspilled.Load()
	}
	return max(min(most, besideTables), least)
}

func (c *Cache) remove(e *list.Element) {
	entry := c.recent.Remove(e).(*cached)
	c.bytes -= entry.bytes
	delete(c.entries, entry.key)
}

// Forget drops the columns of an owner that has so many.
func (c *Cache) Forget(owner any, columns int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for col := range columns {
		if e := c.entries[cacheKey{owner, col}]; e != nil {
			c.remove(e)
		}
	}
}

// Close drops all columns, and keeps none from now on.
func (c *Cache) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.budget = nil
	c.shrink()
}
