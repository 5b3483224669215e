package parquetio

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// A job of few rows is costly: it wakes the workers, and brings each column's dictionary into the cache for a few
// lookups. So a job takes more than maxJobPieces records for as long as they keep little memory alive.

const (
	// maxSmallPieces is the most records in a job, and maxSmallBytes the memory up to which they count as small.
	maxSmallPieces = 128
	maxSmallBytes  = 2 << 20
	// arrayBytes is about what an array takes besides its buffers, here and in its producer.
	arrayBytes = 512
)

// hasRoom reports whether the job should wait for more pieces.
func (j *writeJob) hasRoom(leaves int) bool {
	if leaves >= manyLeaves {
		arrays := int64(len(j.pieces) * leaves)
		return len(j.pieces) < maxJobPieces && j.bytes+arrays*arrayBytes < maxJobBytes/2
	}
	small := len(j.pieces) < maxSmallPieces && j.held < maxSmallBytes
	return j.bytes < maxJobBytes && (len(j.pieces) < maxJobPieces || small)
}

// countHeld adds the memory that the job's next piece keeps alive.
func (j *writeJob) countHeld(piece *writePiece) {
	switch {
	case piece.sealed: // Our own records may go to thousands of writers at once, which must each hold little.
		j.held = maxSmallBytes
	case len(j.pieces) > 0 && j.held < maxSmallBytes:
		previous := &j.pieces[len(j.pieces)-1]
		for i, column := range piece.columns {
			j.held += unsharedBytes(column, previous.columns[i])
		}
	}
}

// unsharedBytes returns the memory of an array, less the buffers that it shares with another, as slices of one do.
// The other may have any layout.
func unsharedBytes(data, other arrow.ArrayData) int {
	size := arrayBytes
	for i := range data.Buffers() {
		buffer := arrowbuf.Bytes(data, i)
		if other == nil || mem.Address(buffer) != mem.Address(arrowbuf.Bytes(other, i)) {
			size += len(buffer)
		}
	}
	if values := arrowbuf.Dictionary(data); values != nil {
		var otherValues arrow.ArrayData
		if other != nil {
			otherValues = arrowbuf.Dictionary(other)
		}
		size += unsharedBytes(values, otherValues)
	}
	for i, child := range data.Children() {
		var otherChild arrow.ArrayData
		if other != nil && i < len(other.Children()) {
			otherChild = other.Children()[i]
		}
		size += unsharedBytes(child, otherChild)
	}
	return size
}
