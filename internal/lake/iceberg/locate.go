package iceberg

import (
	"bytes"
	"context"
	"io"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// This file finds the metadata of a table that is named by a path.

const (
	dataDirName     = "data"
	metadataDirName = "metadata"
	hintName        = "version-hint.text"
	plainEnding     = ".metadata.json"
	gzipEnding      = ".gz.metadata.json"
	oldGzipEnding   = ".metadata.json.gz"
	// maxMetadataBytes bounds what a compressed metadata file may grow to.
	maxMetadataBytes = 1 << 30
)

func isMetadataFile(name string) bool {
	return strings.HasSuffix(name, plainEnding) || strings.HasSuffix(name, oldGzipEnding)
}

// loadByPath reads a metadata file, or the current one of a directory.
func loadByPath(ctx context.Context, access storage.Access, location string) (*metadata, error) {
	location = plainPath(location)
	if isMetadataFile(location) {
		file, err := access.Canonical(location)
		if err != nil {
			return nil, err
		}
		return readMetadata(ctx, access, filepath.ToSlash(file))
	}
	d, err := newDirectory(access, location)
	if err != nil {
		return nil, err
	}
	file, _, err := d.locate(ctx)
	switch {
	case err != nil:
		return nil, err
	case file == "":
		return nil, errs.New(errs.NotFound, "%s is no Iceberg table: it has no metadata file", location)
	}
	m, err := readMetadata(ctx, access, file)
	if err != nil {
		return nil, err
	}
	return m, d.checkIsNewest(ctx, m)
}

// checkIsNewest lists the metadata files, to refuse a version that the hint leads to and that is not the last.
func (d *directory) checkIsNewest(ctx context.Context, hinted *metadata) error {
	// A directory's own files start with v, and catalogs number theirs from 00000. Few manifests start so.
	const ownPrefix, catalogPrefix = "v", "00"
	entries, err := d.store.ListStarting(ctx, d.file(""), ownPrefix, catalogPrefix)
	if errs.KindOf(err) == errs.Denied { // Reading a table need not take the right to list it.
		return nil
	}
	if err != nil {
		return err
	}
	var own, catalogs []storage.Entry
	for _, entry := range entries {
		if strings.HasPrefix(path.Base(entry.Path), ownPrefix) {
			own = append(own, entry)
		} else {
			catalogs = append(catalogs, entry)
		}
	}
	if strings.HasPrefix(path.Base(hinted.path), ownPrefix) {
		if err := d.checkNoGap(ctx, hinted, newestOf(own)); err != nil {
			return err
		}
	}
	return d.checkNotTakenOver(ctx, hinted, newestOf(catalogs))
}

// checkNoGap refuses a version that only seems the last, because the hint is behind and the next version is lost.
// A commit would fill that gap, and never be read.
func (d *directory) checkNoGap(ctx context.Context, hinted *metadata, newest string) error {
	next := versionOf(hinted.path) + 1
	if versionOf(newest) <= next {
		return nil
	}
	// Others may have committed meanwhile, and even have deleted old versions, of which the oldest goes first.
	if file, err := d.fileOfVersion(ctx, next); file != "" || err != nil {
		return err
	}
	if isThere, err := exists(ctx, d.access, hinted.path); !isThere {
		return err
	}
	return errs.New(errs.Data, "%s is missing, though the table goes on to %s", d.file(stemOf(next)+plainEnding), newest)
}

// checkNotTakenOver refuses a table that has been registered in a catalog, which has committed to it since without
// moving the hint. It takes the newest file that a catalog has named, or "".
func (d *directory) checkNotTakenOver(ctx context.Context, hinted *metadata, newest string) error {
	if newest == "" || newest == hinted.path {
		return nil
	}
	other, err := readMetadata(ctx, d.access, newest)
	if err == nil && other.uuid == hinted.uuid && other.lastUpdated > hinted.lastUpdated {
		return d.catalogsError("has been changed without its version hint", newest)
	}
	return err
}

func (d *directory) catalogsError(why, newest string) error {
	return errs.New(errs.Invalid, "%s %s, so only its catalog knows which version is current: ATTACH that catalog, or "+
		"read a metadata file, of which the newest is %s", d.root, why, newest)
}

func readMetadata(ctx context.Context, access storage.Access, file string) (*metadata, error) {
	data, err := readFile(ctx, access, file)
	if err != nil {
		return nil, err
	}
	claim := newClaim(ctx, file)
	defer claim.Release()
	if bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		data, err = gunzip(ctx, data, claim)
	} else {
		err = claim.Grow(jsonRatio * int64(len(data)))
	}
	if isRefusal(err) {
		return nil, err
	}
	if err != nil {
		return nil, damaged(file, err)
	}
	m, err := parseMetadata(data, file, access)
	if err != nil {
		return nil, err
	}
	return m, m.noticeMove(ctx)
}

// noticeMove sets movedTo if the metadata file lies in another table directory than its location, and the current
// snapshot's manifest list has come along. Iceberg's paths are absolute, so they still lead to the old place.
func (m *metadata) noticeMove(ctx context.Context) error {
	root, inTable := strings.CutSuffix(strings.TrimSuffix(m.path, path.Base(m.path)), "/"+metadataDirName+"/")
	location, err := m.access.Canonical(plainPath(m.location))
	if !inTable || err == nil && filepath.ToSlash(location) == root {
		return nil
	}
	m.movedTo = root
	if m.current == nil || m.current.ManifestList == "" {
		return nil
	}
	cameAlong, err := exists(ctx, m.access, m.reachable(m.current.ManifestList))
	if !cameAlong {
		m.movedTo = ""
	}
	return err
}

