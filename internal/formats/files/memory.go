package files

import (
	"context"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/formats/parquetfile"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

const (
	// A set keeps its Parquet footers up to this part of the query's capacity. A scan reads the others again.
	setFootersDivisor = 8
	// A table's scan has opened a file for each thread, and a few more. It keeps a footer up to this part.
	tableFooterDivisor = 512

	// A member takes about memberBytes, and memberColumnBytes for each of its columns.
	memberBytes       = 1 << 10
	memberColumnBytes = 160

	describingFiles = "describing the files"
)

// openedFiles charges for the files of a set as they are opened. It is safe for concurrent use.
type openedFiles struct {
	mu          sync.Mutex
	claim       *mem.Claim
	footersLeft int64 // the bytes that may yet be kept
}

func newOpenedFiles(ctx context.Context) *openedFiles {
	return &openedFiles{
		claim:       mem.NewClaim(ctx, describingFiles),
		footersLeft: mem.Capacity(ctx) / setFootersDivisor,
	}
}

// add charges for one file. The first keeps its footer, from which the statistics of the set are estimated.
func (o *openedFiles) add(src source.Source, isFirst bool) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	size := int64(memberBytes + memberColumnBytes*len(src.Fields()))
	if p, ok := src.(*parquetfile.File); ok {
		o.footersLeft -= p.FooterSize()
		if o.footersLeft < 0 && !isFirst {
			p.Forget()
		}
		size += p.Size()
	}
	return o.claim.Grow(size)
}
