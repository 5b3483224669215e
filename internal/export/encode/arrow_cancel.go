package encode

import (
	"bytes"
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/detach"
)

// detachedWriter is Arrow's writer for a codec that is slow, and cannot be stopped. It compresses a record into
// memory, so that a cancellation can leave it behind. Once that has happened, every call fails.
type detachedWriter struct {
	ctx     context.Context
	out     io.Writer
	ipc     ipcWriter
	pending bytes.Buffer
}

func newDetachedWriter(ctx context.Context, out io.Writer, schema *arrow.Schema, o Options) (_ ipcWriter, err error) {
	w := &detachedWriter{ctx: ctx, out: out}
	w.ipc, err = newIPCWriter(&w.pending, schema, o)
	return w, err
}

func (w *detachedWriter) Write(record arrow.RecordBatch) error {
	return w.run(func() error { return w.ipc.Write(record) })
}

func (w *detachedWriter) Close() error { return w.run(w.ipc.Close) }

func (w *detachedWriter) run(step func() error) error {
	encoded, err := detach.Call(w.ctx, func() (*bytes.Buffer, error) { return &w.pending, step() })
	if err != nil {
		return err
	}
	_, err = encoded.WriteTo(w.out)
	return err
}