func exists(ctx context.Context, access storage.Access, path string) (bool, error) {
	file, err := access.Open(ctx, path)
	if errs.KindOf(err) == errs.NotFound {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, file.Close()
}

// locate returns the directory's current metadata file, or "" if it holds no table. The number is that of the file's
// version, or 0 if the hint names a file of a catalog's.
func (d *directory) locate(ctx context.Context) (file string, number int64, err error) {
	hint, err := d.readHint(ctx)
	if hint == "" || err != nil {
		return "", 0, err
	}
	number, err = strconv.ParseInt(hint, 10, 64)
	if err != nil || number < 1 {
		return d.namedByHint(ctx, hint)
	}
	file, err = d.fileOfVersion(ctx, number)
	if err != nil {
		return "", 0, err
	}
	if file == "" {
		return d.afterMissing(ctx, number)
	}
	// The hint is written after the commit, so it may be behind.
	for {
		next, err := d.fileOfVersion(ctx, number+1)
		if next == "" || err != nil {
			return file, number, err
		}
		file = next
		number++
	}
}

// readHint returns "" for a directory without a hint and without a table.
func (d *directory) readHint(ctx context.Context) (string, error) {
	// Hadoop replaces the hint by deleting it first.
	const tries, pause = 3, 30 * time.Millisecond
	for try := 1; ; try++ {
		data, err := d.store.ReadFile(ctx, d.file(hintName))
		hint := strings.TrimSpace(string(data))
		switch {
		case err == nil && hint == "":
			return "", damaged(d.file(hintName), io.ErrUnexpectedEOF)
		case errs.KindOf(err) != errs.NotFound:
			return hint, err
		}
		newest, err := d.newestFile(ctx)
		if newest == "" || err != nil {
			return "", err
		}
		if try == tries {
			return "", d.catalogsError("has no version hint", newest)
		}
		storage.Pause(ctx, pause)
		if err := ctx.Err(); err != nil {
			return "", err
		}
	}
}

// namedByHint serves a hint that is a file's name, with or without its ending.
func (d *directory) namedByHint(ctx context.Context, hint string) (file string, number int64, err error) {
	if isMetadataFile(hint) {
		return d.file(path.Base(hint)), 0, nil
	}
	if isName, _ := regexp.MatchString(`^[\w.-]{1,200}$`, hint); isName {
		file, err = d.fileOfStem(ctx, hint)
	}
	if file == "" && err == nil {
		err = errs.New(errs.Data, "%s is damaged: it names no metadata file", d.file(hintName))
	}
	return file, 0, err
}

// afterMissing serves a hint whose version is not there.
func (d *directory) afterMissing(ctx context.Context, number int64) (string, int64, error) {
	newest, err := d.newestFile(ctx)
	switch {
	case err != nil:
		return "", 0, err
	case number == 1 && newest == "": // A new table's hint is written first.
		return "", 0, nil
	case versionOf(newest) >= number && strings.HasPrefix(path.Base(newest), "v"): // Others have committed meanwhile.
		return newest, versionOf(newest), nil
	}
	return "", 0, errs.New(errs.Data, "%s is missing, though %s names it",
		d.file(stemOf(number)+plainEnding), d.file(hintName))
}

func stemOf(number int64) string { return "v" + strconv.FormatInt(number, 10) }

func (d *directory) fileOfVersion(ctx context.Context, number int64) (string, error) {
	return d.fileOfStem(ctx, stemOf(number))
}

// fileOfStem returns the metadata file whose name starts so, or "".
func (d *directory) fileOfStem(ctx context.Context, stem string) (string, error) {
	for _, ending := range []string{plainEnding, gzipEnding, oldGzipEnding} {
		if found, err := exists(ctx, d.access, d.file(stem+ending)); found || err != nil {
			return d.file(stem + ending), err
		}
	}
	return "", nil
}

var versionPrefix = regexp.MustCompile(`^v?([0-9]{1,18})[.-]`)

// versionOf returns the number that a metadata file's name starts with, or -1.
func versionOf(file string) int64 {
	match := versionPrefix.FindStringSubmatch(path.Base(file))
	if match == nil {
		return -1
	}
	number, _ := strconv.ParseInt(match[1], 10, 64)
	return number
}

// newestFile returns the metadata file with the highest number, or "" if there is none.
func (d *directory) newestFile(ctx context.Context) (string, error) {
	entries, err := d.store.ListFiles(ctx, d.file(""), "")
	return newestOf(entries), err
}

func newestOf(entries []storage.Entry) string {
	var newest storage.Entry
	for _, entry := range entries {
		if !isMetadataFile(entry.Path) || strings.HasPrefix(path.Base(entry.Path), ".") {
			continue
		}
		number, highest := versionOf(entry.Path), versionOf(newest.Path)
		if newest.Path == "" || number > highest || number == highest && entry.Modified.After(newest.Modified) {
			newest = entry
		}
	}
	return newest.Path
}
