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

// add charges for the footer of a Parquet file. The first file keeps its footer, from which the statistics of the set
// are estimated.
func (o *openedFiles) add(src source.Source, isFirst bool) error {
	p, ok := src.(*parquetfile.File)
	if !ok {
		return nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.footersLeft -= p.FooterSize()
	if o.footersLeft < 0 && !isFirst {
		p.Forget()
	}
	return o.claim.Grow(p.Size())
}

// addMembers charges for the members that are to be made of sources, which must be reconciled.
func (o *openedFiles) addMembers(sources []source.Source) error {
	size := 0
	for _, src := range sources {
		size += memberBytes + memberColumnBytes*len(src.Fields())
	}
	return o.claim.Grow(int64(size))
}
