package scan

import (
	"math"
	"sync"
	"sync/atomic"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
)

// claimStep is how much more a meter claims than it needs, so that most allocations take no lock.
const claimStep = 512 << 10

// meter counts the memory that reading one row group takes, and keeps a claim at least that large. Whatever grows
// with the input is counted before it is allocated. The leaves of a batch use it from several goroutines.
//
// Memory is of two sorts. What leaves keep from one batch to the next, such as pages and dictionaries, is counted by a
// charge. What belongs to the batch is counted by build, and is given back all at once by dropBatch.
type meter struct {
	used   atomic.Int64 // of both sorts
	built  atomic.Int64 // the batch's own buffers
	pinned atomic.Int64 // pages that only the batch keeps alive
	loaded atomic.Int64 // what was decompressed for the batch, whether it is still held or not

	maxBuilt    int64 // past it, the batch has too many rows
	capacity    int64 // the most memory that the query can claim
	metHugePage atomic.Bool

	mu      sync.Mutex
	claim   *mem.Claim
	base    int64 // what the claim held before
	granted atomic.Int64
}

func newMeter(claim *mem.Claim, capacity int64) *meter {
	return &meter{claim: claim, base: claim.Size(), maxBuilt: math.MaxInt64, capacity: capacity}
}

// add counts n more bytes, or none if they do not fit. It cannot fail for a negative n.
func (m *meter) add(n int) error {
	used := m.used.Add(int64(n))
	if n <= 0 || used <= m.granted.Load() {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if used <= m.granted.Load() {
		return nil
	}
	if err := m.claim.Resize(m.base + used + claimStep); err != nil {
		m.used.Add(-int64(n))
		return err
	}
	m.granted.Store(used + claimStep)
	return nil
}

// build counts n more bytes of the batch.
func (m *meter) build(n int) error {
	if m.built.Add(int64(n)) > m.maxBuilt {
		return errTooBig
	}
	return m.add(n)
}

// unbuild takes back bytes of the batch that were only needed for a while.
func (m *meter) unbuild(n int) {
	m.built.Add(-int64(n))
	m.used.Add(-int64(n))
}

// batch returns the bytes that the batch holds.
func (m *meter) batch() int64 { return m.built.Load() + m.pinned.Load() }

// kept returns the bytes that closing the leaves would free.
func (m *meter) kept() int64 { return m.used.Load() - m.batch() }

// dropBatch stops counting a batch, once its consumer has asked for the next.
func (m *meter) dropBatch() { m.used.Add(-m.built.Swap(0) - m.pinned.Swap(0)) }

// trim shrinks a claim that is much larger than what is counted. No leaf may be running.
func (m *meter) trim() {
	used := m.used.Load()
	if m.granted.Load() > used+used/2+claimStep {
		m.shrinkTo(used)
	}
}

// reset forgets everything, once the leaves are closed.
func (m *meter) reset() {
	m.dropBatch()
	m.used.Store(0)
	m.shrinkTo(0)
}

func (m *meter) shrinkTo(size int64) {
	m.granted.Store(size)
	_ = m.claim.Resize(m.base + size) // shrinking cannot fail
}

// charge is the size of one thing that a leaf keeps.
type charge struct {
	meter *meter
	bytes int
}

func (c *charge) set(bytes int) error {
	if err := c.meter.add(bytes - c.bytes); err != nil {
		return err
	}
	c.bytes = bytes
	return nil
}

func (c *charge) grow(bytes int) error { return c.set(c.bytes + bytes) }

func (c *charge) release() { _ = c.set(0) }

// pin is release for memory that the batch points into.
func (c *charge) pin() {
	c.meter.pinned.Add(int64(c.bytes))
	c.bytes = 0
}

// pooledSize returns about the bytes that package pool takes for a buffer of n.
func pooledSize(n int) int {
	if n > pool.Largest {
		return n
	}
	return n + n/8 + pool.Slack
}
