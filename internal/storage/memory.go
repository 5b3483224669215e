package storage

import (
	"context"
	"math"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

const (
	// freeBytes of a file are not charged, so that a commit never fails on reading a journal or a version hint.
	freeBytes = 1 << 20
	// wholeCopies counts the bytes, and either the smaller buffers that they have outgrown or what is parsed from them.
	wholeCopies = 2
)

// ClaimWhole claims the memory for reading a file of that size at once. The caller releases the claim.
func ClaimWhole(ctx context.Context, name string, size int64) (*mem.Claim, error) {
	claim := mem.NewClaim(ctx, "reading "+name)
	if size <= freeBytes {
		return claim, nil
	}
	return claim, claim.Grow(wholeCopies * min(size, math.MaxInt64/wholeCopies))
}
