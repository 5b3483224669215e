package storage

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// tableFormat is a kind of table whose own metadata says which of its files hold its current rows.
// Such a table looks like a folder of Parquet files, but reading it as one brings deleted rows back,
// and writing into it either goes unseen or destroys it.
type tableFormat struct {
	name   string         // with its article
	dir    string         // the directory of its metadata, directly below the table's root
	marker *regexp.Regexp // a file in dir, for a directory name that plain folders have too
}

const uuidPattern = `[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`

// icebergMarker matches table metadata as file systems and catalogs name it, and the manifests and their lists,
// which can fill the first page of a listing.
var icebergMarker = regexp.MustCompile(`^(` + strings.Join([]string{
	`(v[0-9]+|[0-9]{5,}-.+|` + uuidPattern + `)(\.[a-z]+)?\.metadata\.json(\.gz)?`,
	`version-hint\.text`,
	`snap-[0-9]+-.+\.avro`,
	uuidPattern + `-m[0-9]+\.avro`,
}, "|") + `)$`)

var tableFormats = []tableFormat{
	{name: "a Delta", dir: "_delta_log"},
	{name: "a Hudi", dir: ".hoodie"},
	{name: "an Iceberg", dir: "metadata", marker: icebergMarker},
	// This is the test that Paimon's own catalog makes.
	{name: "a Paimon", dir: "schema", marker: regexp.MustCompile(`^schema-[0-9]+$`)},
}

// probedNames is how many of a directory's names are looked at for a marker. It is one page of a listing on S3.
const probedNames = 1000

// table is the root of a table in one of the tableFormats.
type table struct {
	root   string
	format string
}

func (t *table) readError(pattern string) error {
	return errs.New(errs.Unsupported,
		"cannot read %s as plain files: %s is %s table, whose files also hold deleted and replaced rows",
		pattern, t.root, t.format)
}

func (t *table) writeError(dest string) error {
	return errs.New(errs.Unsupported,
		"cannot write to %s: %s is %s table, which only a commit in its own format may change",
		dest, t.root, t.format)
}

// CheckOutsideTables refuses a destination at or below the root of a Delta, Iceberg, Hudi or Paimon table.
func (a Access) CheckOutsideTables(ctx context.Context, dest string) error {
	tree, err := a.tree(dest)
	if err != nil {
		return err
	}
	found, err := tree.enclosingTable(ctx, dest)
	if found != nil {
		return found.writeError(dest)
	}
	return err
}

// CheckNoTableFile refuses a destination that holds a table, given the name of one of the files below it.
func CheckNoTableFile(dest, name string) error {
	if found := tableMarkedBy(strings.TrimSuffix(dest, "/") + "/" + name); found != nil {
		return found.writeError(dest)
	}
	return nil
}

// tableMarkedBy returns the table that a file is a marker of, or nil.
func tableMarkedBy(path string) *table {
	dir, name := splitPath(path)
	for _, format := range tableFormats {
		suffix := "/" + format.dir + "/"
		root, found := strings.CutSuffix(dir, suffix)
		if format.marker == nil {
			root, _, found = strings.Cut(dir, suffix)
		}
		if found && (format.marker == nil || format.marker.MatchString(name)) {
			return &table{root, format.name}
		}
	}
	return nil
}

// enclosingTable looks above both where dir leads and where it is spelled, since a link may lead into a table,
// and a table's data directory may be a link to another disk.
func (t localTree) enclosingTable(_ context.Context, dir string) (*table, error) {
	real, err := t.access.Resolve(dir)
	if err != nil {
		return nil, err
	}
	spelled, err := filepath.Abs(t.access.anchored(dir))
	if err != nil {
		return nil, err
	}
	for _, dir := range slices.Compact([]string{real, spelled}) {
		for last := ""; dir != last; last, dir = dir, filepath.Dir(dir) {
			for _, format := range tableFormats {
				if format.hasLocalRoot(dir) {
					return &table{dir, format.name}, nil
				}
			}
		}
	}
	return nil, nil
}

// hasLocalRoot reports whether dir is the root of such a table. What we may not look at counts as no table.
func (f tableFormat) hasLocalRoot(dir string) bool {
	metadata := dir + string(filepath.Separator) + f.dir
	if info, err := os.Stat(metadata); err != nil || !info.IsDir() {
		return false
	}
	if f.marker == nil {
		return true
	}
	opened, err := os.Open(metadata)
	if err != nil {
		return false
	}
	defer opened.Close()
	entries, _ := opened.ReadDir(probedNames)
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return !e.IsDir() && f.marker.MatchString(e.Name()) })
}

// enclosingTable costs one request for each level of dir, unless a level has a marker's name or very many names.
func (t s3Tree) enclosingTable(ctx context.Context, dir string) (*table, error) {
	prefix := strings.TrimPrefix(strings.TrimSuffix(t.key(dir), "/")+"/", "/")
	for {
		found, err := t.tableAt(ctx, prefix)
		if found != nil || err != nil || prefix == "" {
			return found, err
		}
		prefix, _ = splitPath(strings.TrimSuffix(prefix, "/"))
	}
}

func (t s3Tree) tableAt(ctx context.Context, prefix string) (*table, error) {
	names, more, err := t.probe(ctx, prefix)
	if err != nil {
		return nil, err
	}
	for _, format := range tableFormats {
		if !more && !slices.Contains(names, format.dir+"/") {
			continue
		}
		inside, _, err := t.probe(ctx, prefix+format.dir+"/")
		if err != nil {
			return nil, err
		}
		if len(inside) > 0 && (format.marker == nil || slices.ContainsFunc(inside, format.marker.MatchString)) {
			return &table{strings.TrimSuffix(t.Path(prefix), "/"), format.name}, nil
		}
	}
	return nil, nil
}

// probe is Children for a prefix that the credentials need not cover, as they often cover only the destination.
func (t s3Tree) probe(ctx context.Context, prefix string) (names []string, more bool, err error) {
	names, more, err = t.Children(ctx, prefix, probedNames)
	if kind := errs.KindOf(err); kind == errs.Denied || kind == errs.NotFound {
		return nil, false, nil
	}
	return names, more, err
}

// noteTable records the table that a file met on a walk is a marker of, if it is one.
func (l *listing) noteTable(path string) {
	if found := tableMarkedBy(path); found != nil {
		l.addTable(found.root+"/", found)
	}
}

// noteLocalTable records dir as a table's root if its entry called name makes it one. real is where dir lies on disk.
func (l *listing) noteLocalTable(dir, real, name string) {
	for _, format := range tableFormats {
		if name == format.dir && format.hasLocalRoot(real) {
			l.addTable(dir, &table{strings.TrimSuffix(dir, "/"), format.name})
		}
	}
}

// addTable records that dir lies in t, unless t is nil.
func (l *listing) addTable(dir string, t *table) {
	if t == nil {
		return
	}
	if l.tables == nil {
		l.tables = map[string]*table{}
	}
	l.tables[dir] = t
}

// reachedTable returns a table that one of the listed files lies in, or nil.
func (l *listing) reachedTable() *table {
	if len(l.tables) == 0 {
		return nil
	}
	for _, file := range l.files {
		for dir, _ := splitPath(file.Path); dir != ""; dir, _ = splitPath(dir[:len(dir)-1]) {
			if found := l.tables[dir]; found != nil {
				return found
			}
		}
	}
	return nil
}
