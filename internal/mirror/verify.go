package mirror

import (
	"context"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/checksum"
)

// totals sum up rows in any order. They are safe for concurrent use.
type totals struct {
	mu      sync.Mutex
	rows    int64
	columns []uint64
	// wholeRows differs also where values have only moved from one row to another.
	wholeRows uint64
}

func (t *totals) add(b *column.Batch) {
	columns := make([]uint64, len(b.Cols))
	rows := make([]uint64, b.Len)
	for i, v := range b.Cols {
		for row, hash := range checksum.Rows(v) {
			columns[i] += checksum.Mix(0, hash)
			rows[row] = checksum.Mix(rows[row], hash)
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.rows += int64(b.Len)
	for i, sum := range columns {
		t.columns[i] += sum
	}
	for _, hash := range rows {
		t.wholeRows += hash
	}
}

// verify reads all of the mirror and all of the source, under the snapshot, and compares them.
func (t *transfer) verify(ctx context.Context) error {
	mirror, err := t.dest.openContents(ctx, t.outcome.Path, t.table.fields)
	if err != nil {
		return err
	}
	got := totals{columns: make([]uint64, len(mirror.fields))}
	err = mirror.scan(ctx, nil, func(b *column.Batch, _ int, _ int64) error {
		got.add(b)
		return nil
	})
	if err != nil {
		return errs.New(errs.KindOf(err), "verification failed: %w; %s", err, repairAdvice)
	}
	want := totals{columns: make([]uint64, len(mirror.fields))}
	err = eachBatch(ctx, t.snap.session, t.table.query(t.table.selectList(), ""), func(b *column.Batch) error {
		converted, err := mirror.fromSource.Convert(b)
		if err == nil {
			want.add(converted)
		}
		return err
	})
	if err != nil {
		return err
	}
	return got.compare(&want, mirror.fields)
}

const repairAdvice = "--full copies the table again"

func (t *totals) compare(source *totals, fields []column.Field) error {
	if t.rows != source.rows {
		return errs.New(errs.Data, "verification failed: the mirror has %d rows and the source %d; %s",
			t.rows, source.rows, repairAdvice)
	}
	for i, f := range fields {
		if t.columns[i] != source.columns[i] {
			return errs.New(errs.Data, "verification failed: column %q differs from the source; %s", f.Name, repairAdvice)
		}
	}
	if t.wholeRows != source.wholeRows {
		return errs.New(errs.Data, "verification failed: the source has the same values in other rows; %s", repairAdvice)
	}
	return nil
}
