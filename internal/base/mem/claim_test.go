package mem

import (
	"context"
	"errors"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

const mebibyte = 1 << 20

func mustGrow(t *testing.T, c *Claim, n int64) {
	t.Helper()
	if err := c.Grow(n); err != nil {
		t.Fatal(err)
	}
}

func TestClaimsDrawOnTheBudgetPastTheAllowance(t *testing.T) {
	budget := NewBudget(100)
	ctx, ledger := OpenLedger(t.Context(), budget)
	a, b := NewClaim(ctx, "a"), NewClaim(ctx, "reading b")
	mustGrow(t, a, BufferAllowance)
	mustGrow(t, b, 60)
	for _, n := range []int64{41, math.MaxInt64} {
		err := b.Grow(n)
		if errs.KindOf(err) != errs.Memory || !strings.HasPrefix(err.Error(), "reading b needs") {
			t.Errorf("growing by %d: %v", n, err)
		}
	}
	if budget.Used() != 60 || b.Size() != 60 {
		t.Errorf("the budget has %d bytes used, and the claim %d", budget.Used(), b.Size())
	}
	a.Release()
	if budget.Used() != 0 {
		t.Errorf("%d bytes are used within the allowance", budget.Used())
	}
	mustGrow(t, a, BufferAllowance)
	ledger.Close()
	a.Release()
	mustGrow(t, b, BufferAllowance)
	if budget.Used() != 0 || budget.lent.Load() != 0 {
		t.Errorf("a closed ledger holds %d and %d bytes", budget.Used(), budget.lent.Load())
	}
	if b.Grow(100) == nil {
		t.Error("a closed ledger granted more than its capacity")
	}
	mustGrow(t, NewClaim(t.Context(), "outside a query"), 1<<50)
}

func TestQueriesShareMostOfTheAllowance(t *testing.T) {
	budget := NewBudget(operatorsMinimum)
	first, _ := OpenLedger(t.Context(), budget)
	second, _ := OpenLedger(t.Context(), budget)
	a, b := NewClaim(first, "a"), NewClaim(second, "b")
	mustGrow(t, a, BufferAllowance)
	mustGrow(t, b, ownAllowance)
	if b.Grow(1) == nil {
		t.Error("the second query took the shared allowance too, or what operators need")
	}
	a.Release()
	mustGrow(t, b, sharedAllowance)
}

func TestTheFirstPartIgnoresTheLaterOnes(t *testing.T) {
	ctx, _ := OpenLedger(t.Context(), NewBudget(100*mebibyte))
	var q Queue
	first, later := q.Join(), q.Join()
	a, b := first.NewClaim(ctx, "a"), later.NewClaim(ctx, "b")
	mustGrow(t, b, 80*mebibyte)
	if err := b.Grow(20 * mebibyte); !errors.Is(err, ErrWait) {
		t.Errorf("a later part past its share: %v", err)
	}
	mustGrow(t, a, Capacity(ctx))
	if err := a.Grow(1); errs.KindOf(err) != errs.Memory || errors.Is(err, ErrWait) {
		t.Errorf("the first part past the capacity: %v", err)
	}
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	if err := later.Wait(cancelled); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled wait: %v", err)
	}
}

func TestPartsTakeTurns(t *testing.T) {
	const parts, atOnce = 200, 2
	budget := NewBudget(0)
	ctx, _ := OpenLedger(t.Context(), budget)
	var (
		q       Queue
		workers sync.WaitGroup
		holding atomic.Int32
	)
	for range parts {
		place := q.Join()
		workers.Go(func() {
			defer place.Leave()
			claim := place.NewClaim(ctx, "a part")
			defer claim.Release()
			err := claim.Grow(laterAllowance / atOnce)
			for errors.Is(err, ErrWait) && place.Wait(ctx) == nil {
				err = claim.Grow(laterAllowance / atOnce)
			}
			defer holding.Add(-1)
			if n := holding.Add(1); err != nil || n > atOnce+1 {
				t.Errorf("with %d parts running: %v", n, err)
			}
		})
	}
	workers.Wait()
	if q.held != 0 || budget.lent.Load() != 0 {
		t.Errorf("the queue holds %d bytes, and has borrowed %d", q.held, budget.lent.Load())
	}
}
