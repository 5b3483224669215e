package lake

import (
	"cmp"
	"context"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// OpenParquet reads the footer of one of a table's files. The caller calls done, which closes the file and gives back
// the footer's memory.
func OpenParquet(ctx context.Context, access storage.Access, path string) (_ *parquetio.File, done func(), err error) {
	stored, err := access.Open(ctx, path)
	if err != nil {
		return nil, nil, err
	}
	claim := mem.NewClaim(ctx, parquetprivate.ReadingFooter)
	done = func() {
		claim.Release()
		_ = stored.Close()
	}
	opts := parquetio.OpenOptions{Name: path, Int96Unit: Int96Unit}
	parquetprivate.ChargeFooter(&opts, claim)
	file, err := parquetio.Open(stored, stored.Size(), opts)
	if err != nil {
		done()
		return nil, nil, cmp.Or(ctx.Err(), err)
	}
	return file, done, nil
}
