package disk

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// stage is the directory in which a job's files wait.
type stage struct {
	fs          localfs.FS
	dir         string
	permissions *localfs.Permissions // of its files
}

// modelName is an empty file in a stage, whose permissions other processes give to the files that they stage.
const modelName = "permissions"

func (d *directory) makeStage(id string) error {
	d.stage = stage{d.fs, filepath.Join(d.work, id), d.tree.forStagedFile()}
	if err := d.makeWorkDir(d.stage.dir); err != nil || d.stage.permissions == nil {
		return err
	}
	model, err := d.fs.Like(d.stage.permissions).Create(filepath.Join(d.stage.dir, modelName))
	if err != nil {
		return err
	}
	return model.Close()
}

// AttachStage implements storage.Store. The stage lies inside the destination or beside it.
func (s Store) AttachStage(_ context.Context, dest, job string) (storage.Stage, error) {
	dir, err := s.Canonical(dest)
	if err != nil {
		return nil, err
	}
	for _, work := range []string{filepath.Join(dir, storage.StageName), beside(dir, localfs.TempSuffix)} {
		real, err := s.Canonical(filepath.Join(work, job))
		if err != nil {
			continue
		}
		if _, err := s.fs.Lstat(real); err != nil {
			continue
		}
		permissions, err := s.fs.Permissions(filepath.Join(real, modelName))
		return stage{s.fs, real, permissions}, localfs.IgnoreMissing(err)
	}
	return nil, storage.NotRunningError(dest)
}

func (s stage) Create(context.Context) (string, storage.Sink, error) {
	name := storage.NewStagedName()
	w, err := s.fs.Like(s.permissions).Create(filepath.Join(s.dir, name))
	return name, sink{w}, err
}

func (s stage) Open(_ context.Context, name string) (storage.File, error) {
	return s.fs.Open(filepath.Join(s.dir, name))
}

// Scratch is on the destination's disk, which has room for the data. The system's temporary directory may be memory.
func (s stage) Scratch() (localfs.FS, string) {
	return s.fs, filepath.Join(s.dir, storage.NewID()+localfs.ScratchSuffix)
}

type sink struct{ localfs.Writer }

func (s sink) Close() error { return cmp.Or(s.Sync(), s.Writer.Close()) }

func (s sink) Abort() { _ = s.Writer.Close() }
