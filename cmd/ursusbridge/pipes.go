package main

import (
	"context"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/base/detach"
)

// lastWriteTime is how long a pipe's reader gets to make room once the job is stopped.
const lastWriteTime = 30 * time.Millisecond

// pipes keeps a full pipe, whose reader has stalled, from holding up a job that a signal or --timeout has stopped.
type pipes struct {
	job atomic.Pointer[context.Context]
}

// follow names the context whose end stops the writes from now on.
func (p *pipes) follow(job context.Context) { p.job.Store(&job) }

// guard returns a writer for standard output or standard error. A file and a terminal stay as they are.
func (p *pipes) guard(w io.Writer) io.Writer {
	file, isFile := w.(*os.File)
	if !isFile {
		return w
	}
	if info, err := file.Stat(); err != nil || info.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0 {
		return w
	}
	return &pipeWriter{pipes: p, file: file}
}

type pipeWriter struct {
	*pipes
	file *os.File

	mu      sync.Mutex
	pending []byte // a copy of what is being written, since the write may outlive its call
	err     error  // is set for good once a write has been left behind
}

func (w *pipeWriter) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil {
		return 0, w.err
	}
	ctx, cancel := w.untilStalled()
	defer cancel()
	w.pending = append(w.pending[:0], data...)
	n, err := detach.Call(ctx, func() (int, error) { return w.file.Write(w.pending) })
	if err != nil {
		w.err = ctx.Err()
	}
	return n, err
}

// untilStalled returns a context that ends when the job is stopped and the pipe is full. The time alone would not do:
// on a busy machine a write may be slow to start, and the message that says why the job stopped would be lost.
func (w *pipeWriter) untilStalled() (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.Background())
	stop := context.AfterFunc(*w.job.Load(), func() {
		for ctx.Err() == nil {
			time.Sleep(lastWriteTime)
			if !hasRoom(w.file) {
				cancel()
			}
		}
	})
	return ctx, func() {
		stop()
		cancel()
	}
}
