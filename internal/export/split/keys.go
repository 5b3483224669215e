package split

import (
	"encoding/binary"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/hive"
)

// maxPartitions bounds the memory that an export spends on names. More is nearly always the wrong column.
const maxPartitions = 1_000_000

// keys numbers the partitions from 0, in the order in which they appear, and names their directories.
type keys struct {
	columns  []interner
	exporter *column.Exporter
	dirs     []string
}

func newKeys(fields []column.Field) *keys {
	return &keys{columns: make([]interner, len(fields)), exporter: column.NewExporter(fields, column.UTF8)}
}

// assign returns the partition of each row of the key columns.
func (k *keys) assign(b *column.Batch) ([]int32, error) {
	ids := make([]int32, b.Len)
	for i, v := range b.Cols {
		k.columns[i].refine(ids, v)
	}
	var firstRows []int32 // of the new partitions
	for row, id := range ids {
		if int(id) == len(k.dirs)+len(firstRows) {
			firstRows = append(firstRows, int32(row))
		}
	}
	if len(firstRows) == 0 {
		return ids, nil
	}
	if len(k.dirs)+len(firstRows) > maxPartitions {
		return nil, errs.New(errs.Invalid, "the export has more than %d partitions", maxPartitions)
	}
	return ids, k.name(b.Take(firstRows))
}

// name adds a directory for each row of the key columns.
func (k *keys) name(b *column.Batch) error {
	recs, err := k.exporter.Records(b)
	if err != nil {
		return err
	}
	for _, rec := range recs {
		for row := range int(rec.NumRows()) {
			dir, err := directory(rec, row)
			if err != nil {
				return err
			}
			k.dirs = append(k.dirs, dir)
		}
	}
	return nil
}

func directory(keys arrow.RecordBatch, row int) (string, error) {
	names := make([]string, keys.NumCols())
	for i, values := range keys.Columns() {
		value, err := hive.Format(keys.ColumnName(i), values, row)
		if err != nil {
			return "", err
		}
		names[i], err = value.Dir()
		if err != nil {
			return "", err
		}
	}
	return strings.Join(names, "/"), nil
}

// interner serves one key column. It numbers the pairs of a value and the number that the columns before it gave,
// so the last column's numbers are those of the partitions.
type interner struct {
	numbers map[string]int32
	key     []byte      // scratch memory
	cache   []cacheSlot // for values that fit a word, as most do, so that most rows need no map
}

type cacheSlot struct {
	word          uint64
	before        int32
	numberPlusOne int32 // zero in an empty slot
}

const (
	wordBytes   = 8
	cacheBits   = 14
	beforeShift = 40                 // keeps the earlier columns' number clear of a small value's bits
	goldenRatio = 0x9E3779B97F4A7C15 // the multiplier of Fibonacci hashing
)

// refine replaces each row's number by that of its pair with the row's value in v.
func (t *interner) refine(ids []int32, v *column.Vector) {
	if t.numbers == nil {
		t.numbers = map[string]int32{}
		t.cache = make([]cacheSlot, 1<<cacheBits)
	}
	if v.Layout != column.Dict {
		v = v.Plain()
	}
	isBytes := v.Type.IsBytes()
	width := v.Type.Width()
	var bit [1]byte
	for i, before := range ids {
		var value []byte
		switch {
		case v.IsNull(i):
			ids[i] = t.number(before, nil, true)
			continue
		case isBytes:
			value = v.Bytes(i)
		case v.Type.Kind == column.Bool:
			bit[0] = column.Bit(v.Bool(i))
			value = bit[:]
		default:
			value = v.Data[i*width:][:width]
		}
		// A short value is packed into one word with its length. A string that fills the word leaves no room for that.
		if len(value) > wordBytes || isBytes && len(value) == wordBytes {
			ids[i] = t.number(before, value, false)
			continue
		}
		word := uint64(len(value))
		for _, c := range value {
			word = word<<8 | uint64(c)
		}
		hash := (word + uint64(before)<<beforeShift) * goldenRatio
		slot := &t.cache[hash>>(64-cacheBits)]
		if slot.numberPlusOne == 0 || slot.word != word || slot.before != before {
			*slot = cacheSlot{word: word, before: before, numberPlusOne: t.number(before, value, false) + 1}
		}
		ids[i] = slot.numberPlusOne - 1
	}
}

func (t *interner) number(before int32, value []byte, null bool) int32 {
	t.key = binary.LittleEndian.AppendUint32(t.key[:0], uint32(before))
	if !null {
		t.key = append(t.key, 1) // tells an empty value from a null
		t.key = append(t.key, value...)
	}
	n, ok := t.numbers[string(t.key)]
	if !ok {
		n = int32(len(t.numbers))
		t.numbers[string(t.key)] = n
	}
	return n
}
