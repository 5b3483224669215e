package engine

import (
	"maps"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/attach"
	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/lease"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/storage/web"
)

// Vectors do not count references, so borrowed memory is counted around them, in three steps:
//
//  1. A statement's loans hold all that it has looked up or read, until it and its result have ended.
//  2. A record that leaves for a client holds the loans that its buffers point into.
//  3. Rows that go into a table are copied, by scope.each and scope.write.

// loan is records of the host program, which are released with the last reference.
type loan struct {
	*lease.Lease
	extent lease.Extent
}

// newLoan takes over one reference to each record.
func newLoan(recs ...arrow.RecordBatch) *loan {
	return &loan{Lease: lease.New(func() { releaseAll(recs) }), extent: lease.ExtentOf(recs...)}
}

func releaseAll(recs []arrow.RecordBatch) {
	for _, rec := range recs {
		rec.Release()
	}
}

// A query that computes on a stream may use any record until it ends. So that its memory stays flat, it borrows only
// so many records and bytes, and copies from those that follow.
const (
	maxBorrowedRecords = 64
	maxBorrowedBytes   = 64 << 20
)

// loans is what one statement has borrowed. The statement and its result each hold a reference.
type loans struct {
	*lease.Lease

	mu       sync.Mutex
	tables   map[catalog.Key]*registration // that the statement has looked up
	records  map[*loan]streamRecord        // of registered streams
	bytes    int64                         // of the shared records
	shared   int                           // records whose buffers the query's vectors may use
	passedOn bool                          // the result is one stream's rows in order, so it tells when each is done

	snapshots map[*attach.Attachment]attach.Catalog // of the attached catalogs that it reads
	visits    web.Visits                            // the URLs that it reads
}

// streamRecord says how a query uses a record of a registered stream.
type streamRecord struct {
	endRow int64 // the stream's rows up to the record's end
	shared bool  // otherwise it is held only until it is copied
}

func newLoans() *loans {
	l := &loans{}
	l.Lease = lease.New(l.giveBack)
	return l
}

// giveBack runs when nothing else uses l, and so needs no lock.
func (l *loans) giveBack() {
	for _, r := range l.tables {
		r.loan.Release()
	}
	for record := range l.records {
		record.Release()
	}
	for _, snapshot := range l.snapshots {
		snapshot.Close()
	}
	l.visits.Close()
	l.tables = nil
	l.records = nil
	l.snapshots = nil
}

// catalog returns an attached catalog as the statement sees it, which is in one state if the catalog can offer that.
func (l *loans) catalog(a *attach.Attachment) attach.Catalog {
	snapshotter, ok := a.Catalog.(attach.Snapshotter)
	if !ok {
		return a.Catalog
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.snapshots == nil {
		l.snapshots = map[*attach.Attachment]attach.Catalog{}
	}
	if l.snapshots[a] == nil {
		l.snapshots[a] = snapshotter.Snapshot(slices.Collect(maps.Values(l.snapshots)))
	}
	return l.snapshots[a]
}

// table returns the registered table at a key, or nil. It gives the same table for as long as the statement lasts.
func (l *loans) table(db *Database, key catalog.Key) *registration {
	l.mu.Lock()
	defer l.mu.Unlock()
	if r := l.tables[key]; r != nil {
		return r
	}
	r := db.borrow(key)
	if r == nil {
		return nil
	}
	if l.tables == nil {
		l.tables = map[catalog.Key]*registration{}
	}
	l.tables[key] = r
	return r
}

// any reports whether the statement's vectors may use borrowed memory.
func (l *loans) any() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.tables) > 0
}

// setPassedOn says whether the plan that is about to run gives nothing but one stream's rows, from its first on.
func (l *loans) setPassedOn(on bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.passedOn = on
}

// hold retains a stream's record. If that is not to be shared, the caller copies from it and then calls drop.
func (l *loans) hold(rec arrow.RecordBatch, endRow int64) (held *loan, shared bool) {
	rec.Retain()
	held = newLoan(rec)
	l.mu.Lock()
	defer l.mu.Unlock()
	shared = l.passedOn || l.shared < maxBorrowedRecords && l.bytes < maxBorrowedBytes
	if shared {
		l.shared++
		l.bytes += held.extent.Bytes()
	}
	if l.records == nil {
		l.records = map[*loan]streamRecord{}
	}
	l.records[held] = streamRecord{endRow: endRow, shared: shared}
	return held, shared
}

// drop releases a record of a stream before the statement ends.
func (l *loans) drop(held *loan) {
	l.mu.Lock()
	delete(l.records, held)
	l.mu.Unlock()
	held.Release()
}

// lend returns a checked record of the result as a client gets it, with one reference. rowsOut counts the result's
// rows up to the end of that record.
func (l *loans) lend(rec arrow.RecordBatch, rowsOut int64) arrow.RecordBatch {
	if !l.any() {
		return arrowbuf.Seal(rec)
	}
	used, finished := l.usedBy(lease.ExtentOf(rec), rowsOut)
	for _, held := range finished {
		l.drop(held)
	}
	if len(used) == 0 {
		return arrowbuf.Seal(rec)
	}
	// The record's arrays are never released, so one of Go memory stays readable for as long as it is reachable.
	return arrowbuf.MarkValidated(lease.Record(rec, func() {
		for _, held := range used {
			held.Release()
		}
	}))
}

// usedBy retains and returns the loans that an extent points into. It also returns the records of a stream that the
// query has finished with once it has given so many rows.
func (l *loans) usedBy(extent lease.Extent, rowsOut int64) (used, finished []*loan) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range l.tables {
		used = append(used, r.loan)
	}
	for held, record := range l.records {
		if record.shared {
			used = append(used, held)
		}
		if l.passedOn && record.shared && record.endRow <= rowsOut {
			finished = append(finished, held)
		}
	}
	used = slices.DeleteFunc(used, func(held *loan) bool { return !held.extent.Overlaps(extent) })
	for _, held := range used {
		held.Retain()
	}
	return used, finished
}
