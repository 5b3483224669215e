package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/detach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// Mode says what becomes of a dataset that is already there.
type Mode uint8

// The modes, which package bridge documents.
const (
	Create Mode = iota
	Overwrite
	Append
	ReplacePartitions
)

// Dataset is a job that holds a destination directory. It must be closed.
type Dataset struct {
	storage.Stage
	ID       string
	access   storage.Access
	dest     string
	mode     Mode
	dir      storage.Directory
	contents storage.Contents // as dir last listed them, sorted by name
}

// Begin locks dest, clears what a dead job left, and refuses a directory that mode does not allow.
func Begin(ctx context.Context, access storage.Access, dest string, mode Mode) (_ *Dataset, err error) {
	store, err := storeFor(ctx, access, dest)
	if err != nil {
		return nil, err
	}
	id := storage.NewID()
	dir, hidden, err := store.LockDirectory(ctx, dest, id)
	if err != nil {
		return nil, err
	}
	d := &Dataset{Stage: dir.Stage(), ID: id, access: access, dest: dest, mode: mode, dir: dir}
	defer func() {
		if err != nil {
			d.Close(ctx)
		}
	}()
	if len(hidden) > 0 {
		if err := d.dropLeftovers(ctx, hidden); err != nil {
			return nil, err
		}
	}
	if _, err := d.filesToReplace(ctx, Change{}, storage.Everywhere); err != nil {
		return nil, err
	}
	return d, nil
}

// Tidy finishes or undoes the commit of a job that died, as the next export to its dataset would.
func Tidy(ctx context.Context, access storage.Access, dest string) error {
	d, err := Begin(ctx, access, dest, Append)
	if err != nil {
		return err
	}
	defer d.Close(ctx)
	if d.hasFile(storage.SuccessName) {
		return nil
	}
	return d.dir.Mark(ctx, true)
}

// Attach returns the stage of a job that another process may have begun.
func Attach(ctx context.Context, access storage.Access, dest, id string) (storage.Stage, error) {
	if !storage.IsID(id) {
		return nil, errs.New(errs.Invalid, "%.40q is not the ticket of an export", id)
	}
	store, err := access.StoreOf(dest)
	if err != nil {
		return nil, err
	}
	return store.AttachStage(ctx, dest, id)
}

// Close drops what is staged, and unlocks the destination.
func (d *Dataset) Close(ctx context.Context) {
	ctx, cancel := storage.Cleanup(ctx)
	defer cancel()
	d.dir.Close(ctx)
}

// Change is what one commit does to a dataset, besides deleting the files that its mode replaces.
type Change struct {
	// Added are the staged files of the new rows, and Rewritten those of old rows, which replace no partition.
	Added, Rewritten []storage.Part
	// State is a staged file without rows that holds an application's state, or nil.
	State *storage.Part
	// Drop names existing files to delete.
	Drop []string
	// Description says what the staged files have in common. Their names get its fingerprint.
	Description string
	// Ending is how their names end.
	Ending string
	// NewColumns says that the dataset's columns change.
	NewColumns bool
}

// Commit publishes a change. Any error but storage.ErrPublished and storage.ErrUncertain leaves the old dataset.
func (d *Dataset) Commit(ctx context.Context, c Change) error {
	moves := d.Moves(c)
	if err := checkMoves(moves); err != nil {
		return err
	}
	replacesAll := d.mode == Create || d.mode == Overwrite
	mayKeepNothing := replacesAll || len(d.contents.Files) == 0
	if !mayKeepNothing && d.onlyAdds(ctx, c, moves) {
		return d.commitInPlace(ctx, moves, nil)
	}
	scope := storage.Scope(storage.Everywhere)
	if !mayKeepNothing {
		scope = touchedBy(append(storage.Targets(moves), c.Drop...))
	}
	removed, err := d.filesToReplace(ctx, c, scope)
	if err != nil {
		return err
	}
	if replacesAll || mayKeepNothing && len(d.contents.Files) == 0 {
		if done, err := d.dir.Swap(ctx, moves); done || err != nil {
			return err
		}
	}
	return d.commitInPlace(ctx, moves, removed)
}

