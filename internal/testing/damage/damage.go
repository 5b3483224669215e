// Package damage helps to test parsers with damaged input. It holds small files that pyarrow wrote, the ways
// to damage them, and the verdict on a parser's behaviour.
package damage

import (
	"embed"
	"encoding/binary"
	"io/fs"
	"iter"
	"path"
	"runtime/metrics"
	"slices"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

//go:embed testdata/*.parquet testdata/*.arrow testdata/*.arrows
var samples embed.FS

// Sample is a valid file, which testdata/samples.py wrote.
type Sample struct {
	Name string
	Data []byte
}

// Samples returns the files whose names match a pattern, such as "*.parquet".
func Samples(t testing.TB, pattern string) []Sample {
	t.Helper()
	names, err := fs.Glob(samples, "testdata/"+pattern)
	if err != nil || len(names) == 0 {
		t.Fatalf("no sample matches %s: %v", pattern, err)
	}
	var out []Sample
	for _, name := range names {
		data, err := samples.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		out = append(out, Sample{Name: path.Base(name), Data: data})
	}
	return out
}

// Flips yields data with each of its bits flipped in turn, and the position of the changed byte.
// The slice is reused.
func Flips(data []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		changed := slices.Clone(data)
		for at := range data {
			for bit := range 8 {
				changed[at] = data[at] ^ 1<<bit
				if !yield(at, changed) {
					return
				}
			}
			changed[at] = data[at]
		}
	}
}

// Edited returns a copy of data with some bytes replaced. Each edit has three bytes: two give a position, and one its
// new value. A fuzzer that changes a file directly often inserts or deletes bytes, which breaks every offset in a
// flatbuffer at once. One that changes the edits leaves all bytes in their places.
func Edited(data, edits []byte) []byte {
	const editSize = 3
	data = slices.Clone(data)
	for ; len(edits) >= editSize && len(data) > 0; edits = edits[editSize:] {
		at := int(binary.LittleEndian.Uint16(edits)) % len(data)
		data[at] = edits[2]
	}
	return data
}

// Allocated returns the bytes that the process allocates while f runs. The runtime counts small objects a span
// at a time, so the figure may be off by some hundred kilobytes. In return, reading it does not stop the world.
func Allocated(f func()) uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	before := sample[0].Value.Uint64()
	f()
	metrics.Read(sample)
	return sample[0].Value.Uint64() - before
}

// Any parse may allocate allowance bytes, and perInputByte more for each byte of its input. One byte of Thrift
// can stand for a struct of 64 bytes, in a list that is copied as it grows.
const (
	allowance    = 16 << 20
	perInputByte = 1 << 10
)

// Decompressor is what to add to the size of a compressed input. A frame's header chooses the size of its window,
// which is allocated before anything is decoded, and may reach 128 MiB.
const Decompressor = (160 << 20) / perInputByte

// Check runs a parse of size bytes, and returns its error. The test fails if the error is a recovered panic or
// has no kind, or if the parse allocates out of proportion to its input.
func Check(t testing.TB, size int, parse func() error) error {
	t.Helper()
	var err error
	allocated := Allocated(func() { err = parse() })
	if err != nil && errs.KindOf(err) == errs.Internal {
		t.Fatalf("an internal error: %v", err)
	}
	if allocated > allowance+perInputByte*uint64(size) {
		t.Fatalf("%d bytes of input took %d bytes of memory, and gave the error %v", size, allocated, err)
	}
	return err
}
