package bridge

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/export/hive"
	"github.com/ursusbridge/ursusbridge/internal/export/keyset"
	"github.com/ursusbridge/ursusbridge/internal/export/publish"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/filetype"
)

// encodedDataset is a plain dataset of CSV, JSON lines or Arrow that a job holds.
//
// Its files have no footer, and a CSV file does not even state its null text. So new files may join only files whose
// names have the same fingerprint, which stands for their columns and the options that they were written with.
type encodedDataset struct {
	datasetLayout
	held  *publish.Dataset
	names []string // of the files that the job adds to
}

// placeholderDescription gives its fingerprint to the file without rows that an empty export leaves.
const placeholderDescription = "no rows"

func beginEncodedDataset(ctx context.Context, dest string, opts Options) (*encodedDataset, error) {
	if opts.Mode == ReplacePartitions && len(opts.PartitionBy) == 0 {
		return nil, opts.noPartitionsError()
	}
	access := opts.caller().Access
	held, err := publish.Begin(ctx, access, dest, publish.Mode(opts.Mode))
	if err != nil {
		return nil, err
	}
	d := &encodedDataset{datasetLayout: datasetLayout{dest: dest, opts: opts, stage: held}, held: held}
	if !opts.Mode.keepsFiles() {
		return d, nil
	}
	files, err := access.LockedMembers(ctx, dest, filetype.OfName(opts.ending()))
	if err != nil {
		d.close(ctx)
		return nil, err
	}
	for _, file := range files {
		d.names = append(d.names, storage.NameBelow(dest, file))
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

func (d *encodedDataset) hasFingerprint(name, description string) bool {
	return strings.HasSuffix(storage.WithFingerprint(d.held.ID, description), storage.FingerprintOf(name)) &&
		storage.FingerprintOf(name) != ""
}

func (d *encodedDataset) isPlaceholder(name string) bool {
	return d.hasFingerprint(name, placeholderDescription)
}

func (d *encodedDataset) plan(ctx context.Context, s *shape) error {
	if err := d.datasetLayout.plan(ctx, s); err != nil {
		return err
	}
	sig := s.signature()
	keys, err := hive.Decode(sig.Stated)
	if err != nil {
		return err
	}
	description := d.description(s)
	for _, name := range d.names {
		if d.isPlaceholder(name) {
			continue
		}
		why := differentKeys(keysOf(name), sig.Keys)
		switch {
		case why != "":
		case !strings.HasSuffix(name, d.opts.ending()):
			why = "the new files would end in " + d.opts.ending()
		case d.opts.Format != FormatJSONLines && !d.hasFingerprint(name, description):
			why = "it was written with other columns or options, or by another program"
		default:
			why = d.differentValues(name, s, keys)
		}
		if why != "" {
			return mismatchError(d.dest, name, errs.New(errs.Invalid, "%s", why))
		}
	}
	return nil
}

func (d *encodedDataset) commit(ctx context.Context, s *shape, parts []part) (Result, error) {
	added := withRows(parts)
	spellings := hive.SpellingsOf(d.names, d.opts.Mode == ReplacePartitions)
	for i, p := range added {
		added[i].Dir = spellings.Respell(p.Dir)
	}
	change := publish.Change{Description: d.description(s), Ending: d.opts.ending()}
	switch {
	case len(added) > 0:
		change.Drop = slices.DeleteFunc(slices.Clone(d.names), func(name string) bool { return !d.isPlaceholder(name) })
	case len(d.names) == 0: // nothing else would tell a reader the columns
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
