package storage

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// TableFormat is a kind of table whose own metadata says which of its files hold its current rows.
// Such a table looks like a folder of Parquet files, but reading it as one brings deleted rows back,
// and writing into it either goes unseen or destroys it.
type TableFormat struct {
	Name   string         // with its article
	Dir    string         // the directory of its metadata, directly below the table's root
	marker *regexp.Regexp // a file in dir, for a directory name that plain folders have too
}

// NeedsMarker reports whether the metadata directory proves a table only together with a file in it.
func (f TableFormat) NeedsMarker() bool { return f.marker != nil }

// IsMarker reports whether a file of this name in the metadata directory proves a table.
func (f TableFormat) IsMarker(name string) bool { return f.marker == nil || f.marker.MatchString(name) }

const uuidPattern = `[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`

// icebergMarker matches table metadata as file systems and catalogs name it, and the manifests and their lists,
// which can fill the first page of a listing.
var icebergMarker = regexp.MustCompile(`^(` + strings.Join([]string{
	`(v[0-9]+|[0-9]{5,}-.+|` + uuidPattern + `)(\.[a-z]+)?\.metadata\.json(\.gz)?`,
	`version-hint\.text`,
	`snap-[0-9]+-.+\.avro`,
	uuidPattern + `-m[0-9]+\.avro`,
}, "|") + `)$`)

// TableFormats lists the kinds of table that are recognised.
var TableFormats = []TableFormat{
	{Name: "a Delta", Dir: "_delta_log"},
	{Name: "a Hudi", Dir: ".hoodie"},
	{Name: "an Iceberg", Dir: "metadata", marker: icebergMarker},
	// This is the test that Paimon's own catalog makes.
	{Name: "a Paimon", Dir: "schema", marker: regexp.MustCompile(`^schema-[0-9]+$`)},
}

// ProbedNames is how many of a directory's names are looked at for a marker. It is one page of a listing on S3.
const ProbedNames = 1000

// Table is the root of a table in one of the TableFormats.
type Table struct {
	Root   string
	Format string // as TableFormat names it
}

// Supported returns the name under which package lake knows the table's format, or "" if it does not.
func (t *Table) Supported() string {
	return map[string]string{"a Delta": "delta", "an Iceberg": "iceberg"}[t.Format]
}

// inTableError refuses to treat the files of a table as plain ones.
type inTableError struct {
	table   *Table
	path    string
	message string
}

func (e inTableError) Error() string { return e.message }

func (t *Table) readError(pattern string) error {
	message := fmt.Sprintf(
		"cannot read %s as plain files: %s is %s table, whose files also hold deleted and replaced rows",
		pattern, t.Root, t.Format)
	if name := t.Supported(); name != "" {
		message += "; read it with " + name + "_scan"
	}
	return errs.New(errs.Unsupported, "%w", inTableError{t, pattern, message})
}

func (t *Table) writeError(dest string) error {
	message := fmt.Sprintf("cannot write to %s: %s is %s table, which only a commit in its own format may change",
		dest, t.Root, t.Format)
	return errs.New(errs.Unsupported, "%w", inTableError{t, dest, message})
}

// TableAtRoot takes the error of a listing or an export. If that was refused because its path is the very root of a
// Delta or Iceberg table, it returns the name of the format, and otherwise "".
func (a Access) TableAtRoot(err error) string {
	var refused inTableError
	if !errors.As(err, &refused) {
		return ""
	}
	given, givenErr := a.Canonical(refused.path)
	root, rootErr := a.Canonical(refused.table.Root)
	if givenErr != nil || rootErr != nil || strings.TrimSuffix(given, "/") != strings.TrimSuffix(root, "/") {
		return ""
	}
	return refused.table.Supported()
}

// TableAt is TableAtRoot for a path that may also be the metadata file of an Iceberg table.
func (a Access) TableAt(path string, listErr error) string {
	isMetadata := strings.HasSuffix(strings.TrimSuffix(path, ".gz"), ".metadata.json")
	if table := TableMarkedBy("./" + withSlashes(path)); table != nil && isMetadata {
		return table.Supported()
	}
	return a.TableAtRoot(listErr)
}

// CheckOutsideTables refuses a destination at or below the root of a Delta, Iceberg, Hudi or Paimon table.
func (a Access) CheckOutsideTables(ctx context.Context, dest string) error {
	store, err := a.StoreOf(dest)
	if err != nil {
		return err
	}
	found, err := store.EnclosingTable(ctx, dest)
	if found != nil {
		return found.writeError(dest)
	}
	return err
}

// CheckNoTableFile refuses a destination that holds a table, given the name of one of the files below it.
// The destination itself must have passed CheckOutsideTables.
func CheckNoTableFile(dest, name string) error {
	dir, _ := splitPath(name)
	mayBeMetadata := func(format TableFormat) bool { return strings.Contains(dir, format.Dir) }
	if dir != "" && !slices.ContainsFunc(TableFormats, mayBeMetadata) {
		return nil
	}
	if found := TableMarkedBy(strings.TrimSuffix(dest, "/") + "/" + name); found != nil {
		return found.writeError(dest)
	}
	return nil
}

// TableMarkedBy returns the table that a file is a marker of, or nil.
func TableMarkedBy(path string) *Table {
	dir, name := splitPath(path)
	for _, format := range TableFormats {
		if !strings.Contains(dir, format.Dir) {
			continue
		}
		suffix := "/" + format.Dir + "/"
		root, found := strings.CutSuffix(dir, suffix)
		if !format.NeedsMarker() {
			root, _, found = strings.Cut(dir, suffix)
		}
		if found && format.IsMarker(name) {
			return &Table{root, format.Name}
		}
	}
	return nil
}

// NoteTable records the table that a file met on a walk is a marker of, if it is one.
func (l *Listing) NoteTable(path string) {
	if found := TableMarkedBy(path); found != nil {
		l.AddTable(found.Root+"/", found)
	}
}

// AddTable records that dir lies in t, unless t is nil.
func (l *Listing) AddTable(dir string, t *Table) {
	if t == nil {
		return
	}
	if l.tables == nil {
		l.tables = map[string]*Table{}
	}
	l.tables[dir] = t
}

// reachedTable returns a table that one of the listed files lies in, or nil.
func (l *Listing) reachedTable() *Table {
	if len(l.tables) == 0 {
		return nil
	}
	for _, file := range l.Files {
		for dir, _ := splitPath(file.Path); dir != ""; dir, _ = splitPath(dir[:len(dir)-1]) {
			if found := l.tables[dir]; found != nil {
				return found
			}
		}
	}
	return nil
}
