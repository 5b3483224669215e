package unzstd

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

func compress(t *testing.T, content []byte, checksum bool) []byte {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderCRC(checksum), zstd.WithZeroFrames(true))
	if err != nil {
		t.Fatal(err)
	}
	return encoder.EncodeAll(content, nil)
}

func readAll(ctx context.Context, stream []byte) ([]byte, error) {
	r := NewReader(ctx, bytes.NewReader(stream))
	defer r.Close()
	return io.ReadAll(r)
}

func TestFramesOfEveryKind(t *testing.T) {
	const skippable = "\x50\x2a\x4d\x18\x03\x00\x00\x00abc"
	noise := make([]byte, 300_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	var stream, want []byte
	for i, content := range [][]byte{noise, nil, make([]byte, 300_000), bytes.Repeat([]byte("a,b\n"), 99_999), {1}} {
		stream = slices.Concat(stream, compress(t, content, i%2 == 0), []byte(skippable))
		want = append(want, content...)
	}
	if got, err := readAll(t.Context(), stream); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("%d bytes in place of %d, and the error %v", len(got), len(want), err)
	}
	for _, missing := range []int{1, len(skippable) + 1, len(skippable) + 6, len(stream) - 1000} {
		if _, err := readAll(t.Context(), stream[:len(stream)-missing]); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("without its last %d bytes, the stream gives %v", missing, err)
		}
	}
}

func TestTheWindowOfALaterFrameIsClaimed(t *testing.T) {
	// This frame has a window of 256 MiB, and one raw block of one byte.
	const giant = "\x28\xb5\x2f\xfd\x00\x90" + "\x09\x00\x00x"
	stream := append(compress(t, []byte("first"), true), giant...)
	ctx, ledger := mem.OpenLedger(t.Context(), mem.NewBudget(1<<20))
	defer ledger.Close()
	if got, err := readAll(ctx, stream); string(got) != "first" || errs.KindOf(err) != errs.Memory {
		t.Errorf("under a limit: %q, and the error %v", got, err)
	}
	if got, err := readAll(t.Context(), stream); string(got) != "firstx" || err != nil {
		t.Errorf("without one: %q, and the error %v", got, err)
	}
}
