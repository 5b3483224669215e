package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// inspector reads the Parquet files that inspect describes.
type inspector struct {
	access storage.Access
	check  bool // read every page

	files  int64
	faults []error // one for each file that failed the check
}

// read returns a file that is closed again, so that only its description can be used. A check goes on past a file
// that is damaged, and then returns nil for one whose footer is.
func (in *inspector) read(ctx context.Context, entry storage.Entry) (*parquetio.File, error) {
	in.files++
	f, err := in.readAndCheck(ctx, entry)
	if err == nil || !in.check || ctx.Err() != nil {
		return f, cmp.Or(ctx.Err(), err)
	}
	in.faults = append(in.faults, err)
	return f, nil
}

func (in *inspector) readAndCheck(ctx context.Context, entry storage.Entry) (*parquetio.File, error) {
	stored, err := in.access.OpenEntry(ctx, entry)
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	if in.check && stored.Size() != entry.Size {
		fault := errs.New(errs.Data, "it has %d bytes, but is listed with %d", stored.Size(), entry.Size)
		return nil, fileio.Named(entry.Path, fault)
	}
	f, err := parquetio.Open(stored, stored.Size(), parquetio.OpenOptions{Name: entry.Path})
	if err != nil || !in.check {
		return f, err
	}
	records, err := f.Read(ctx, parquetio.ReadOptions{Strings: parquetio.Native})
	if err != nil {
		return f, err
	}
	defer records.Release()
	for records.Next() {
	}
	if err := records.Err(); err != nil {
		return f, err
	}
	return f, parquetprivate.Inspect(f).CheckIndexes()
}

// verdict names every file that failed the check.
func (in *inspector) verdict() error {
	if len(in.faults) == 0 {
		return nil
	}
	return fmt.Errorf("%d of %s failed the check:\n%w", len(in.faults), count(in.files, "file"), errors.Join(in.faults...))
}
