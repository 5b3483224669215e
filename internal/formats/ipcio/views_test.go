package ipcio

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

const (
	viewRows   = 6000
	viewLength = 1000
)

// viewsInOrder returns views of consecutive values, which fill so many blocks.
func viewsInOrder(count int) (views []arrowbuf.View, blocks [][]byte) {
	for index := range count {
		block := make([]byte, viewRows/count*viewLength)
		for i := range block {
			block[i] = byte(index + i/viewLength + i%251)
		}
		for offset := 0; offset < len(block); offset += viewLength {
			var view arrowbuf.View
			view.Set(block, index, offset, viewLength)
			views = append(views, view)
		}
		blocks = append(blocks, block)
	}
	return views, blocks
}

// recordOfViews has one column, whose last row is null.
func recordOfViews(views []arrowbuf.View, blocks [][]byte) arrow.RecordBatch {
	validity := bytes.Repeat([]byte{0xff}, len(views)/8+1)
	bitutil.ClearBit(validity, len(views)-1)
	buffers := []*memory.Buffer{memory.NewBufferBytes(validity), memory.NewBufferBytes(mem.Bytes(views))}
	for _, block := range blocks {
		buffers = append(buffers, memory.NewBufferBytes(block))
	}
	values := array.MakeFromData(array.NewData(arrow.BinaryTypes.BinaryView, len(views), buffers, nil, 1, 0))
	schema := arrow.NewSchema([]arrow.Field{{Name: "b", Type: values.DataType(), Nullable: true}}, nil)
	return array.NewRecordBatch(schema, []arrow.Array{values}, int64(len(views)))
}

// readViews reads a record back in pieces, and returns the most that the reader held.
func readViews(t *testing.T, rec arrow.RecordBatch, opts ...ipc.Option) (mostHeld int, err error) {
	t.Helper()
	stream := written(t, rec, opts...)
	r := testenv.Must(Open(t.Context(), bytes.NewReader(stream), int64(len(stream))))
	defer r.Close()
	r.targetBytes = 100_000
	var got []*array.BinaryView
	for {
		piece, err := r.Read()
		if err != nil {
			return 0, err
		}
		if piece == nil {
			break
		}
		mostHeld = max(mostHeld, r.Held())
		got = append(got, piece.Column(0).(*array.BinaryView))
	}
	want := rec.Column(0).(*array.BinaryView)
	row := 0
	for _, piece := range got {
		for i := range piece.Len() {
			if piece.IsNull(i) != want.IsNull(row) || piece.IsValid(i) && !bytes.Equal(piece.Value(i), want.Value(row)) {
				t.Fatalf("row %d differs", row)
			}
			row++
		}
	}
	if row != want.Len() {
		t.Fatalf("%d rows in place of %d", row, want.Len())
	}
	return mostHeld, nil
}

func TestViewsAreReadInPiecesIfTheyAreInOrder(t *testing.T) {
	type views = []arrowbuf.View
	shuffled := func(v views) views {
		rand.New(rand.NewPCG(1, 2)).Shuffle(len(v), func(i, j int) { v[i], v[j] = v[j], v[i] })
		return v
	}
	orders := []struct {
		name      string
		isInOrder bool
		arrange   func(views) views
	}{
		{"all", true, func(v views) views { return v }},
		{"with a gap", true, func(v views) views { return slices.Delete(v, 1000, 1500) }},
		{"with empty values between", true, func(v views) views { return slices.Insert(v, 2500, make(views, 500)...) }},
		{"twice", false, func(v views) views { return slices.Concat(v, v) }},
		{"shuffled", false, shuffled},
	}
	for _, count := range []int{1, 3, 40} {
		inOrder, blocks := viewsInOrder(count)
		for _, order := range orders {
			rec := recordOfViews(order.arrange(slices.Clone(inOrder)), blocks)
			for _, opts := range [][]ipc.Option{nil, {ipc.WithZstd()}} {
				held, err := readViews(t, rec, opts...)
				if err != nil || order.isInOrder && held > viewRows*viewLength/2 {
					t.Errorf("%s, %d blocks, %d options: held %d bytes, error %v", order.name, count, len(opts), held, err)
				}
			}
		}
	}
}

func TestOnlyANullMayHaveAViewOutsideTheBlocks(t *testing.T) {
	for _, place := range []struct{ block, offset int }{{3, 0}, {2, viewRows * viewLength}} {
		views, blocks := viewsInOrder(3)
		views[viewRows-1].Move(place.block, place.offset)
		if _, err := readViews(t, recordOfViews(views, blocks)); err != nil {
			t.Errorf("a null at %+v: %v", place, err)
		}
		views[viewRows/2].Move(place.block, place.offset)
		if _, err := readViews(t, recordOfViews(views, blocks)); errs.KindOf(err) != errs.Data {
			t.Errorf("a value at %+v: %v", place, err)
		}
	}
}
