package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/sync/errgroup"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// Mode says what becomes of a dataset that is already there.
type Mode uint8

// The modes.
const (
	Create Mode = iota
	Overwrite
	Append
	ReplacePartitions
)

// Names of a job's own files inside a dataset's directory.
const (
	lockName    = "_ursus.lock"
	stageName   = "_ursus.stage"
	successName = "_SUCCESS"
)

var (
	jobID      = regexp.MustCompile(`^[0-9a-f]{24}$`)
	stagedName = regexp.MustCompile(`^[0-9a-f]{24}\.tmp$`)
)

// Sink is a file being staged. Close makes it durable; Abort, which may follow Close, lets go of it.
type Sink interface {
	io.WriteCloser
	Abort()
}

// Stage is where a job's files wait, out of readers' sight. It is safe for concurrent use.
type Stage interface {
	// Create starts a file under a name that is never used again.
	Create(ctx context.Context) (name string, sink Sink, err error)
	Open(ctx context.Context, name string) (storage.File, error)
	// Scratch names a local file for the caller to create and remove.
	Scratch() (storage.FS, string)
}

// Part is a staged file, and the partition directory that it is bound for.
type Part struct {
	Name string `json:"name"`
	Dir  string `json:"dir"` // slash-separated; empty for the top
	Size int64  `json:"size"`
}

// move is a part and its name in the dataset.
type move struct {
	Part
	to string
}

// place is a dataset's directory, locked. Names are slash-separated, below that directory.
type place interface {
	// list returns all that is not a directory, apart from the job's own files, and whether each is a regular file.
	list(ctx context.Context) (map[string]bool, error)
	open(ctx context.Context, name string) (storage.File, error)
	// swap replaces the whole directory in one step, and returns false if this place cannot.
	swap(ctx context.Context, moves []move) (bool, error)
	// hide durably replaces the journal's list of files that readers pass over.
	hide(ctx context.Context, names []string) error
	move(ctx context.Context, moves []move) error
	remove(ctx context.Context, names []string) error
	// mark sets the sign for other readers that the dataset is whole, where there is one.
	mark(ctx context.Context, whole bool) error
	// close drops the stage and unlocks.
	close(ctx context.Context)
}

// Dataset is a job that holds a destination directory. It must be closed.
type Dataset struct {
	Stage
	ID    string
	dest  string
	mode  Mode
	place place
	files map[string]bool
}

// Begin locks dest, clears what a dead job left, and refuses a directory that mode does not allow.
func Begin(ctx context.Context, access storage.Access, dest string, mode Mode) (_ *Dataset, err error) {
	d := &Dataset{ID: newID(), dest: dest, mode: mode}
	begin := beginLocal
	if storage.IsS3(dest) {
		begin = beginS3
	}
	var hidden []string
	if d.place, d.Stage, hidden, err = begin(ctx, access, dest, d.ID); err != nil {
		return nil, err
	}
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
	if _, err := d.doomed(ctx, nil); err != nil {
		return nil, err
	}
	return d, nil
}

// Attach returns the stage of a job that another process may have begun.
func Attach(ctx context.Context, access storage.Access, dest, id string) (Stage, error) {
	if !jobID.MatchString(id) {
		return nil, errs.New(errs.Invalid, "%.40q is not the ticket of an export", id)
	}
	if storage.IsS3(dest) {
		return attachS3(ctx, access, dest, id)
	}
	return attachLocal(access, dest, id)
}

func notRunning(dest string) error {
	return errs.New(errs.State, "the export to %s has ended, or this process does not see the same files", dest)
}

// Close drops what is staged, and unlocks the destination.
func (d *Dataset) Close(ctx context.Context) {
	ctx, cancel := storage.Cleanup(ctx)
	defer cancel()
	d.place.close(ctx)
}

// Commit publishes exactly these parts, named in this order, and also deletes the existing files in drop.
// Any error but ErrPublished and ErrUncertain leaves the old dataset.
func (d *Dataset) Commit(ctx context.Context, parts []Part, drop []string) error {
	moves, err := d.nameParts(parts)
	if err != nil {
		return err
	}
	removed, err := d.doomed(ctx, moves)
	if err != nil {
		return err
	}
	if d.mode <= Overwrite || len(d.files) == 0 {
		if done, err := d.place.swap(ctx, moves); done || err != nil {
			return err
		}
	}
	return d.commitInPlace(ctx, moves, append(removed, drop...))
}

// nameParts gives each part its name in the dataset. The parts may come from other processes, so it checks them.
func (d *Dataset) nameParts(parts []Part) ([]move, error) {
	moves := make([]move, len(parts))
	seen := map[string]bool{}
	for i, part := range parts {
		name := storage.PartName(d.ID, i, len(parts))
		if part.Dir != "" {
			name = part.Dir + "/" + name
		}
		if !stagedName.MatchString(part.Name) || !fitsDataset(name) || storage.HiddenPath(name) || seen[part.Name] {
			return nil, errs.New(errs.Invalid, "the staged file %.40q for %.80q is not valid, or is named twice",
				part.Name, part.Dir)
		}
		moves[i] = move{part, name}
		seen[part.Name] = true
	}
	return moves, nil
}

// commitInPlace moves the files in one by one, behind the journal.
func (d *Dataset) commitInPlace(ctx context.Context, moves []move, removed []string) error {
	late := context.WithoutCancel(ctx) // undoing and finishing both run to their end
	added := make([]string, len(moves))
	for i, m := range moves {
		added[i] = m.to
	}
	err := d.place.hide(late, added)
	if err == nil {
		err = d.place.mark(ctx, false)
	}
	if err == nil {
		err = d.place.move(ctx, moves)
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return d.undo(late, added, err)
	}
	if err := d.place.hide(late, removed); err != nil { // the step that publishes
		// If the step may have happened, the new files may be all there is, until the journal hides them again.
		_, unchanged := errors.AsType[journalUnchanged](err)
		if !unchanged && d.place.hide(late, added) != nil {
			return uncertain(d.dest, err)
		}
		return d.undo(late, added, err)
	}
	if err := d.purge(late, removed); err != nil {
		return published("other programs see old files too, until the next export removes them", err)
	}
	return published(successName+" is missing", d.place.mark(late, true))
}

// undo deletes the files that were being added, and returns the failure that called for it.
func (d *Dataset) undo(ctx context.Context, added []string, cause error) error {
	if d.purge(ctx, added) != nil {
		return fmt.Errorf("%w; other programs may see some of the new files, until the next export removes them", cause)
	}
	if d.files[successName] && d.place.mark(ctx, true) != nil {
		return fmt.Errorf("%w; the old data is whole, but its %s may be missing", cause, successName)
	}
	return cause
}

// purge deletes the files that the journal hides, and then empties it.
func (d *Dataset) purge(ctx context.Context, names []string) error {
	if err := d.place.remove(ctx, names); err != nil {
		return err
	}
	_ = d.place.hide(ctx, nil) // to hide files that are gone is harmless
	return nil
}

// each runs calls that mostly wait, several at a time. It lets those that have started finish.
func each[T any](ctx context.Context, atOnce int, items []T, call func(context.Context, T) error) error {
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for _, item := range items {
		if failed.Err() != nil {
			break
		}
		group.Go(func() (err error) {
			defer errs.Recover(&err)
			return call(context.WithoutCancel(ctx), item)
		})
	}
	return cmp.Or(group.Wait(), ctx.Err())
}
