package codec

import (
	"bytes"
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

func TestSlowCodecsGiveUpAPage(t *testing.T) {
	page := bytes.Repeat([]byte("a slow page "), slowCodecBytes)
	for name, level := range map[string]int{"zstd": 19, "gzip": 9} {
		ctx, cancel := context.WithCancel(t.Context())
		plain := testenv.Must(New(name, level))
		want := testenv.Must(plain.Compress(new([]byte), page))
		require.Equal(t, want, testenv.Must(plain.Until(ctx).Compress(new([]byte), page)))
		cancel()
		_, err := plain.Until(ctx).Compress(new([]byte), page)
		require.ErrorIs(t, err, context.Canceled)
	}
}

func TestAHugePageIsGivenUp(t *testing.T) {
	page := bytes.Repeat([]byte("ab"), slowDecoderBytes)
	compressor := testenv.Must(New("gzip", 1))
	stored := testenv.Must(compressor.Compress(new([]byte), page))
	ctx, cancel := context.WithCancel(t.Context())
	var got []byte
	require.NoError(t, DecompressUntil(ctx, compressor.ID, &got, stored, len(page), false))
	require.True(t, bytes.Equal(page, got))
	cancel()
	require.ErrorIs(t, DecompressUntil(ctx, compressor.ID, &got, stored, len(page), false), context.Canceled)
}
