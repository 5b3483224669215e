package delta

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/plain/plaintest"
)

func TestAppendIntsOfEveryWidth(t *testing.T) {
	for width := range 65 {
		for _, n := range []int{1, 2, miniblockValues + 1, blockValues + 1, 2*blockValues + width} {
			wide := randomInts(n, width)
			got, err := plaintest.Fixed(openInts[uint64], AppendInts(nil, wide), n, 50)
			if !bytes.Equal(got, mem.Bytes(wide)) {
				t.Fatalf("%d values of %d bits differ, with the error %v", n, width, err)
			}
			narrow := make([]int32, n)
			for i, v := range wide {
				narrow[i] = int32(v)
			}
			got, err = plaintest.Fixed(openInts[uint32], AppendInts(nil, narrow), n, 50)
			if !bytes.Equal(got, mem.Bytes(narrow)) {
				t.Fatalf("%d narrow values of %d bits differ, with the error %v", n, width, err)
			}
		}
	}
}

func TestAppendByteArrays(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var plain, chars, suffixChars, value []byte
	var lengths, prefixes, suffixes []int32
	for i := range 300 {
		kept := r.IntN(len(value) + 1)
		added := bytes.Repeat([]byte{byte(i)}, r.IntN(50))
		value = append(value[:kept], added...)
		plain = append(binary.LittleEndian.AppendUint32(plain, uint32(len(value))), value...)
		chars = append(chars, value...)
		suffixChars = append(suffixChars, added...)
		lengths = append(lengths, int32(len(value)))
		prefixes = append(prefixes, int32(kept))
		suffixes = append(suffixes, int32(len(added)))
	}
	if want := append(AppendInts(nil, lengths), chars...); !bytes.Equal(AppendLengths(nil, plain, 300), want) {
		t.Error("DELTA_LENGTH_BYTE_ARRAY differs")
	}
	want := append(AppendInts(AppendInts(nil, prefixes), suffixes), suffixChars...)
	if !bytes.Equal(AppendPrefixed(nil, plain, 300), want) {
		t.Error("DELTA_BYTE_ARRAY differs")
	}
}
