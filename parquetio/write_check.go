package parquetio

import (
	"cmp"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/layout"
	"github.com/ursusbridge/ursusbridge/seams"
)

// A small record is validated when it arrives. Of a large one, only the outline is: its values are checked by the tasks
// that encode them, which run side by side and need them in the cache anyway.

// minDeferredBytes is the size from which a record's values are left to the tasks.
const minDeferredBytes = 1 << 20

// errBadRows stands for a fault that a task has found, until findFault has named it.
var errBadRows = errs.New(errs.Data, "a record changed while it was being written")

// check validates a record, and compares its types with the file's. It reports whether it left values unchecked.
func (w *Writer) check(rec arrow.RecordBatch) (unchecked bool, err error) {
	if rec == nil {
		return false, errs.New(errs.Invalid, "the record is nil")
	}
	if rec.NumCols() != int64(len(w.types)) {
		return false, errs.New(errs.Invalid, "the record has %d columns, but the file has %d", rec.NumCols(), len(w.types))
	}
	unchecked = !arrowbuf.Validated(rec) && bufferBytes(rec) >= minDeferredBytes
	validate := seams.Validate
	if unchecked {
		validate = seams.ValidateOutline
	}
	if err := validate(rec, w.rows); err != nil {
		return false, err
	}
	for i, want := range w.types {
		if got := rec.Column(i).DataType(); !layout.Accepts(want, got) {
			name := w.schema.Arrow.Field(i).Name
			return false, errs.New(errs.Invalid, "column %q has type %s in the record, but %s in the file", name, got, want)
		}
	}
	return unchecked, nil
}

// add hands a piece to the pipeline. The pages of a leaf are staged one at a time, so if a file has no other leaf,
// the tasks would check in turn what this goroutine can check beside them.
func (w *Writer) add(piece writePiece, size int64) error {
	if len(w.schema.Leaves) == 1 {
		if !piece.validColumn(w.schema.Leaves[0].Column) {
			return cmp.Or(seams.Validate(piece.rec, piece.firstRow), errBadRows)
		}
		piece.unchecked = false
	}
	w.pipeline.add(piece, size)
	return nil
}

// bufferBytes sums the buffers of a record's top-level arrays.
func bufferBytes(rec arrow.RecordBatch) (size int) {
	for _, column := range rec.Columns() {
		for _, buffer := range column.Data().Buffers() {
			if buffer != nil {
				size += buffer.Len()
			}
		}
	}
	return size
}

// validColumn checks the piece's rows in one column, if that is still to do.
func (piece *writePiece) validColumn(column int) bool {
	return !piece.unchecked || seams.ValidRows(piece.columns[column], piece.lo, piece.hi)
}

// findFault is given each job in turn, before its records are released. Once a value has been refused, it looks for the
// first invalid record, so that the error does not depend on which task came first.
func (p *writePipeline) findFault(job *writeJob) {
	if p.fault != nil || p.err() == nil || errs.KindOf(p.err()) != errs.Data {
		return
	}
	defer errs.Recover(&p.fault)
	for _, piece := range job.pieces {
		for column := range piece.columns {
			if !piece.validColumn(column) {
				p.fault = seams.Validate(piece.rec, piece.firstRow)
				return
			}
		}
	}
}
