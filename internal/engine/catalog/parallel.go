package catalog

import (
	"cmp"
	"sync"
	"sync/atomic"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// bytesPerThread is the least work for which waking another thread saves more than it costs.
const bytesPerThread = 128 << 10

// Parallel calls work for 0 to n-1, which together touch so many bytes, and returns the first error in that
// order. The caller works too, and alone if the bytes are few.
func Parallel(n, threads int, bytes int64, work func(i int) error) error {
	threads = int(min(int64(threads), int64(n), bytes/bytesPerThread))
	if threads < 2 {
		for i := range n {
			if err := work(i); err != nil {
				return err
			}
		}
		return nil
	}
	failures := make([]error, n)
	attempt := func(i int) {
		defer errs.Recover(&failures[i])
		failures[i] = work(i)
	}
	var taken atomic.Int64
	run := func() {
		for {
			i := int(taken.Add(1)) - 1
			if i >= n {
				return
			}
			attempt(i)
		}
	}
	var others sync.WaitGroup
	for range threads - 1 {
		others.Go(run)
	}
	run()
	others.Wait()
	return cmp.Or(failures...)
}
