package disk

import (
	"io"
	"path/filepath"
	"regexp"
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

var (
	databaseLog  = regexp.MustCompile(`^manifest\.[0-9a-f]{32}\.log$`)
	databaseLock = regexp.MustCompile(`^(write|read|read\.\w+)\.lock$`)
)

// IsDatabaseLog reports whether a name is that of a log, in which a database keeps a large catalog.
func IsDatabaseLog(name string) bool { return databaseLog.MatchString(name) }

// isDatabasePart reports whether a database directory needs a name. Some file systems ignore its case.
func isDatabasePart(name string) bool {
	name = strings.ToLower(name)
	isManifest := strings.TrimSuffix(name, localfs.TempSuffix) == DatabaseManifest
	return name == DatabaseDataDir || isManifest || IsDatabaseLog(name) || databaseLock.MatchString(name)
}

// destination resolves the path of an export. It refuses the files of a database, whose data looks like a dataset,
// and those of a driver.
func (s Store) destination(dest string) (string, error) {
	real, err := s.Canonical(dest)
	if err != nil {
		return "", err
	}
	if driverFile.MatchString(dest) || driverFile.MatchString(real) {
		return "", errs.New(errs.Denied,
			"%s would pass for a driver's library or manifest, which ATTACH could load: give it another ending", dest)
	}
	for _, own := range []string{real, filepath.Dir(real)} {
		if isDatabasePart(filepath.Base(own)) && isDatabase(filepath.Dir(own)) {
			return "", errs.New(errs.Exists, "%s belongs to a database directory: export to another place", dest)
		}
	}
	return real, nil
}

// driverFile matches the name of a shared library or of an ADBC manifest. If SQL could write one, it could choose the
// library that ATTACH loads, in this process or in another that searches other directories. Windows drops the dots and
// spaces at the end of a name.
var driverFile = regexp.MustCompile(`(?i)\.(toml|dll|dylib|so(\.\d+)*)[. ]*$`)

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
