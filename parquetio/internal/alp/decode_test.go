package alp

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/plain/plaintest"
)

// vector holds doubles that are (base + delta) * 10^factor / 10^exponent, except that one is a misfit.
func vector(exponent, factor byte, base int64, deltas []byte, misfitAt uint16, misfit float64) []byte {
	const misfits, width = 1, 8
	return slices.Concat(
		[]byte{exponent, factor, misfits, 0}, mem.Bytes([]int64{base}), []byte{width}, deltas,
		mem.Bytes([]uint16{misfitAt}), mem.Bytes([]float64{misfit}),
	)
}

func page(logSize byte, n int, vectors ...[]byte) []byte {
	out := binary.LittleEndian.AppendUint32([]byte{0, 0, logSize}, uint32(n))
	offset := offsetSize * len(vectors)
	for _, v := range vectors {
		out = binary.LittleEndian.AppendUint32(out, uint32(offset))
		offset += len(v)
	}
	return append(out, slices.Concat(vectors...)...)
}

var (
	openDoubles = NewDecoder[float64, int64]
	tenValues   = page(minLogSize, 10,
		vector(1, 0, -10, []byte{0, 5, 10, 15, 0, 20, 30, 50}, 4, math.Pi),
		vector(2, 2, 100, []byte{0, 0}, 1, math.Inf(1)))
)

func TestValuesAndMisfits(t *testing.T) {
	want := []float64{-1, -0.5, 0, 0.5, math.Pi, 1, 2, 4, 100, math.Inf(1)}
	for step := 1; step <= len(want); step++ {
		if got, err := plaintest.Fixed(openDoubles, tenValues, len(want), step); !bytes.Equal(got, mem.Bytes(want)) {
			t.Errorf("%d at a time: got %v, and the error %v", step, mem.Cast[float64](got), err)
		}
	}
}

func TestMalformedPages(t *testing.T) {
	pages := [][]byte{
		page(maxLogSize+1, 10),
		page(maxLogSize, 10, vector(maxExponent+1, 0, 0, make([]byte, 10), 0, 0)),
		page(maxLogSize, 10, vector(1, 2, 0, make([]byte, 10), 0, 0)),
		page(maxLogSize, 10, vector(0, 0, 0, make([]byte, 10), 10, 0)),
	}
	for n := range tenValues {
		pages = append(pages, tenValues[:n])
	}
	for _, data := range pages {
		if _, err := plaintest.Fixed(openDoubles, data, 10, 10); errs.KindOf(err) != errs.Data {
			t.Errorf("%x gives %v", data, err)
		}
	}
}

func FuzzDecoder(f *testing.F) {
	f.Add(tenValues, uint8(10))
	plaintest.FuzzFixed(f, openDoubles)
}

func BenchmarkDecoder(b *testing.B) {
	const logSize = 10
	data := page(logSize, 1<<logSize, vector(2, 0, 1000, make([]byte, 1<<logSize), 0, math.Pi))
	plaintest.BenchmarkFixed(b, openDoubles, data, 1<<logSize)
}
