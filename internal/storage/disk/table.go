package disk

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// EnclosingTable looks above both where dir leads and where it is spelled, since a link may lead into a table,
// and a table's data directory may be a link to another disk.
func (s Store) EnclosingTable(_ context.Context, dir string) (*storage.Table, error) {
	real, err := s.Canonical(dir)
	if err != nil {
		return nil, err
	}
	spelled, err := filepath.Abs(s.anchored(dir))
	if err != nil {
		return nil, err
	}
	for _, dir := range slices.Compact([]string{real, spelled}) {
		for last := ""; dir != last; last, dir = dir, filepath.Dir(dir) {
			for _, format := range storage.TableFormats {
				if isTableRoot(format, dir) {
					return &storage.Table{Root: dir, Format: format.Name}, nil
				}
			}
		}
	}
	return nil, nil
}

// isTableRoot reports whether dir is the root of such a table. What we may not look at counts as no table.
func isTableRoot(f storage.TableFormat, dir string) bool {
	metadata := dir + string(filepath.Separator) + f.Dir
	if info, err := os.Stat(metadata); err != nil || !info.IsDir() {
		return false
	}
	if !f.NeedsMarker() {
		return true
	}
	opened, err := os.Open(metadata)
	if err != nil {
		return false
	}
	defer opened.Close()
	const namesAtOnce = 10 // in a real table, nearly every name is a marker
	for range storage.ProbedNames / namesAtOnce {
		entries, err := opened.ReadDir(namesAtOnce)
		if slices.ContainsFunc(entries, func(e os.DirEntry) bool { return !e.IsDir() && f.IsMarker(e.Name()) }) {
			return true
		}
		if err != nil {
			break
		}
	}
	return false
}

// noteTable records dir as a table's root if its entry called name makes it one. real is where dir lies on disk.
func noteTable(found *storage.Listing, dir, real, name string) {
	for _, format := range storage.TableFormats {
		if name == format.Dir && isTableRoot(format, real) {
			found.AddTable(dir, &storage.Table{Root: strings.TrimSuffix(dir, "/"), Format: format.Name})
		}
	}
}
