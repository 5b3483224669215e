package arrowbuf

import "github.com/apache/arrow-go/v18/arrow"

// A record may cross several packages on its way to a client or a file, and each validates what it is given.
// The marks in this file let them skip that. They are internal, so no caller of the module can switch validation off.

// validated is a record that has passed seams.Validate. Its buffers still belong to whoever made it.
type validated struct{ arrow.RecordBatch }

// sealed is a valid record that ignores reference counts, as its buffers do.
type sealed struct{ arrow.RecordBatch }

func (sealed) Retain()  {}
func (sealed) Release() {}

// MarkValidated vouches that a record has passed seams.Validate, which then skips it.
func MarkValidated(rec arrow.RecordBatch) arrow.RecordBatch {
	if Validated(rec) {
		return rec
	}
	return validated{rec}
}

// Validated reports whether a record came from [MarkValidated] or from [Seal].
func Validated(rec arrow.RecordBatch) bool {
	_, ok := rec.(validated)
	return ok || Sealed(rec)
}

// Seal vouches that a record would pass seams.Validate, and that its buffers are inert: they never change, and only
// the garbage collector frees them. So they may be kept without a copy, and releasing the record does nothing.
func Seal(rec arrow.RecordBatch) arrow.RecordBatch {
	if Sealed(rec) {
		return rec
	}
	return sealed{rec}
}

// Sealed reports whether a record came from [Seal].
func Sealed(rec arrow.RecordBatch) bool {
	_, ok := rec.(sealed)
	return ok
}

// Slice is rec.NewSlice that keeps the record's mark. The caller releases the slice.
func Slice(rec arrow.RecordBatch, lo, hi int64) arrow.RecordBatch {
	slice := rec.NewSlice(lo, hi)
	switch {
	case Sealed(rec):
		return Seal(slice)
	case Validated(rec):
		return MarkValidated(slice)
	}
	return slice
}
