// Package simd holds the inner loops that have AVX2 versions. Each has a plain Go twin, which serves other
// processors and the purego build tag, and which tests compare it with.
//
// A topic x has up to four files. x.go has the exported function and its twin, whose name ends in Go. x_amd64.s has
// the assembly. x_amd64.go calls that, from a function whose name ends in Fast, if the processor has AVX2 and the input
// is long enough. x_other.go has the same function for other builds. The assembly mostly takes whole blocks and
// reports how far it got, and the twin finishes the rest.
//
// The topics are:
//
//   - seam: the word swap of 128-bit values, and the narrowing of times to 32 bits.
//   - scan: range tests that give a bitmap, and the search for a substring.
//   - ascii: the test for pure ASCII, which spares most text the validation as UTF-8.
//   - utf8: that validation.
//   - marks: the separators of CSV.
//   - minmax: the bounds of integers.
//   - pack and unpack: Parquet's bit packing.
//   - undelta and unsplit: decoding Parquet's deltas, and its byte streams.
//   - levels: counting Parquet's levels, and finding the slots of lists in them.
//   - spread: moving values out to the slots that are not null.
//   - join: finding strings in a page, and copying them one after another.
//   - stream: copies that bypass the cache.
//   - views: building Arrow's string views.
//   - words: Snappy compression of eight-byte values.
//   - unsnappy: Snappy decompression. It has no twin here, because callers fall back to a library.
package simd
