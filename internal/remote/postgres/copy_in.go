package postgres

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/remote"
)

// copyEncoder reads batches as the text format of COPY.
type copyEncoder struct {
	mu      sync.Mutex
	rows    remote.Batches
	batch   *column.Batch
	row     int // the next one of the batch
	pending bytes.Buffer
	value   []byte
	err     error
}

// Read runs on a goroutine of pgx's.
func (e *copyEncoder) Read(p []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.err == nil && e.pending.Len() == 0 {
		e.err = e.fill(len(p))
	}
	if e.err != nil {
		// pgx sends this text to the server, whose log should not get our paths and values.
		return 0, io.ErrUnexpectedEOF
	}
	return e.pending.Read(p)
}

// stop returns the failure of the rows, if any, and reads no more of them. After a lost connection, pgx returns
// without waiting for its goroutine.
func (e *copyEncoder) stop() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	err := e.err
	e.err = io.ErrClosedPipe
	return err
}

// fill encodes about so many bytes of one batch. It encodes nothing only after the last row.
func (e *copyEncoder) fill(size int) (err error) {
	defer errs.Recover(&err)
	for e.batch == nil || e.row == e.batch.Len {
		e.row = 0
		e.batch, err = e.rows.Next()
		if e.batch == nil || err != nil {
			return err
		}
	}
	for ; e.row < e.batch.Len && e.pending.Len() < size; e.row++ {
		for i, v := range e.batch.Cols {
			if i > 0 {
				e.pending.WriteByte('\t')
			}
			if err := e.writeValue(v); err != nil {
				return errs.New(errs.Data, "cannot load column %q: %w", e.rows.Fields[i].Name, err)
			}
		}
		e.pending.WriteByte('\n')
	}
	return nil
}

// copyEscapes has the letter that follows a backslash in place of each byte that means something to COPY.
var copyEscapes = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}

func (e *copyEncoder) writeValue(v *column.Vector) (err error) {
	if v.IsNull(e.row) {
		e.pending.WriteString(`\N`)
		return nil
	}
	e.value, err = appendValue(e.value[:0], v, e.row)
	if err != nil {
		return err
	}
	e.pending.Grow(len(e.value))
	escaped := e.pending.AvailableBuffer()
	for _, b := range e.value {
		switch {
		case b == 0:
			return errors.New("PostgreSQL's text cannot hold a zero byte: remove it, or load the column as a BLOB")
		case copyEscapes[b] != 0:
			escaped = append(escaped, '\\', copyEscapes[b])
		default:
			escaped = append(escaped, b)
		}
	}
	e.pending.Write(escaped)
	return nil
}
