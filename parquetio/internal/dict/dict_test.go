package dict

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/shred"
)

// byFirstAppearance is the plain twin of both dictionaries.
func byFirstAppearance[T comparable](values []T) (ids []uint32, distinct []T) {
	known := map[T]uint32{}
	for _, v := range values {
		if _, ok := known[v]; !ok {
			known[v] = uint32(len(distinct))
			distinct = append(distinct, v)
		}
		ids = append(ids, known[v])
	}
	return ids, distinct
}

func checkNumbers[T int32 | int64](t *testing.T, values []T, step int) {
	t.Helper()
	var d Numbers[T]
	var ids []uint32
	for part := range slices.Chunk(values, step) {
		out := make([]uint32, len(part))
		d.Encode(out, part, slices.Min(part), slices.Max(part))
		ids = append(ids, out...)
	}
	wantIDs, wantValues := byFirstAppearance(values)
	if !slices.Equal(ids, wantIDs) || !slices.Equal(d.Take(), wantValues) {
		t.Fatalf("the ids or the values differ, %d at a time", step)
	}
}

func generate[T any](n int, value func(i int, r *rand.Rand) T) []T {
	r := rand.New(rand.NewPCG(uint64(n), 0))
	values := make([]T, n)
	for i := range values {
		values[i] = value(i, r)
	}
	return values
}

// numberShapes reach each kind of table, and the changes from one to the next.
var numberShapes = map[string]func(i int, r *rand.Rand) int64{
	"rising":   func(i int, _ *rand.Rand) int64 { return int64(i / 3) },
	"close":    func(_ int, r *rand.Rand) int64 { return r.Int64N(500) - 250 },
	"drifting": func(i int, r *rand.Rand) int64 { return r.Int64N(50) - int64(i) },
	"widening": func(i int, r *rand.Rand) int64 { return r.Int64N(100) << (i / 100 % 60) },
	"highest":  func(_ int, r *rand.Rand) int64 { return math.MaxInt64 - r.Int64N(100) },
	"lowest":   func(_ int, r *rand.Rand) int64 { return math.MinInt64 + r.Int64N(100) },
}

func TestNumbers(t *testing.T) {
	for name, shape := range numberShapes {
		t.Run(name, func(t *testing.T) {
			for _, step := range []int{1, 100, 5000} {
				checkNumbers(t, generate(5000, shape), step)
			}
		})
	}
}

func TestLooksDistinct(t *testing.T) {
	const page, chunk = 1 << 15, 1 << 20
	for name, c := range map[string]struct {
		value func(i int, r *rand.Rand) int64
		want  bool
	}{
		"noise":             {func(_ int, r *rand.Rand) int64 { return r.Int64() }, true},
		"a counter":         {func(i int, _ *rand.Rand) int64 { return int64(i) }, true},
		"a long cycle":      {func(i int, _ *rand.Rand) int64 { return int64(i % 8191) }, false},
		"short runs":        {func(i int, _ *rand.Rand) int64 { return int64(i / 3) }, false},
		"many, but repeats": {func(_ int, r *rand.Rand) int64 { return r.Int64N(chunk / 4) }, false},
		"nearly all zeros":  {func(i int, r *rand.Rand) int64 { return r.Int64() * int64(i%100/99) }, false},
	} {
		if got := LooksDistinct(generate(page, c.value), chunk); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func FuzzNumbers(f *testing.F) {
	f.Add(mem.Bytes([]int32{1, 2, 2, 0, 9, math.MinInt32, 2, math.MaxInt32}), uint8(2))
	f.Fuzz(func(t *testing.T, data []byte, step uint8) {
		checkNumbers(t, mem.Cast[int32](bytes.Clone(data)), 1+int(step))
		checkNumbers(t, mem.Cast[int64](bytes.Clone(data)), 1+int(step))
	})
}

func withOffsets(values []string) (offsets []int32, chars []byte) {
	offsets = []int32{0}
	for _, v := range values {
		chars = append(chars, v...)
		offsets = append(offsets, int32(len(chars)))
	}
	return offsets, chars
}

func checkStrings(t *testing.T, values []string) {
	t.Helper()
	offsets, chars := withOffsets(values)
	d := Strings{Prefix: 4}
	ids := make([]uint32, len(values))
	EncodeOffsets(&d, ids, offsets, chars, shred.Slots{})
	wantIDs, distinct := byFirstAppearance(values)
	if !slices.Equal(ids, wantIDs) || d.Len() != len(distinct) {
		t.Fatal("the ids differ")
	}
	for id, v := range distinct {
		if string(d.Value(uint32(id))) != v || d.Add([]byte(v)) != uint32(id) {
			t.Fatalf("%q is not at %d", v, id)
		}
	}
}

// randomStrings differ only in their ends, or in the number of zeros that they end in.
func randomStrings(longest int) []string {
	return generate(5000, func(_ int, r *rand.Rand) string {
		value := make([]byte, r.IntN(longest+1))
		if len(value) > 0 {
			value[len(value)-1] = byte(r.IntN(20))
		}
		return string(value)
	})
}

func TestStrings(t *testing.T) {
	for _, longest := range []int{0, 8, 9, short, short + 1, 100} {
		checkStrings(t, randomStrings(longest))
	}
}

func FuzzStrings(f *testing.F) {
	f.Add([]byte("a,,a\x00,a,a value that is longer than a slot,a"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var values []string
		for v := range bytes.SplitSeq(data, []byte(",")) {
			values = append(values, string(v))
		}
		checkStrings(t, values)
	})
}

func BenchmarkNumbers(b *testing.B) {
	for _, name := range []string{"rising", "close", "widening"} {
		values := generate(1<<16, numberShapes[name])
		lo, hi := slices.Min(values), slices.Max(values)
		ids := make([]uint32, len(values))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				var d Numbers[int64]
				d.Encode(ids, values, lo, hi)
				pool.Put(d.Take())
			}
		})
	}
}

func BenchmarkStrings(b *testing.B) {
	for _, longest := range []int{8, short, 100} {
		offsets, chars := withOffsets(randomStrings(longest))
		ids := make([]uint32, len(offsets)-1)
		b.Run(fmt.Sprint(longest), func(b *testing.B) {
			for b.Loop() {
				d := Strings{Prefix: 4}
				EncodeOffsets(&d, ids, offsets, chars, shred.Slots{})
				pool.Put(d.Take())
			}
		})
	}
}
