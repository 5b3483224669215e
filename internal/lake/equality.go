package lake

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// keyIndex holds the keys of all the equality deletes that compare the same fields. A row is thus looked up once,
// however many deletes apply to its file.
type keyIndex struct {
	key []Path

	mu      sync.RWMutex
	claim   *mem.Claim
	numbers map[string]int32   // of the deletes that are loaded, by their paths
	deletes map[string][]int32 // the numbers of the deletes that hold each encoded key
}

// keyTest is an index, and the numbers of its deletes that apply to one file.
type keyTest struct {
	index   *keyIndex
	applies map[int32]bool
}

// keyTests loads the deletes that are not yet loaded, and returns one test for each list of fields.
func (r *Reader) keyTests(ctx context.Context, deletes []*EqualityDelete) ([]keyTest, error) {
	var tests []keyTest
	for _, d := range deletes {
		index := r.indexFor(ctx, d.Key)
		number, err := index.load(ctx, r, d)
		if err != nil {
			return nil, err
		}
		at := slices.IndexFunc(tests, func(t keyTest) bool { return t.index == index })
		if at < 0 {
			at = len(tests)
			tests = append(tests, keyTest{index: index, applies: map[int32]bool{}})
		}
		tests[at].applies[number] = true
	}
	return tests, nil
}

func (r *Reader) indexFor(ctx context.Context, key []Path) *keyIndex {
	var ids []byte
	for _, path := range key {
		ids = fmt.Appendf(ids, "%d,", path.Leaf().ID)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	index := r.indexes[string(ids)]
	if index == nil {
		index = &keyIndex{key: key, numbers: map[string]int32{}, deletes: map[string][]int32{}}
		index.claim = mem.NewClaim(ctx, "loading the equality deletes")
		r.indexes[string(ids)] = index
	}
	return index
}

// keyOverhead is about what a key takes besides its bytes, in the list and then in the map.
const keyOverhead = 112

// load adds a delete's keys unless they are there, and returns its number.
func (x *keyIndex) load(ctx context.Context, r *Reader, d *EqualityDelete) (int32, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if number, loaded := x.numbers[d.Path]; loaded {
		return number, nil
	}
	// The keys are added only once all are read, so that a failure leaves none behind.
	var keys []string
	err := r.each(ctx, &File{Path: d.Path, Size: d.Size}, x.key, func(b *column.Batch) (err error) {
		eachKey(b, func(_ int, key []byte) bool {
			err = x.claim.Grow(keyOverhead + int64(len(key)))
			if err == nil {
				keys = append(keys, string(key))
			}
			return err == nil
		})
		return err
	})
	if err != nil {
		return 0, err
	}
	number := int32(len(x.numbers))
	x.numbers[d.Path] = number
	for _, key := range keys {
		x.deletes[key] = append(x.deletes[key], number)
	}
	return number, nil
}

// clearDeleted clears the bit of each row whose key one of the deletes that apply holds.
func (t keyTest) clearDeleted(live column.Bitmap, keys *column.Batch) {
	t.index.mu.RLock()
	defer t.index.mu.RUnlock()
	applies := func(number int32) bool { return t.applies[number] }
	eachKey(keys, func(row int, key []byte) bool {
		if slices.ContainsFunc(t.index.deletes[string(key)], applies) {
			live.Clear(row)
		}
		return true
	})
}

// eachKey encodes each row as bytes that are equal where the rows are. They last until visit returns.
// It stops if that returns false.
func eachKey(b *column.Batch, visit func(row int, key []byte) bool) {
	b = b.Map(b.Len, (*column.Vector).Plain)
	var key []byte
	for row := range b.Len {
		key = key[:0]
		for _, v := range b.Cols {
			key = appendValue(key, v, row)
		}
		if !visit(row, key) {
			return
		}
	}
}

func appendValue(key []byte, v *column.Vector, row int) []byte {
	isNull := v.IsNull(row)
	key = append(key, column.Bit(isNull))
	switch {
	case isNull:
		return key
	case v.Type.Kind == column.Bool:
		return append(key, column.Bit(v.Bool(row)))
	case v.Type.IsBytes():
		key = binary.AppendUvarint(key, uint64(len(v.Bytes(row))))
		return append(key, v.Bytes(row)...)
	case v.Type.Kind == column.Struct:
		for _, kid := range v.Kids {
			key = appendValue(key, kid.Slice(row, row+1).Plain(), 0)
		}
		return key
	case v.Type.IsNested():
		elements, lo, hi := v.Span(row)
		elements = elements.Slice(lo, hi).Plain()
		key = binary.AppendUvarint(key, uint64(elements.Len))
		for i := range elements.Len {
			key = appendValue(key, elements, i)
		}
		return key
	}
	width := v.Type.Width()
	return append(key, v.Data[row*width:(row+1)*width]...)
}
