package bloom

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/ursusbridge/ursusbridge/internal/testing/damage"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
)

func sourceOf(data []byte) format.Source {
	return format.Source{R: bytes.NewReader(data), Size: int64(len(data))}
}

func plainInts(values ...int) (out [][]byte) {
	for _, v := range values {
		out = append(out, binary.LittleEndian.AppendUint64(nil, uint64(v)))
	}
	return out
}

// hashesBelow returns the hashes of the integers from 0 up to n.
func hashesBelow(n int) [][]uint64 {
	hashes := make([]uint64, n)
	for i := range hashes {
		hashes[i] = xxhash.Sum64(plainInts(i)[0])
	}
	return [][]uint64{hashes}
}

func mayContain(t testing.TB, data []byte, offset int64, values ...int) bool {
	found, err := MayContain(sourceOf(data), offset, plainInts(values...))
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestPyarrowsFilter(t *testing.T) {
	file := damage.Samples(t, "indexed.parquet")[0].Data
	footer, err := format.ReadFooter(sourceOf(file))
	if err != nil {
		t.Fatal(err)
	}
	offset := footer.RowGroups[0].Chunks[0].Bloom.Offset
	for value, want := range map[int]bool{1: true, 300: true, 2: false, 0: false} {
		if mayContain(t, file, offset, value) != want || mayContain(t, file, offset, 3, 4, 5, 6, value) != want {
			t.Errorf("the answer for %d is not %v", value, want)
		}
	}
}

func TestFalsePositivesAreRareAndFalseNegativesAbsent(t *testing.T) {
	const n = 3000
	filter := Build(hashesBelow(n))
	falsePositives := 0
	for i := range n {
		if !mayContain(t, filter, 0, i) {
			t.Fatalf("%d is missing", i)
		}
		if mayContain(t, filter, 0, n+i) {
			falsePositives++
		}
	}
	if falsePositives > n/50 {
		t.Errorf("%d false positives in %d", falsePositives, n)
	}
	if repeated := Build(append(hashesBelow(n), hashesBelow(n)...)); !bytes.Equal(repeated, filter) {
		t.Errorf("repeats changed the filter, from %d bytes to %d", len(filter), len(repeated))
	}
}

// FuzzMayContain wants the same answer whether the filter is read whole or a block at a time.
func FuzzMayContain(f *testing.F) {
	f.Add(Build(hashesBelow(40)), 7)
	f.Fuzz(func(t *testing.T, filter []byte, v int) {
		if mayContain(t, filter, 0, v) != mayContain(t, filter, 0, v, v, v, v, v) {
			t.Fatal("the answers differ")
		}
	})
}

func BenchmarkBuild(b *testing.B) {
	hashes := hashesBelow(1 << 16)
	for b.Loop() {
		Build(hashes)
	}
}
