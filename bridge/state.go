package bridge

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/notes"
	"github.com/ursusbridge/ursusbridge/internal/base/pick"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/publish"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/filetype"
)

// A plain dataset keeps an application's state in the footer of one more data file, which has no rows. The journal
// publishes that like any other file, and every reader takes it. Polars would refuse a file of another kind there.

// stateKey is the entry of that footer.
const stateKey = "ursus:state"

// storedState is its value.
type storedState struct {
	Text  []byte `json:"text"`
	Files string `json:"files"` // the digest of the dataset's other files
}

// ReadState is for this module. It returns the state that an export with [Options.Mirroring] published with a dataset
// or a table. The text is empty if there is none, or no destination.
func ReadState(ctx context.Context, caller publish.Caller, dest string) (_ lake.State, err error) {
	defer errs.Finish(&err)
	refusal := caller.Access.CheckOutsideTables(ctx, dest)
	if refusal == nil {
		return datasetState(ctx, caller.Access, dest)
	}
	format := Format(caller.Access.TableAtRoot(refusal))
	if format == "" {
		return lake.State{}, refusal
	}
	target, err := openTarget(ctx, caller.Access, dest, format)
	if err != nil {
		return lake.State{}, err
	}
	return target.State(ctx)
}

// checkBasis refuses a destination that is no longer the one that a mirror's changes were worked out for.
func (j *Job) checkBasis(ctx context.Context) error {
	basis := j.opts.mirror.Basis
	if basis == "" {
		return nil
	}
	state, err := j.dest.state(ctx)
	if err == nil && (state.Text != basis || state.Stale) {
		return errs.New(errs.Conflict, "another job has changed %s", j.name)
	}
	return err
}

func datasetState(ctx context.Context, access storage.Access, dest string) (lake.State, error) {
	files, err := access.DestinationMembers(ctx, dest, filetype.Parquet)
	at := slices.IndexFunc(files, func(file storage.Entry) bool { return storage.IsStateName(file.Path) })
	if err != nil || at < 0 {
		return lake.State{}, err
	}
	stored, err := readStoredState(ctx, access, files[at].Path)
	if err != nil {
		return lake.State{}, err
	}
	sizes := map[string]int64{}
	for _, file := range slices.Delete(files, at, at+1) {
		sizes[storage.NameBelow(dest, file)] = file.Size
	}
	return lake.State{Text: string(stored.Text), Stale: stored.Files != digestOf(sizes)}, nil
}

func readStoredState(ctx context.Context, access storage.Access, path string) (state storedState, err error) {
	stored, err := access.Open(ctx, path)
	if err != nil {
		return state, err
	}
	defer stored.Close()
	f, claim, err := openParquet(ctx, stored, path)
	defer claim.Release()
	if err != nil {
		return state, err
	}
	if json.Unmarshal([]byte(f.Metadata()[stateKey]), &state) != nil {
		return state, errs.New(errs.Data, "%s: the footer's %s entry is damaged", path, stateKey)
	}
	return state, nil
}

// digestOf sums up the names and sizes of files.
func digestOf(sizes map[string]int64) string {
	data, _ := json.Marshal(sizes) // it always encodes, with the names in order
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

// stageState writes the file of the state, for a dataset that will hold the files that are kept and moved in.
func (d *dataset) stageState(
	ctx context.Context, s *shape, kept []member, moves []storage.Move,
) (*storage.Part, error) {
	// It goes beside another file, since readers refuse a dataset whose files lie at different depths.
	var dir string
	sizes := map[string]int64{}
	for _, m := range kept {
		sizes[m.Name] = m.Size
		dir = dirOf(m.Name)
	}
	for _, m := range moves {
		sizes[m.To] = m.Size
		dir = m.Dir
	}
	fields, opts := pick.At(s.fields, s.stored), s.parquet
	if len(sizes) == 0 {
		fields, opts = s.fields, d.opts.Parquet
	}
	state, err := json.Marshal(storedState{Text: []byte(d.opts.mirror.State()), Files: digestOf(sizes)})
	if err != nil {
		return nil, err
	}
	// Without rows, only its metadata can list the values of an ENUM.
	listed := column.NotedSchema(column.Listed(column.WithoutUnusedCategories(fields)))
	parts, err := withStager(ctx, d.files(), s, d.opts, func(st *stager) error {
		return st.writeEmpty(dir, notes.ForFile(listed.Fields(), nil), withMetadata(opts, stateKey, string(state)))
	})
	if err != nil {
		return nil, err
	}
	return &parts[0].Part, nil
}
