// Package plaintest drives the decoders of every encoding in tests, by the interfaces of package plain.
package plaintest

import (
	"bytes"
	"slices"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/testing/damage"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/plain"
)

// Open starts a decoder on a page.
type Open[Decoder any] func(page []byte) (Decoder, error)

// Fixed decodes n values, step at a time.
func Fixed(open Open[plain.FixedDecoder], page []byte, n, step int) (all []byte, _ error) {
	d, err := open(page)
	if err != nil {
		return nil, err
	}
	for ; n > 0; n -= step {
		values, err := d.Next(min(n, step))
		if err != nil {
			return nil, err
		}
		all = append(all, values...)
	}
	return all, nil
}

// Strings decodes n byte arrays, up to step at a time.
func Strings(open Open[plain.BytesDecoder], page []byte, n, step int) (all []string, _ error) {
	d, err := open(page)
	if err != nil {
		return nil, err
	}
	spans := make([]plain.Span, step)
	for len(all) < n {
		buf, filled, err := d.Next(spans[:min(n-len(all), step)])
		if err != nil {
			return nil, err
		}
		for _, s := range spans[:filled] {
			all = append(all, string(buf[s.Start:][:s.Len]))
		}
	}
	return all, nil
}

// FuzzFixed wants a page to give the same values, or to fail alike, whether it is read at once or in steps.
func FuzzFixed(f *testing.F, open Open[plain.FixedDecoder]) {
	fuzz(f, bytes.Equal, func(page []byte, n, step int) ([]byte, error) { return Fixed(open, page, n, step) })
}

// FuzzStrings is FuzzFixed for byte arrays.
func FuzzStrings(f *testing.F, open Open[plain.BytesDecoder]) {
	fuzz(f, slices.Equal, func(page []byte, n, step int) ([]string, error) { return Strings(open, page, n, step) })
}

// fuzz takes seeds of a page and its number of values, as a uint8.
func fuzz[T any](f *testing.F, equal func(a, b T) bool, decode func(page []byte, n, step int) (T, error)) {
	const smallStep = 7
	f.Fuzz(func(t *testing.T, page []byte, n uint8) {
		var whole T
		wholeErr := damage.Check(t, len(page), func() (err error) {
			whole, err = decode(page, int(n), int(n))
			return err
		})
		stepped, err := decode(page, int(n), smallStep)
		if (err == nil) != (wholeErr == nil) || !equal(whole, stepped) {
			t.Fatalf("at once: %v and the error %v; in steps: %v and the error %v", whole, wholeErr, stepped, err)
		}
	})
}

// BenchmarkFixed decodes a page of n values.
func BenchmarkFixed(b *testing.B, open Open[plain.FixedDecoder], page []byte, n int) {
	for b.Loop() {
		d, err := open(page)
		if err != nil {
			b.Fatal(err)
		}
		values, err := d.Next(n)
		if err != nil {
			b.Fatal(err)
		}
		b.SetBytes(int64(len(values)))
	}
}

// BenchmarkStrings decodes a page of n byte arrays.
func BenchmarkStrings(b *testing.B, open Open[plain.BytesDecoder], page []byte, n int) {
	spans := make([]plain.Span, n)
	b.SetBytes(int64(len(page)))
	for b.Loop() {
		d, err := open(page)
		if err != nil {
			b.Fatal(err)
		}
		if _, filled, err := d.Next(spans); filled != n {
			b.Fatalf("%d values, and the error %v", filled, err)
		}
	}
}
