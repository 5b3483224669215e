package scan

import (
	"cmp"
	"sync"
	"sync/atomic"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// Threads limits how many goroutines decode at once: each holds a place in the channel while it does.
// A nil Threads stands for one thread, which is never idle.
type Threads chan struct{}

func (t Threads) acquire() {
	if t != nil {
		t <- struct{}{}
	}
}

func (t Threads) tryAcquire() bool {
	select {
	case t <- struct{}{}:
		return true
	default:
		return false
	}
}

func (t Threads) release() {
	if t != nil {
		<-t
	}
}

func (t Threads) idle() bool { return len(t) < cap(t) }

// inParallel runs n tasks on this goroutine, and on as many more as there are idle threads.
// It returns the error of the first task that has one.
func (t Threads) inParallel(n int, task func(s *scratch, i int) error) error {
	var (
		next    atomic.Int64
		helpers sync.WaitGroup
		work    func()
	)
	failures := make([]error, n)
	run := func(s *scratch, i int) {
		defer errs.Recover(&failures[i])
		failures[i] = task(s, i)
	}
	work = func() {
		s := scratches.Get().(*scratch)
		s.poison()
		defer scratches.Put(s)
		for {
			i := int(next.Add(1)) - 1
			if i >= n {
				return
			}
			if i+1 < n && t.tryAcquire() {
				helpers.Go(func() {
					defer t.release()
					work()
				})
			}
			run(s, i)
			if failures[i] != nil {
				next.Store(int64(n)) // no further task starts
			}
		}
	}
	work()
	helpers.Wait()
	return cmp.Or(failures...)
}
