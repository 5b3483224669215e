package bridge

import (
	"context"
	"fmt"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/export/keyset"
	"github.com/ursusbridge/ursusbridge/internal/export/publish"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// encodedDataset is a plain dataset of CSV, JSON lines or Arrow that a job holds.
//
// Its files have no footer, and a CSV file does not even state its null text. So new files may join only files whose
// names have the same fingerprint, which stands for their columns and the options that they were written with.
type encodedDataset struct {
	datasetLayout
	held         *publish.Dataset
	names        []string // of the files that the job adds to
	placeholders []string // of the files without rows that empty exports left
}

// placeholderDescription gives its fingerprint to the file without rows that an empty export leaves.
const placeholderDescription = "no rows"

func beginEncodedDataset(ctx context.Context, dest string, opts Options) (*encodedDataset, error) {
	if opts.Mode == ReplacePartitions && len(opts.PartitionBy) == 0 {
		return nil, opts.noPartitionsError()
	}
	held, err := publish.Begin(ctx, opts.caller().Access, dest, publish.Mode(opts.Mode))
	if err != nil {
		return nil, err
	}
	d := &encodedDataset{datasetLayout: datasetLayout{dest: dest, opts: opts, stage: held}, held: held}
	if !opts.Mode.keepsFiles() {
		return d, nil
	}
	files, err := held.Members(ctx, opts.ending())
	if err != nil {
		d.close(ctx)
		return nil, err
	}
	ofPlaceholders := storage.Fingerprint(placeholderDescription)
	for _, file := range files {
		if storage.FingerprintOf(file.Name) == ofPlaceholders {
			d.placeholders = append(d.placeholders, file.Name)
		} else {
			d.names = append(d.names, file.Name)
		}
	}
	return d, nil
}

// description says what files must have in common to be read together.
func (d *encodedDataset) description(s *shape) string {
	sig := s.signature()
	switch d.opts.Format {
	case FormatJSONLines: // each row names its own columns
		return string(FormatJSONLines)
	case FormatCSV:
		var names []string
		for _, c := range sig.Columns {
			names = append(names, c.Name)
		}
		csv := d.opts.CSV
		return fmt.Sprintf("%q %q %t %q %t", names, csv.Delimiter, csv.NoHeader, csv.Null, csv.ForSpreadsheet)
	}
	return fmt.Sprintf("%s %q", d.opts.Format, sig.Columns)
}

func (d *encodedDataset) plan(ctx context.Context, s *shape) error {
	if err := d.datasetLayout.plan(ctx, s); err != nil {
		return err
	}
	if err := d.checkPartitions(d.names, s); err != nil {
		return err
	}
	ending := d.opts.ending()
	fingerprint := storage.Fingerprint(d.description(s))
	for _, name := range d.names {
		var why string
		switch {
		case !strings.HasSuffix(name, ending):
			why = "the new files would end in " + ending
		case d.opts.Format != FormatJSONLines && storage.FingerprintOf(name) != fingerprint:
			why = "it was written with other columns or options, or by another program"
		}
		if why != "" {
			return mismatchError(d.dest, name, errs.New(errs.Invalid, "%s", why))
		}
	}
	return nil
}

func (d *encodedDataset) commit(ctx context.Context, s *shape, parts []part) (Result, error) {
	added := d.respelled(withRows(parts), d.names)
	change := publish.Change{Description: d.description(s), Ending: d.opts.ending()}
	switch {
	case len(added) > 0:
		change.Drop = d.placeholders
	case len(d.names)+len(d.placeholders) == 0: // nothing else would tell a reader the columns
		added = parts[:1]
		change.Description = placeholderDescription
	}
	change.Added = storedParts(added)
	return resultOf(added, nil, keyset.Matches{}), d.held.Commit(ctx, change)
}

func (d *encodedDataset) share() ticket {
	return ticket{Format: FormatParquet, Ending: d.opts.ending()}
}

// state implements destination. The options that need one are refused.
func (d *encodedDataset) state(context.Context) (lake.State, error) { return lake.State{}, nil }

func (d *encodedDataset) close(ctx context.Context) { d.held.Close(ctx) }
