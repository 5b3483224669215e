// Package simd holds the inner loops that have AVX2 versions. Each has a plain Go twin, which serves other
// processors and the purego build tag, and which tests compare it with.
package simd
