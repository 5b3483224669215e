package pace

import (
	"sync"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// numbered has chunks of the given sizes. Chunk i has i+1 rows.
type numbered struct {
	sizes []int
	read  int
}

func (n *numbered) Close() error { return nil }

func (n *numbered) Next(share *Share) (source.Part, error) {
	if n.read == len(n.sizes) {
		return nil, nil
	}
	if err := share.Resize(n.sizes[n.read]); err != nil {
		return nil, err
	}
	n.read++
	return new(source.Request).Whole(n.read, nil), nil
}

// readAtOnce takes all the parts before it reads any, as many workers may. It returns the first batch of each.
func readAtOnce(t *testing.T, sizes []int) (batches []*column.Batch, failures []error) {
	ctx, ledger := mem.OpenLedger(t.Context(), mem.NewBudget(0))
	defer ledger.Close()
	scan := NewScan(ctx, "a chunk", &numbered{sizes: sizes})
	parts := make([]source.Part, len(sizes))
	for i := range parts {
		var err error
		parts[i], err = scan.Next()
		if err != nil || parts[i] == nil {
			t.Fatalf("part %d: %v", i, err)
		}
	}
	batches = make([]*column.Batch, len(parts))
	failures = make([]error, len(parts))
	var workers sync.WaitGroup
	for i, part := range parts {
		workers.Go(func() {
			defer part.Close()
			batches[i], failures[i] = part.Next()
		})
	}
	workers.Wait()
	return batches, failures
}

func TestLargeChunksWaitAndKeepTheirOrder(t *testing.T) {
	sizes := make([]int, 100)
	for i := range sizes {
		sizes[i] = mem.BufferAllowance
	}
	batches, failures := readAtOnce(t, sizes)
	for i, b := range batches {
		if failures[i] != nil || b.Len != i+1 {
			t.Fatalf("part %d gives %v, and the error %v", i, b, failures[i])
		}
	}
}

func TestAChunkThatCannotFitEndsTheScan(t *testing.T) {
	batches, failures := readAtOnce(t, []int{1, mem.BufferAllowance + 1, 1})
	if batches[0] == nil || errs.KindOf(failures[1]) != errs.Memory || batches[2] != nil {
		t.Errorf("the batches are %v, and the errors %v", batches, failures)
	}
}
