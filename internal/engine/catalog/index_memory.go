package catalog

import (
	"sync"
	"sync/atomic"
	"weak"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

const (
	// IndexPart is the part of the free memory that indexes may take: a quarter of what queries leave of the limit.
	IndexPart = 4
	// idleLookups is the number of lookups that must have passed an index by before it makes room for another.
	idleLookups = 1024
	// indexesPerSweep is the least number of new indexes between two looks for those that are gone.
	indexesPerSweep = 256
)

// IndexMemory bounds the indexes of a database. When they do not all fit, those in use stay and the other segments
// are scanned. Evicting the oldest would build every index anew for each lookup.
type IndexMemory struct {
	budget *mem.Budget
	clock  atomic.Int64 // counts the lookups
	bytes  atomic.Int64 // changed only under mu

	mu         sync.Mutex
	sizes      map[weak.Pointer[index]]int64 // weak, since an index ends with the last snapshot of its segment
	afterSweep int                           // the indexes that the last sweep left
}

// NewIndexMemory returns room for indexes within a budget.
func NewIndexMemory(budget *mem.Budget) *IndexMemory {
	return &IndexMemory{budget: budget, sizes: map[weak.Pointer[index]]int64{}}
}

func (m *IndexMemory) capacity() int64 { return max(0, m.budget.Limit()-m.budget.Used()) / IndexPart }

// admit counts an index that is about to be built, and reports whether there is room for it.
func (m *IndexMemory) admit(x *index, bytes int64) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.remove(weak.Make(x))
	room := m.capacity() - bytes
	if m.bytes.Load() > room || len(m.sizes) > 2*m.afterSweep+indexesPerSweep {
		m.sweep()
	}
	now := m.clock.Load()
	m.evict(room, func(x *index) bool { return now-x.lastUsed.Load() > idleLookups })
	if m.bytes.Load() > room {
		return false
	}
	x.lastUsed.Store(now)
	m.sizes[weak.Make(x)] = bytes
	m.bytes.Add(bytes)
	return true
}

// settle gives an admitted index its table, unless it has been evicted meanwhile. With nil, it frees the room.
func (m *IndexMemory) settle(x *index, table *hashTable) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if table == nil {
		m.remove(weak.Make(x))
	} else if _, admitted := m.sizes[weak.Make(x)]; admitted {
		x.table.Store(table)
	}
}

// giveWay evicts indexes until they fit beside what queries have reserved. m may be nil.
func (m *IndexMemory) giveWay() {
	if m == nil || m.bytes.Load() <= m.capacity() {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sweep()
	m.evict(m.capacity(), func(*index) bool { return true })
}

// Clear evicts every index.
func (m *IndexMemory) Clear() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.evict(0, func(*index) bool { return true })
}

// evict drops such indexes as may go, until the rest take at most so many bytes.
func (m *IndexMemory) evict(bytes int64, mayGo func(*index) bool) {
	for key := range m.sizes {
		if m.bytes.Load() <= bytes {
			return
		}
		if x := key.Value(); x != nil && mayGo(x) {
			x.table.Store(nil)
			m.remove(key)
		}
	}
}

// sweep forgets the indexes that have been collected.
func (m *IndexMemory) sweep() {
	for key := range m.sizes {
		if key.Value() == nil {
			m.remove(key)
		}
	}
	m.afterSweep = len(m.sizes)
}

func (m *IndexMemory) remove(key weak.Pointer[index]) {
	m.bytes.Add(-m.sizes[key])
	delete(m.sizes, key)
}
