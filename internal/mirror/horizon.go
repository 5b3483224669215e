package mirror

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/remote/postgres"
)

// horizon is the transactions that a snapshot may have missed. A row that a later snapshot sees, and this one did not,
// has one of them as its xmin. The IDs have 64 bits, of which xmin keeps the lower 32.
//
// The snapshot's own list of running transactions would not do, since it leaves out subtransactions. A row that is
// written after a SAVEPOINT has the ID of one.
type horizon struct {
	// Next and all later IDs belong to it.
	Next uint64 `json:"next"`
	// Open lists the earlier IDs that do, in order.
	Open []uint64 `json:"open,omitempty"`
}

const (
	// maxExamined and maxOpen bound the search for a horizon, and its size. Past either, the horizon lies further back
	// than it need, and the next sync transfers some rows again.
	maxExamined = 1_000_000
	maxOpen     = 500

	// firstVersionWithSafeStatus is the first of which no release calls a transaction committed before it is visible.
	firstVersionWithSafeStatus = 15_00_00

	// maxAge is how many transactions may pass between two syncs. It is half of what 32 bits tell apart.
	maxAge = 1 << 31
	// renewalAge is when a table without changes gets a new state, so that it never reaches maxAge.
	renewalAge = maxAge / 8
)

// listUncommitted gives the IDs that have not committed, and after them the first ID that was not examined.
// Aborted ones stay in, since a subtransaction can look aborted until the server has recorded its parent.
const listUncommitted = `
	WITH bounds(low, high) AS MATERIALIZED (
		SELECT pg_catalog.txid_snapshot_xmin(s),
			LEAST(pg_catalog.txid_snapshot_xmax(s), pg_catalog.txid_snapshot_xmin(s) + $1::int8)
		FROM pg_catalog.txid_current_snapshot() s)
	SELECT id FROM bounds, pg_catalog.generate_series(low, high - 1) id
	WHERE pg_catalog.txid_status(id) IS DISTINCT FROM 'committed'
	UNION ALL SELECT high FROM bounds
	ORDER BY 1 LIMIT $2::int8`

// findHorizon returns a horizon for any snapshot that is taken after it, or nil if the server is too old to tell.
// With it, a transaction that stays open does not make each sync transfer all that was written since it began.
func findHorizon(ctx context.Context, session *postgres.Session, of server) (*horizon, error) {
	if of.version < firstVersionWithSafeStatus {
		return nil, nil
	}
	rows, err := session.Fetch(ctx, listUncommitted, strconv.Itoa(maxExamined), strconv.Itoa(maxOpen+1))
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	ids := make([]uint64, len(rows))
	for i, row := range rows {
		ids[i] = postgres.Integer[uint64](row[0])
	}
	last := len(ids) - 1
	return &horizon{Next: ids[last], Open: ids[:last]}, nil
}

func (h horizon) oldest() uint64 {
	if len(h.Open) > 0 {
		return h.Open[0]
	}
	return h.Next
}

// condition returns SQL that holds for the rows which the horizon's transactions wrote, under a snapshot with this
// xmax. Freezing a row leaves its xmin as it is. So a row of an earlier epoch may pass too, which does no harm.
func (h horizon) condition(xmax uint64) string {
	if len(h.Open) == 0 {
		return writtenBetween(h.Next, xmax)
	}
	open := make([]string, len(h.Open))
	for i, id := range h.Open {
		open[i] = fmt.Sprint(uint32(id))
	}
	return fmt.Sprintf("%s AND (%s OR xmin = ANY ('{%s}'))",
		writtenBetween(h.oldest(), xmax), writtenBetween(h.Next, xmax), strings.Join(open, ","))
}

// writtenBetween returns SQL for an xmin from low up to high, without high. The type xid has no order, but its bytes
// have. They are cheaper to get than its text, and unlike age() they let the scan run in parallel.
func writtenBetween(low, high uint64) string {
	conjunction := "AND"
	if wrapsAround := uint32(high) < uint32(low); wrapsAround {
		conjunction = "OR"
	}
	return fmt.Sprintf(`(pg_catalog.xidsend(xmin) >= '\x%08x' %s pg_catalog.xidsend(xmin) < '\x%08x')`,
		uint32(low), conjunction, uint32(high))
}