// Moves gives each staged file of a change its name in the dataset. The names sort as the files are listed.
func (d *Dataset) Moves(c Change) []storage.Move {
	var moves []storage.Move
	add := func(part storage.Part, name string) {
		if part.Dir != "" {
			name = part.Dir + "/" + name
		}
		moves = append(moves, storage.Move{Part: part, To: name})
	}
	id := storage.WithFingerprint(d.ID, c.Description)
	parts := slices.Concat(c.Rewritten, c.Added)
	for i, part := range parts {
		// A copy breaks a seal, and then only a Parquet file can say for itself what it holds.
		if c.Ending == storage.ParquetEnding && storage.IsStagedName(part.Name) {
			add(part, storage.SealedName(id, i, len(parts), d.dir.Seal(part)))
		} else {
			add(part, storage.PartName(id, i, len(parts), c.Ending))
		}
	}
	if c.State != nil {
		add(*c.State, storage.StateName(id))
	}
	return moves
}

// checkMoves refuses what no stage gives, since parts may come from other processes.
func checkMoves(moves []storage.Move) error {
	seen := map[string]bool{}
	for _, m := range moves {
		isValid := storage.IsStagedName(m.Name) && fitsDataset(m.To) && !storage.HiddenPath(m.To)
		if !isValid || seen[m.Name] {
			return InvalidPartError(m.Part)
		}
		seen[m.Name] = true
	}
	return nil
}

// InvalidPartError refuses a file that a receipt names.
func InvalidPartError(part storage.Part) error {
	return errs.New(errs.Invalid, "the staged file %.60q for %.80q is not valid, or is named twice", part.Name, part.Dir)
}

// commitInPlace moves the files in one by one, behind the journal:
//
//  1. The journal hides the new names, and the new files are moved in.
//  2. The journal hides the old files instead. This is the step that publishes.
//  3. The old files are deleted, and the journal is emptied.
func (d *Dataset) commitInPlace(ctx context.Context, moves []storage.Move, removed []string) error {
	late := detach.Context(ctx) // undoing and finishing both run to their end, unless the store stalls
	added := storage.Targets(moves)
	if err := ctx.Err(); err != nil {
		return err
	}
	err := d.dir.Hide(late, added)
	if err == nil {
		err = d.dir.Mark(ctx, false)
	}
	if err == nil {
		err = d.dir.Move(ctx, moves)
	}
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return d.undo(late, added, err)
	}
	if err := d.dir.Hide(late, removed); err != nil { // the step that publishes
		// If the step may have happened, the new files may be all there is, until the journal hides them again.
		_, unchanged := errors.AsType[storage.JournalUnchanged](err)
		if !unchanged && d.dir.Hide(late, added) != nil {
			return storage.UncertainError(d.dest, err)
		}
		return d.undo(late, added, err)
	}
	if err := d.purge(late, removed); err != nil {
		return storage.PublishedError("other programs see old files too, until the next export removes them", err)
	}
	return storage.PublishedError(storage.SuccessName+" is missing", d.dir.Mark(late, true))
}

// ErrNotUndone marks a failed commit whose files are still in the dataset's directory, where the journal hides them.
var ErrNotUndone = errors.New("other programs may see some of the new files, until the next export removes them")

// undo deletes the files that were being added, and returns the failure that called for it.
func (d *Dataset) undo(ctx context.Context, added []string, cause error) error {
	if d.purge(ctx, added) != nil {
		return fmt.Errorf("%w; %w", cause, ErrNotUndone)
	}
	if d.hasFile(storage.SuccessName) && d.dir.Mark(ctx, true) != nil {
		return fmt.Errorf("%w; the old data is whole, but its %s may be missing", cause, storage.SuccessName)
	}
	return cause
}

// purge deletes the files that the journal hides, and then empties it.
func (d *Dataset) purge(ctx context.Context, names []string) error {
	if err := d.dir.Remove(ctx, names); err != nil {
		return err
	}
	_ = d.dir.Hide(ctx, nil) // to hide files that are gone is harmless
	return nil
}
