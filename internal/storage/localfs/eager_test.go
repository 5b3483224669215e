package localfs

import (
	"errors"
	"io"
	"sync/atomic"
	"testing"
)

// forgetful loses a write, and says so to the sync in the background alone.
type forgetful struct {
	io.WriteCloser
	begun chan struct{}
	told  atomic.Bool
}

var errLost = errors.New("lost write")

func (*forgetful) Write(p []byte) (int, error) { return len(p), nil }

func (f *forgetful) Sync() error {
	if f.told.Swap(true) {
		return nil
	}
	close(f.begun)
	return errLost
}

func TestAFailedBackgroundSyncFailsTheFile(t *testing.T) {
	for writes := 1; writes <= 3; writes++ {
		disk := &forgetful{begun: make(chan struct{})}
		w := &eagerWriter{Writer: disk}
		for range writes {
			if _, err := w.Write(make([]byte, eagerBytes)); err != nil && !errors.Is(err, errLost) {
				t.Fatal(err)
			}
			<-disk.begun
		}
		if first, second := w.Sync(), w.Sync(); !errors.Is(first, errLost) || !errors.Is(second, errLost) {
			t.Errorf("after %d writes, Sync gives %v and then %v", writes, first, second)
		}
	}
}
