package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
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

// readEach reads files several at a time, and visits them in order. Each is closed again by then, so that only its
// description can be used. A check goes on past a file that is damaged, and does not visit one whose footer is.
func (in *inspector) readEach(
	ctx context.Context, entries []storage.Entry, visit func(storage.Entry, *parquetio.File),
) error {
	atOnce := storage.CallsAtOnce
	if in.check { // The pages of one file keep every thread busy.
		atOnce = 1
	}
	for group := range slices.Chunk(entries, atOnce) {
		outcomes, err := in.readTogether(ctx, group)
		if err != nil {
			return err
		}
		for _, o := range outcomes {
			in.files++
			isDamage := in.check && errs.KindOf(o.fault) != errs.Memory
			if o.fault != nil && !isDamage {
				return o.fault
			}
			if o.fault != nil {
				in.faults = append(in.faults, o.fault)
			}
			if o.file != nil {
				visit(o.entry, o.file)
			}
		}
	}
	return nil
}

// readOutcome is what came of reading one file.
type readOutcome struct {
	entry storage.Entry
	file  *parquetio.File
	fault error
}

func (in *inspector) readTogether(ctx context.Context, entries []storage.Entry) ([]*readOutcome, error) {
	outcomes := make([]*readOutcome, len(entries))
	for i, entry := range entries {
		outcomes[i] = &readOutcome{entry: entry}
	}
	// The reads take ctx, and not the context of Each, since they may be cut short.
	err := storage.Each(ctx, len(outcomes), outcomes, func(_ context.Context, o *readOutcome) error {
		o.file, o.fault = in.readAndCheck(ctx, o.entry)
		return nil
	})
	return outcomes, err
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
	claim := mem.NewClaim(ctx, parquetprivate.ReadingFooter)
	defer claim.Release()
	opts := parquetio.OpenOptions{Name: entry.Path}
	parquetprivate.ChargeFooter(&opts, claim)
	f, err := parquetio.Open(stored, stored.Size(), opts)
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
