package function

import (
	"context"
	"iter"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
)

// poll gives up a long step once ctx, which may be nil, is done. errs.Recover catches its panic.
func poll(ctx context.Context) {
	if ctx == nil {
		return
	}
	if err := ctx.Err(); err != nil {
		panic(errs.New(errs.Cancelled, "%w", err))
	}
}

func (m *Meter) poll() { poll(m.ctx) }

// Work is counted in units of about what it takes to look at one byte, which is 50 ns at the most.
const (
	workPerPoll = 1 << 16
	// itemWork is the work of handling one item of a list, or one match.
	itemWork = 16
	// heavyBytes is the size of a call's arguments from which any one row may take long.
	heavyBytes = 512 << 10
)

// step counts work, and polls now and then.
func (m *Meter) step(work int) {
	m.work += work
	if m.work > workPerPoll {
		m.work = 0
		m.poll()
	}
}

// isHeavy reports whether the running call should poll before every row.
func (m *Meter) isHeavy() bool { return m.argBytes() > heavyBytes }

// pollMask says when a loop over rows polls: at those whose number has none of its bits.
func (m *Meter) pollMask() int {
	if m.isHeavy() {
		return 0
	}
	return stepsPerPoll - 1
}

// runs cuts n items into runs, gives the bounds of each, and counts its work.
func (m *Meter) runs(n int) iter.Seq2[int, int] {
	return func(yield func(lo, hi int) bool) {
		for lo := 0; lo < n; lo += itemsPerStep {
			hi := min(lo+itemsPerStep, n)
			m.step(hi - lo)
			if !yield(lo, hi) {
				return
			}
		}
	}
}

// compare is kernel.Compare that can be cancelled.
func (m *Meter) compare(op kernel.Op, a, b *vector) *vector {
	return kernel.ComparePolling(op, a, b, m.poll)
}

// comparer is kernel.Comparer that counts its work, going by the mean size of the items.
func (m *Meter) comparer(items, other *vector) func(i, j int) int {
	compare := kernel.ComparerPolling(items, other, m.poll)
	work := itemWork + int(items.StoredSize())/max(items.Len, 1)
	return func(i, j int) int {
		m.step(work)
		return compare(i, j)
	}
}

// poll is for the aggregates, which have no Meter.
func (e *Env) poll() {
	if e != nil {
		poll(e.Context)
	}
}

// poller polls now and then, for a loop on one goroutine whose steps are short.
type poller struct {
	env   *Env
	steps uint32
}

// stepsPerPoll spreads the cost of a poll over many short steps.
const stepsPerPoll = 4096

// step counts one step.
func (p *poller) step() {
	p.steps++
	if p.steps%stepsPerPoll == 0 {
		p.env.poll()
	}
}

// polled returns a comparison that lets a sort be cancelled.
func polled[T any](env *Env, compare func(a, b T) int) func(a, b T) int {
	p := poller{env: env}
	return func(a, b T) int {
		p.step()
		return compare(a, b)
	}
}
