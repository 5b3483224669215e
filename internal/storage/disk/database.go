package disk

import (
	"io"
	"path/filepath"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// The parts of a database directory by which an export recognises one. Package engine/store has the rest of the format.
const (
	DatabaseManifest = "manifest.json"
	DatabaseDataDir  = "data"
	DatabaseFormat   = "ursusbridge" // the first entry of the manifest
)

// destination resolves the path of an export. It refuses the files of a database, whose data looks like a dataset.
func (s Store) destination(dest string) (string, error) {
	real, err := s.Canonical(dest)
	if err != nil {
		return "", err
	}
	for _, own := range []string{real, filepath.Dir(real)} {
		name := filepath.Base(own)
		if (name == DatabaseDataDir || name == DatabaseManifest) && isDatabase(filepath.Dir(own)) {
			return "", errs.New(errs.Exists, "%s belongs to a database directory: export to another place", dest)
		}
	}
	return real, nil
}

func isDatabase(dir string) bool {
	const headBytes = 64 // enough for the first entry
	f, err := localfs.OS.Open(filepath.Join(dir, DatabaseManifest))
	if err != nil {
		return false
	}
	defer f.Close()
	head, _ := io.ReadAll(io.NewSectionReader(f, 0, headBytes))
	return strings.Contains(string(head), `"format":"`+DatabaseFormat+`"`)
}
