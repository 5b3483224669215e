package split

import (
	"encoding/binary"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/hive"
)

// MaxPartitions bounds the memory that an export spends on names. More is nearly always the wrong column.
const MaxPartitions = 1_000_000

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
	var firstRows []int32
	for row, id := range ids {
		if int(id) == len(k.dirs)+len(firstRows) {
			firstRows = append(firstRows, int32(row))
		}
	}
	if len(firstRows) == 0 {
		return ids, nil
	}
	if len(k.dirs)+len(firstRows) > MaxPartitions {
		return nil, errs.New(errs.Invalid, "the export has more than %d partitions", MaxPartitions)
	}
	return ids, k.name(b.Take(firstRows))
}

func (k *keys) name(b *column.Batch) error {
	recs, err := k.exporter.Records(b)
	if err != nil {
		return err
	}
	names := make([]string, len(b.Cols))
	for _, rec := range recs {
		for row := range int(rec.NumRows()) {
			for i, a := range rec.Columns() {
				value, err := hive.Format(rec.ColumnName(i), a, row)
				if err == nil {
					names[i], err = value.Dir()
				}
				if err != nil {
					return err
				}
			}
			k.dirs = append(k.dirs, strings.Join(names, "/"))
		}
	}
	return nil
}

// interner numbers the pairs of a value and the number that the columns before it gave.
type interner struct {
	numbers map[string]int32
	key     []byte
	recent  []slot // most keys fit a word, and then most rows need no map
}

type slot struct {
	word         uint64
	before, plus int32 // plus is the number plus one, so that zero is an empty slot
}

const slotBits = 14

func (t *interner) refine(ids []int32, v *column.Vector) {
	if t.numbers == nil {
		t.numbers, t.recent = map[string]int32{}, make([]slot, 1<<slotBits)
	}
	if v.Layout != column.Dict {
		v = v.Plain()
	}
	isBytes, width := v.Type.IsBytes(), v.Type.Width()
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
			bit[0] = v.Data[i/8] >> (i % 8) & 1
			value = bit[:]
		default:
			value = v.Data[i*width:][:width]
		}
		if len(value) > 8 || isBytes && len(value) == 8 {
			ids[i] = t.number(before, value, false)
			continue
		}
		word := uint64(len(value)) // shifted out where the width is fixed at 8
		for _, c := range value {
			word = word<<8 | uint64(c)
		}
		s := &t.recent[(word+uint64(before)<<40)*0x9E3779B97F4A7C15>>(64-slotBits)]
		if s.plus == 0 || s.word != word || s.before != before {
			*s = slot{word, before, t.number(before, value, false) + 1}
		}
		ids[i] = s.plus - 1
	}
}

func (t *interner) number(before int32, value []byte, null bool) int32 {
	t.key = binary.LittleEndian.AppendUint32(t.key[:0], uint32(before))
	if !null {
		t.key = append(append(t.key, 1), value...)
	}
	n, ok := t.numbers[string(t.key)]
	if !ok {
		n = int32(len(t.numbers))
		t.numbers[string(t.key)] = n
	}
	return n
}
