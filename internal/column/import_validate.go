package column

import (
	"cmp"
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"golang.org/x/sync/errgroup"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/seams"
)

// pieceRows is how many rows of a large record are validated at once. They are still in the cache when they are used.
const pieceRows = 16 << 10

// EachValid checks a record from outside as seams.Validate and seams.CheckAnnotated do, and visits its rows, marked as
// valid. A large record is visited in pieces, so that the work on one piece can go on while the next is checked.
// Pieces before a bad value may thus have been visited when the error comes.
func EachValid(
	ctx context.Context, rec arrow.RecordBatch, firstRow int64, threads int, visit func(arrow.RecordBatch) error,
) error {
	visitValid := func(piece arrow.RecordBatch, lo int64) error {
		if err := seams.CheckAnnotated(piece, firstRow+lo); err != nil {
			return err
		}
		return visit(arrowbuf.MarkValidated(piece))
	}
	if arrowbuf.Validated(rec) || rec.NumRows() <= pieceRows {
		if err := seams.Validate(rec, firstRow); err != nil {
			return err
		}
		return visitValid(rec, 0)
	}
	// Validating the whole record names its earliest bad row, as a fetch would.
	explain := func(err error) error {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return cmp.Or(seams.Validate(rec, firstRow), err)
	}
	piecewise, err := validateWholeColumns(ctx, rec, threads)
	if err != nil {
		return explain(err)
	}
	if len(piecewise) == 0 {
		return visitValid(rec, 0)
	}
	visitPiece := func(lo int64) error {
		piece, err := validPiece(rec, piecewise, lo)
		if piece != nil {
			defer piece.Release()
		}
		if err != nil || ctx.Err() != nil {
			return explain(err)
		}
		return visitValid(piece, lo)
	}
	for lo := int64(0); lo < rec.NumRows(); lo += pieceRows {
		if err := visitPiece(lo); err != nil {
			return err
		}
	}
	return nil
}

// validateWholeColumns validates, side by side, the columns that gain nothing from pieces, and returns the others.
// Those are text and decimals, whose every value must be read, and of which a slice reaches only its own rows.
func validateWholeColumns(ctx context.Context, rec arrow.RecordBatch, threads int) (piecewise []int, err error) {
	var group errgroup.Group
	group.SetLimit(max(1, threads))
	for i, col := range rec.Columns() {
		d := col.Data()
		switch col.DataType().ID() {
		case arrow.STRING, arrow.LARGE_STRING, arrow.STRING_VIEW, arrow.DECIMAL128,
			arrow.BINARY, arrow.LARGE_BINARY, arrow.BINARY_VIEW:
			piecewise = append(piecewise, i)
			err = cmp.Or(err, validateNullCount(d, rec.NumRows()))
			continue
		}
		if isLeaf := len(d.Children()) == 0 && arrowbuf.Dictionary(d) == nil; isLeaf {
			err = cmp.Or(err, validateColumn(col, rec.NumRows()))
			continue
		}
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return validateColumn(col, rec.NumRows())
		})
	}
	return piecewise, cmp.Or(group.Wait(), err)
}

// validateNullCount checks what no slice of an array states: that its count of nulls is that of its bitmap.
// For that it passes the bitmap off as an array of booleans.
func validateNullCount(d arrow.ArrayData, rows int64) (err error) {
	if arrowbuf.Validity(d) == nil && d.NullN() <= 0 {
		return nil
	}
	defer errs.Recover(&err)
	bitmap := d.Buffers()[0]
	data := array.NewData(arrow.FixedWidthTypes.Boolean, d.Len(), []*memory.Buffer{bitmap, bitmap}, nil,
		d.NullN(), d.Offset())
	defer data.Release()
	booleans := array.MakeFromData(data)
	defer booleans.Release()
	return validateColumn(booleans, rows)
}

// validPiece returns the piece that starts at row lo, once these columns of it are validated. The caller releases it,
// even after an error, unless it is nil.
func validPiece(rec arrow.RecordBatch, columns []int, lo int64) (piece arrow.RecordBatch, err error) {
	defer errs.Recover(&err) // arrow-go panics on slicing some malformed arrays
	piece = rec.NewSlice(lo, min(lo+pieceRows, rec.NumRows()))
	for _, i := range columns {
		if err := validateColumn(piece.Column(i), piece.NumRows()); err != nil {
			return piece, err
		}
	}
	return piece, nil
}

func validateColumn(col arrow.Array, rows int64) (err error) {
	defer errs.Recover(&err)
	schema := arrow.NewSchema([]arrow.Field{{Type: col.DataType()}}, nil)
	one := array.NewRecordBatch(schema, []arrow.Array{col}, rows)
	defer one.Release()
	return seams.Validate(one, 0)
}
