package localfs

import "cmp"

// eagerWriter syncs in the background while the file is still being written, so that Sync finds little left to do.
// Starting writeback alone would leave the whole file in a virtual disk's cache.
type eagerWriter struct {
	Writer
	unsynced int
	syncing  chan error // holds the outcome of the sync under way, if any
	failed   error      // the system reports a lost write to one sync only
}

// eagerBytes is how much is written before a background sync starts.
const eagerBytes = 4 << 20

func (w *eagerWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	w.unsynced += n
	idle := w.syncing == nil || len(w.syncing) > 0
	if idle && w.unsynced >= eagerBytes {
		w.settle()
		done := make(chan error, 1)
		w.syncing = done
		w.unsynced = 0
		go func() { done <- w.Writer.Sync() }()
	}
	return n, cmp.Or(err, w.failed)
}

// settle waits for the sync that is under way, and keeps its failure.
func (w *eagerWriter) settle() {
	if w.syncing != nil {
		w.failed = cmp.Or(w.failed, <-w.syncing)
		w.syncing = nil
	}
}

func (w *eagerWriter) Sync() error {
	err := w.Writer.Sync()
	w.settle()
	return cmp.Or(w.failed, err)
}
