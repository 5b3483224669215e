package storage

import "cmp"

// eagerWriter syncs in the background while the file is still being written, so that Sync finds little left to do.
// Starting writeback alone would leave the whole file in a virtual disk's cache.
type eagerWriter struct {
	Writer
	unsynced int
	syncing  chan error // holds the outcome of the sync under way, if any
	failed   error      // the system reports a lost write to one sync only
}

const eagerBytes = 4 << 20

func (w *eagerWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	if w.unsynced += n; w.unsynced >= eagerBytes && (w.syncing == nil || len(w.syncing) > 0) {
		w.settle()
		done := make(chan error, 1)
		w.syncing, w.unsynced = done, 0
		go func() { done <- w.Writer.Sync() }()
	}
	return n, cmp.Or(err, w.failed)
}

func (w *eagerWriter) settle() {
	if w.syncing != nil {
		w.failed, w.syncing = cmp.Or(w.failed, <-w.syncing), nil
	}
}

func (w *eagerWriter) Sync() error {
	err := w.Writer.Sync()
	w.settle()
	return cmp.Or(w.failed, err)
}
