package lake

import (
	"context"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// The names of the formats, as users give them.
const (
	Delta   = "delta"
	Iceberg = "iceberg"
)

// Format reads the metadata of one kind of table. A location is a table's directory, or whatever else the format
// takes in its place, such as a metadata file.
type Format interface {
	// Open returns one version of a table. Damaged metadata is an error that names the file.
	Open(ctx context.Context, access storage.Access, location string, at At) (*Snapshot, error)
	// History lists the versions that the table's metadata still has, oldest first.
	History(ctx context.Context, access storage.Access, location string) ([]Version, error)
	// Retain says which files a vacuum must keep, so that every version that was current at or after since stays
	// readable. It refuses a table that it cannot answer for.
	Retain(ctx context.Context, access storage.Access, location string, since time.Time) (*Retained, error)
}

// At picks a version of a table. The zero value picks the current one.
type At struct {
	// Version is the number of a Delta commit, or the ID of an Iceberg snapshot.
	Version *int64
	// Time picks the version that was current then.
	Time *time.Time
}

// Version is one line of a table's history.
type Version struct {
	Number    int64 // as At.Version takes it
	Time      time.Time
	Operation string
	// AddedFiles and RemovedFiles count data files.
	AddedFiles, RemovedFiles int64
}

// Retained is what a vacuum must keep. It removes the other files below Root that are older than the retention period.
type Retained struct {
	Root string
	// Needs takes the slash-separated name of a file below Root. It is true for whatever the format does not own.
	Needs func(name string) bool
	// Period is the retention period that the table's own settings ask for, if they have one.
	Period time.Duration
	// Expire drops the older versions from the table's metadata, before their files are removed. It may be nil.
	Expire func(ctx context.Context) error
}

// formats is filled while the program starts, and only read after that.
var formats = map[string]Format{}

// Register makes a format known by its name. The format's package calls it from an init function.
func Register(name string, f Format) { formats[name] = f }

// Lookup returns the format of that name, or says how to link it.
func Lookup(name string) (Format, error) {
	if f := formats[name]; f != nil {
		return f, nil
	}
	if name == Iceberg {
		return nil, errs.New(errs.Unsupported,
			`this program was built without Iceberg: add import _ "github.com/ursusbridge/ursusbridge/bridge/iceberg"`)
	}
	return nil, errs.New(errs.Invalid, "there is no table format %q: use %s or %s", name, Delta, Iceberg)
}
