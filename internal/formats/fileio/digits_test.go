package fileio

import (
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestShortDigitsAgreesWithStrconv(t *testing.T) {
	const alphabet = "01234567890123456789/:-. \xb5\xff"
	rng := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		buffer := make([]byte, 10)
		for i := range buffer {
			buffer[i] = alphabet[rng.IntN(len(alphabet))]
		}
		text := buffer[:rng.IntN(len(buffer))]
		want, err := strconv.ParseUint(string(text), 10, 64)
		isShort := err == nil && len(text) <= 8 && strconv.FormatUint(want, 10) == string(text)
		if got, ok := ShortDigits(text); ok != isShort || ok && got != int64(want) {
			t.Fatalf("%q: got %d, %v", text, got, ok)
		}
	}
}
