package iceberg

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/ursusbridge/ursusbridge/internal/base/detach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// directory is the home of a table without a catalog, laid out as Iceberg's Hadoop catalog does it. Version N is the
// file metadata/vN.metadata.json, and a commit is the creation of the next one. A hint says where to start looking.
type directory struct {
	access storage.Access
	store  storage.Store
	root   string // canonical

	// These describe the last swap, for finish.
	tried    int64
	obsolete []string
}

func newDirectory(access storage.Access, dir string) (*directory, error) {
	dir = plainPath(dir)
	store, err := access.StoreOf(dir)
	if err != nil {
		return nil, err
	}
	root, err := store.Canonical(dir)
	return &directory{access: access, store: store, root: strings.TrimRight(filepath.ToSlash(root), "/")}, err
}

// file returns the path of a file in the metadata directory.
func (d *directory) file(name string) string { return d.root + "/" + metadataDirName + "/" + name }

// load implements home. It refuses a table that may not be changed by its path.
func (d *directory) load(ctx context.Context, known *metadata) (*metadata, error) {
	file, number, err := d.locate(ctx)
	switch {
	case file == "" || err != nil:
		return nil, err
	case number == 0:
		return nil, errs.New(errs.Unsupported,
			"%s belongs to a catalog, which named its file %s, so it may be changed only through ATTACH",
			d.root, path.Base(file))
	}
	// A table that was deleted and made again has the same names, so the manifest list must still be there too.
	if known != nil && known.path == file && known.current != nil && known.current.ManifestList != "" {
		if same, err := exists(ctx, d.access, known.reachable(known.current.ManifestList)); same || err != nil {
			return known, err
		}
	}
	m, err := readMetadata(ctx, d.access, file)
	if err != nil {
		return nil, err
	}
	location, err := d.access.Canonical(plainPath(m.location))
	if err != nil || filepath.ToSlash(location) != d.root {
		return nil, errs.New(errs.Unsupported,
			"%s is a copy of the table at %s, where its paths still lead, so it can only be read", d.root, m.location)
	}
	if known != nil {
		return m, nil
	}
	return m, d.checkIsNewest(ctx, m)
}

// stage implements home. Each metadata file repeats the whole history, so old ones are not kept for long.
func (d *directory) stage(_ context.Context, p *plan) (*metadata, error) {
	m := blankMetadata(p.version, uuid.NewString(), d.root, d.access)
	m.properties[deleteAfterCommit] = "true"
	return m, nil
}

// swap implements home.
func (d *directory) swap(ctx context.Context, base *metadata, u *update) error {
	doc, dropped, err := u.applyTo(base)
	if err != nil {
		return err
	}
	d.tried = 1
	if !base.isBlank() {
		d.tried = versionOf(base.path) + 1
	}
	d.obsolete = nil
	for _, file := range dropped {
		if base.properties.GetBool(deleteAfterCommit, false) && isMetadataFile(file) {
			d.obsolete = append(d.obsolete, d.file(path.Base(file)))
		}
	}
	file, data := d.file(stemOf(d.tried)+plainEnding), doc.encode()
	if strings.EqualFold(base.properties["write.metadata.compression-codec"], "gzip") {
		file, data = d.file(stemOf(d.tried)+gzipEnding), gzipped(data)
	}
	if base.isBlank() {
		return d.create(ctx, file, data)
	}
	if err := d.put(ctx, file, data); err != nil {
		return err
	}
	// Old versions are deleted, so a name may also be free because the table is far ahead. The base is then gone too.
	if isThere, _ := exists(detach.Context(ctx), d.access, base.path); !isThere {
		return storage.UncertainError(d.root, errors.New("the version that the commit builds on has been deleted"))
	}
	return nil
}

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(data) // A buffer takes everything.
	_ = w.Close()
	return out.Bytes()
}

func (d *directory) put(ctx context.Context, file string, data []byte) error {
	err := d.store.PutIfAbsent(ctx, file, data)
	if errors.Is(err, storage.ErrTaken) {
		return errLostRace
	}
	return err
}

// create commits a table's first version. The hint goes first, since without it the table would pass for a catalog's.
func (d *directory) create(ctx context.Context, file string, data []byte) error {
	hintErr := d.store.PutIfAbsent(ctx, d.file(hintName), []byte("1"))
	if errors.Is(hintErr, storage.ErrTaken) {
		return d.put(ctx, file, data)
	}
	err := notCommitted(hintErr)
	if err == nil {
		err = d.put(ctx, file, data)
	}
	if err == nil || errors.Is(err, errLostRace) || mayHaveHappened(err) {
		return err
	}
	// Another job may have created the table under our hint, and must not be left without one.
	ctx = detach.Context(ctx)
	_ = d.store.Remove(ctx, []string{d.file(hintName)})
	if found, _ := exists(ctx, d.access, file); found {
		_ = d.finish(ctx)
	}
	return err
}

// finish implements home. It moves the hint, which is all that some readers look at.
func (d *directory) finish(ctx context.Context) error {
	// Hadoop keeps a checksum beside a local file, and would not read a hint that no longer matches it.
	if storage.Scheme(d.root) == "" {
		_ = d.store.Remove(ctx, []string{d.file("." + hintName + ".crc")})
	}
	// A later commit may have moved the hint first, so this goes on until it has written the newest version.
	for number := d.tried; ; number++ {
		err := d.store.Put(ctx, d.file(hintName), []byte(strconv.FormatInt(number, 10)))
		next := ""
		if err == nil {
			next, err = d.fileOfVersion(ctx, number+1)
		}
		if err != nil {
			return storage.PublishedError("its version hint may be behind", notCommitted(err))
		}
		if next == "" {
			break
		}
	}
	if len(d.obsolete) > 0 {
		_ = d.store.Remove(ctx, d.obsolete) // What is left is a vacuum's to remove.
	}
	return nil
}
