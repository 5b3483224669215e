package ipcio

import (
	"context"
	"io"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// usage is the memory that a reader holds, by how long it holds it.
type usage struct {
	ctx   context.Context
	claim *mem.Claim

	dictionaryBytes, batchBytes, pieceBytes int
	streamed                                []*buffer // of the current batch, that have had a decoder
}

func newUsage(ctx context.Context) *usage {
	return &usage{ctx: ctx, claim: mem.NewClaim(ctx, "reading an Arrow batch")}
}

// add claims n more bytes for one of the counters, or fewer if n is negative.
func (u *usage) add(counter *int, n int) error {
	*counter += n
	// Batches and pieces count twice, because the collector frees one only after the next has been allocated.
	err := u.claim.Resize(int64(u.dictionaryBytes + 2*(u.batchBytes+u.pieceBytes)))
	if err != nil {
		*counter -= n
	}
	return err
}

// dropPiece and dropBatch leave the claim as it is until the next allocation, so that nobody takes the memory between.
func (u *usage) dropPiece() { u.pieceBytes = 0 }

func (u *usage) dropBatch() {
	u.closeDecoders()
	u.batchBytes = 0
	u.pieceBytes = 0
}

func (u *usage) closeDecoders() {
	for _, b := range u.streamed {
		b.closeDecoder()
	}
	u.streamed = nil
}

func (u *usage) finishDecoders() error {
	defer u.closeDecoders()
	for _, b := range u.streamed {
		if err := b.finishDecoder(u); err != nil {
			return err
		}
	}
	return nil
}

// read claims n bytes for a counter, and reads them. It allocates no more than sure at first, and then no faster than
// the bytes arrive, so that a false length costs little.
func (u *usage) read(counter *int, in io.Reader, n, sure int) ([]byte, error) {
	const growth = 4
	if err := u.add(counter, n); err != nil {
		return nil, err
	}
	var out []byte
	for len(out) < n {
		grown := mem.RawBytes(min(n, max(growth*len(out), sure)))
		if err := u.fill(in, grown[copy(grown, out):]); err != nil {
			return nil, err
		}
		out = grown
	}
	return out, nil
}

// fill is io.ReadFull that notices a cancellation.
func (u *usage) fill(in io.Reader, p []byte) error {
	const longestRead = 16 << 20
	for len(p) > 0 {
		if err := u.ctx.Err(); err != nil {
			return err
		}
		n, err := in.Read(p[:min(len(p), longestRead)])
		p = p[n:]
		switch {
		case err == io.EOF && len(p) > 0:
			return io.ErrUnexpectedEOF
		case err != nil && err != io.EOF:
			return err
		}
	}
	return nil
}
