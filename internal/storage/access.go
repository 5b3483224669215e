package storage

import (
	"context"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// Access is what one caller may reach. Package stores makes one from the caller's settings.
// The zero value reaches nothing, so code that was never given an Access cannot leave a sandbox.
type Access struct {
	// Factory returns the store that keeps a path, or refuses the path. It sends no request.
	Factory func(path string) (Store, error)
	// WorkDir is where relative paths start. Empty means the working directory of the process.
	WorkDir string
	// Stdin allows reading standard input.
	Stdin bool
}

// StoreOf returns the store that keeps a path or a pattern, if the caller may reach it.
func (a Access) StoreOf(path string) (Store, error) {
	store, err := a.choose(path)
	if err != nil {
		return nil, err
	}
	_, err = store.Canonical(path)
	return store, err
}

func (a Access) choose(path string) (Store, error) {
	if a.Factory == nil {
		return nil, errs.New(errs.Denied, "cannot reach %s: no access to files was given", Shown(path))
	}
	return a.Factory(path)
}

// Open is [Store.Open] on the store that keeps the path.
func (a Access) Open(ctx context.Context, path string) (File, error) {
	store, err := a.choose(path)
	if err != nil {
		return nil, err
	}
	return store.Open(ctx, path)
}

// OpenEntry opens a file that a listing found.
func (a Access) OpenEntry(ctx context.Context, e Entry) (File, error) {
	if e.Pinned != nil {
		return e.Pinned.Open(ctx), nil
	}
	return a.Open(ctx, e.Path)
}

// Canonical is [Store.Canonical] on the store that keeps the path.
func (a Access) Canonical(path string) (string, error) {
	store, err := a.choose(path)
	if err != nil {
		return "", err
	}
	return store.Canonical(path)
}
