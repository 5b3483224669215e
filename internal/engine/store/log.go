package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// A small catalog is listed in the manifest. A large one is kept in logs: the first lists every object, and the others
// what commits have changed since. The manifest then says how many bytes of each log count. So replacing the manifest
// is what commits either way, a torn tail is never read, and a log that has lost a commit is known to be damaged.

var logName = regexp.MustCompile(`^manifest\.[0-9a-f]{32}\.log$`)

const (
	// maxListedBytes is the size up to which writing every object costs less than syncing a log.
	maxListedBytes = 16 << 10
	// maxLogs bounds the logs. A writer appends only to one that it has created, so each opening adds one.
	maxLogs = 32
)

// manifestWriter writes the manifest and its logs. Commits never overlap, so it has no lock.
type manifestWriter struct {
	fs        localfs.FS
	path      func(name string) string
	maxListed int

	manifest    []byte      // the one in force
	logs        []logRecord // those that it names
	appending   localfs.Writer
	created     []string // logs that a commit has made, until the manifest in force is known not to name them
	mustRewrite bool     // the logs may hold bytes of a commit that failed
	mostObjects int      // since all were last written
	encoded     map[catalog.Key]encodedEntry
}

// encodedEntry saves encoding an entry again for as long as it does not change.
type encodedEntry struct {
	entry *catalog.Entry
	text  []byte
}

// draft is a commit that is ready to be written.
type draft struct {
	objects  int
	manifest []byte      // if it lists the objects; else write makes it
	lines    []byte      // else these go to a log,
	after    []logRecord // which follows these, or is the last of them
}

// draft encodes a commit, as its changes where that will do.
func (w *manifestWriter) draft(state catalog.State, changes []change) (*draft, error) {
	d := &draft{objects: state.Len(), after: w.logs}
	for _, c := range changes {
		if c.before != nil {
			delete(w.encoded, c.before.Key())
		}
	}
	if w.dueForRewrite(state) {
		return w.draftWhole(state)
	}
	for _, c := range changes {
		line, err := c.line()
		if err != nil {
			return nil, err
		}
		if line == nil {
			return w.draftWhole(state)
		}
		d.lines = append(d.lines, line...)
	}
	return d, nil
}

// dueForRewrite reports whether to write every object. The logs have then doubled or the objects halved, so a commit
// costs on average what it changes.
func (w *manifestWriter) dueForRewrite(state catalog.State) bool {
	if w.logs == nil || w.mustRewrite || 2*state.Len() < w.mostObjects {
		return true
	}
	if w.appending == nil && len(w.logs) >= maxLogs {
		return true
	}
	var edits int64
	for _, log := range w.logs[1:] {
		edits += log.Bytes
	}
	if edits > w.logs[0].Bytes {
		return true
	}
	// A chmod of the manifest must reach what the logs hold, as it would if the manifest held that.
	wanted, manifestErr := w.fs.Permissions(w.path(manifestName))
	have, logErr := w.fs.Permissions(w.path(w.logs[0].Path))
	return manifestErr != nil || logErr != nil || !have.Equal(wanted)
}

func (w *manifestWriter) draftWhole(state catalog.State) (*draft, error) {
	var objects [][]byte
	size := 0
	for _, e := range state.Sorted() {
		key := e.Key()
		if w.encoded[key].entry != e {
			text, err := encodeEntry(e)
			if err != nil {
				return nil, err
			}
			w.encoded[key] = encodedEntry{e, text}
		}
		objects = append(objects, w.encoded[key].text)
		size += len(w.encoded[key].text)
	}
	d := &draft{objects: state.Len()}
	if size <= w.maxListed {
		d.manifest = encodeManifest(listedVersion, "objects", objects)
		return d, nil
	}
	const opening, closing = `{"put":`, "}\n"
	d.lines = make([]byte, 0, size+len(objects)*len(opening+closing))
	for _, object := range objects {
		d.lines = append(d.lines, opening...)
		d.lines = append(d.lines, object...)
		d.lines = append(d.lines, closing...)
	}
	return d, nil
}

// write commits a draft. After a failure, inDoubt says whether its manifest may be the one on disk all the same.
func (w *manifestWriter) write(d *draft) (inDoubt bool, err error) {
	defer func() { w.mustRewrite = err != nil }()
	whole := d.after == nil
	if whole {
		w.close()
	}
	manifest, logs := d.manifest, []logRecord(nil)
	if manifest == nil {
		logs, err = w.appendLines(d)
		if err != nil {
			return false, err
		}
		manifest = encodeLogged(logs)
	}
	err = localfs.WriteAtomic(w.fs, w.path(manifestName), manifest)
	if errors.Is(err, localfs.ErrUnsynced) && w.manifest != nil {
		// A commit that is reported as failed should not turn up later, so the old manifest is put back.
		inDoubt = localfs.WriteAtomic(w.fs, w.path(manifestName), w.manifest) != nil
	}
	if err != nil {
		return inDoubt, err
	}
	if whole {
		w.close() // the first log gets no edits, so its size stays that of the catalog
		w.removeLogsBut(logs)
		w.mostObjects = 0
	}
	w.manifest = manifest
	w.logs = logs
	w.mostObjects = max(w.mostObjects, d.objects)
	return false, nil
}

// appendLines puts a draft's lines on disk, and returns the logs that its manifest is to name.
func (w *manifestWriter) appendLines(d *draft) ([]logRecord, error) {
	logs := slices.Clone(d.after)
	if w.appending == nil {
		name, err := w.create()
		if err != nil {
			return nil, err
		}
		logs = append(logs, logRecord{Path: name})
	}
	if _, err := w.appending.Write(d.lines); err != nil {
		return nil, err
	}
	last := &logs[len(logs)-1]
	last.Bytes += int64(len(d.lines))
	last.CRC32 = crc32.Update(last.CRC32, crc32.IEEETable, d.lines)
	return logs, w.appending.Sync()
}

// create starts a log with the manifest's permissions, and makes its name durable.
func (w *manifestWriter) create() (name string, err error) {
	permissions, err := w.fs.Permissions(w.path(manifestName))
	if localfs.IgnoreMissing(err) != nil {
		return "", err
	}
	var id [16]byte
	_, _ = rand.Read(id[:]) // it never fails
	name = fmt.Sprintf("manifest.%x.log", id)
	log, err := w.fs.Like(permissions).Create(w.path(name))
	if err != nil {
		return "", err
	}
	w.appending = log
	w.created = append(w.created, name)
	return name, w.fs.SyncDir(w.path("."))
}

// removeLogsBut deletes the logs that a new manifest has replaced. A reader that misses one reads the manifest again.
func (w *manifestWriter) removeLogsBut(kept []logRecord) {
	names := w.created
	for _, log := range w.logs {
		names = append(names, log.Path)
	}
	slices.Sort(names)
	w.created = nil
	for _, name := range slices.Compact(names) {
		if !namesLog(kept, name) && localfs.IgnoreMissing(w.fs.Remove(w.path(name))) != nil {
			w.created = append(w.created, name) // for the next rewrite, or else the next opening deletes it
		}
	}
}

func namesLog(logs []logRecord, name string) bool {
	return slices.ContainsFunc(logs, func(log logRecord) bool { return log.Path == name })
}

// close ends the log that is being appended to.
func (w *manifestWriter) close() {
	if w.appending != nil {
		_ = w.appending.Close() // all that counts has been synced
		w.appending = nil
	}
}
