//go:build !amd64 || purego

package simd

func wordsFast(dst []byte, words []uint64) (written, repeats int) { return wordsGo(dst, words) }
