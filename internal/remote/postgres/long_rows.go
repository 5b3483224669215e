package postgres

import (
	"context"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// rowCopies is how many copies of a long row exist at once: the message, its values, and the row before it.
const rowCopies = 3

// longRows lets the connections of a query receive long rows one at a time. Only the one whose part the consumer has
// reached may, so a table of large values needs no more memory with several connections than with one.
type longRows struct {
	mu       sync.Mutex
	claim    *mem.Claim
	part     int           // that the consumer is in
	advanced chan struct{} // closed when it moves on
}

func newLongRows(ctx context.Context) *longRows {
	return &longRows{claim: mem.NewClaim(ctx, "receiving a row from PostgreSQL"), advanced: make(chan struct{})}
}

// approve waits for the consumer to reach a part, and claims a row of that part.
func (l *longRows) approve(ctx context.Context, part, bytes int) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.part < part {
		advanced := l.advanced
		l.mu.Unlock()
		select {
		case <-advanced:
		case <-ctx.Done():
		}
		l.mu.Lock()
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return l.claim.Resize(max(l.claim.Size(), rowCopies*int64(bytes)))
}

// reach says which part the consumer is in now.
func (l *longRows) reach(part int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.claim.Release()
	l.part = part
	close(l.advanced)
	l.advanced = make(chan struct{})
}

// slotBytes returns what a value takes in a builder even if it is null, which the server sends in four bytes.
func slotBytes(t *column.Type) int {
	const nullBytes, viewBytes = 4, 16
	switch t.Physical() {
	case column.String:
		return nullBytes + viewBytes
	case column.Struct:
		size := nullBytes
		for _, f := range t.Fields {
			size += slotBytes(f.Type)
		}
		return size
	}
	return nullBytes + t.Width()
}

// elementSlots returns what the elements of a row's arrays take in their builders. A malformed row is left to those.
func (d *copyDecoder) elementSlots(row []byte) (size int) {
	const lengthBytes = 4
	for _, elementBytes := range d.elementBytes {
		if len(row) < lengthBytes {
			break
		}
		length := min(max(int(int32At(row)), 0), len(row)-lengthBytes)
		value := row[lengthBytes:][:length]
		row = row[lengthBytes+length:]
		if elementBytes > 0 && length >= arrayHeaderBytes+dimensionBytes {
			size += elementBytes * max(int(int32At(value[arrayHeaderBytes:])), 0)
		}
	}
	return size
}
