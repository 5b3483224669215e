package store

import (
	"errors"
	"maps"

	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

const (
	// maxListedBytes is the size up to which writing every object costs less than syncing a log.
	maxListedBytes = 16 << 10
	// fullLogBytes bounds a log that has more than one line. It weighs replacing a log against naming all of them.
	fullLogBytes = 64 << 10

	// Drops shorten logs. They are joined once there are spareLogs more than if each were 1/sparseLogPart full.
	sparseLogPart = 4
	spareLogs     = 8
)

// manifestWriter writes the manifest and its logs. Commits never overlap, so it has no lock.
type manifestWriter struct {
	fs        localfs.FS
	path      func(name string) string
	maxListed int64
	fullLog   int64

	manifest    []byte          // the one in force
	logs        logList         // those that it names
	onDisk      map[string]bool // their names, and those of logs that are still to be deleted
	mustRewrite bool            // the logs may hold lines of a commit that failed, on disk or in memory
	encoded     map[catalog.Key]encodedEntry
}

// encodedEntry saves encoding an entry again for as long as it does not change.
type encodedEntry struct {
	entry *catalog.Entry
	text  []byte
}

func newManifestWriter(fs localfs.FS, path func(name string) string) *manifestWriter {
	return &manifestWriter{
		fs:        fs,
		path:      path,
		maxListed: maxListedBytes,
		fullLog:   fullLogBytes,
		onDisk:    map[string]bool{},
		encoded:   map[catalog.Key]encodedEntry{},
	}
}

// resume goes on from what has been read of the directory.
func (w *manifestWriter) resume(r *replay) {
	w.manifest = r.manifest
	w.logs = r.logs
	w.onDisk = r.logs.names()
	w.mustRewrite = r.torn
}

// draft is a commit that is ready to be written.
type draft struct {
	manifest []byte  // if it lists the objects. Otherwise it is to name:
	kept     logList // these logs,
	lines    []line  // followed by these lines
}

// draft encodes a commit, as its changes where that will do.
func (w *manifestWriter) draft(state catalog.State, changes []change) (*draft, error) {
	for _, c := range changes {
		if c.before != nil {
			delete(w.encoded, c.before.Key())
		}
	}
	if w.logs == nil || w.mustRewrite || w.logsAreWasteful() || w.permissionsChanged() {
		return w.draftWhole(state)
	}
	d := &draft{}
	outdated := map[catalog.Key]bool{}
	for _, c := range changes {
		if c.after == nil {
			outdated[c.before.Key()] = true
			continue
		}
		l, err := c.line()
		if err != nil {
			return nil, err
		}
		d.lines = append(d.lines, l)
		if !l.isEdit {
			outdated[l.object] = true
		}
	}
	d.kept = w.logs.without(outdated)
	return d, nil
}

// logsAreWasteful reports whether it is time to write every object. Many commits have then passed since that was last
// done, so a commit costs on average what it changes.
func (w *manifestWriter) logsAreWasteful() bool {
	var total, edits int64
	for _, log := range w.logs {
		total += log.Bytes
		edits += log.editBytes
	}
	sparse := int64(len(w.logs)) > spareLogs+sparseLogPart*total/w.fullLog
	return total <= w.maxListed || edits > total-edits || sparse
}

// permissionsChanged finds a chmod of the manifest, which must reach what the logs hold too.
func (w *manifestWriter) permissionsChanged() bool {
	wanted, manifestErr := w.fs.Permissions(w.path(manifestName))
	have, logErr := w.fs.Permissions(w.path(w.logs[0].Path))
	return manifestErr != nil || logErr != nil || !have.Equal(wanted)
}

func (w *manifestWriter) draftWhole(state catalog.State) (*draft, error) {
	entries := state.Sorted()
	objects := make([][]byte, len(entries))
	var size int64
	for i, e := range entries {
		key := e.Key()
		if w.encoded[key].entry != e {
			text, err := encodeEntry(e)
			if err != nil {
				return nil, err
			}
			w.encoded[key] = encodedEntry{e, text}
		}
		objects[i] = w.encoded[key].text
		size += int64(len(objects[i]))
	}
	if size <= w.maxListed {
		return &draft{manifest: encodeManifest(listedVersion, "objects", objects)}, nil
	}
	d := &draft{}
	for i, e := range entries {
		d.lines = append(d.lines, putLine(e.Key(), objects[i]))
	}
	return d, nil
}

// write commits a draft. After a failure, inDoubt says whether its manifest may be the one on disk all the same.
func (w *manifestWriter) write(d *draft) (inDoubt bool, err error) {
	logs := d.kept
	for _, l := range d.lines {
		logs = logs.with(l, w.fullLog)
	}
	manifest := d.manifest
	if manifest == nil {
		manifest = encodeLogged(logs.records())
	}
	err = w.flush(logs)
	if err == nil {
		inDoubt, err = w.replaceManifest(manifest)
	}
	w.logs.closeAllBut(logs.last())
	w.mustRewrite = err != nil
	if err != nil {
		logs.closeAllBut(nil)
		return inDoubt, err
	}
	w.manifest = manifest
	w.logs = logs
	w.removeReplacedLogs()
	return false, nil
}

// flush makes the new lines of some logs durable, and the names of the new logs. Only the last log stays open.
func (w *manifestWriter) flush(logs logList) error {
	created := false
	for _, log := range logs {
		if log.written == len(log.lines) {
			continue
		}
		if log.written == 0 {
			if err := w.create(log); err != nil {
				return err
			}
			created = true
		}
		if err := log.flush(); err != nil {
			return err
		}
		if log != logs.last() {
			log.close()
		}
	}
	if created {
		return w.fs.SyncDir(w.path("."))
	}
	return nil
}

// create opens a new log, with the manifest's permissions.
func (w *manifestWriter) create(log *logFile) error {
	permissions, err := w.fs.Permissions(w.path(manifestName))
	if localfs.IgnoreMissing(err) != nil {
		return err
	}
	w.onDisk[log.Path] = true
	out, err := w.fs.Like(permissions).Create(w.path(log.Path))
	if err == nil {
		log.out = out
	}
	return err
}

func (w *manifestWriter) replaceManifest(manifest []byte) (inDoubt bool, err error) {
	err = localfs.WriteAtomic(w.fs, w.path(manifestName), manifest)
	if errors.Is(err, localfs.ErrUnsynced) && w.manifest != nil {
		// A commit that is reported as failed should not turn up later, so the old manifest is put back.
		inDoubt = localfs.WriteAtomic(w.fs, w.path(manifestName), w.manifest) != nil
	}
	return inDoubt, err
}

// removeReplacedLogs deletes the logs that the manifest does not name. A reader that misses one reads the manifest
// again. One that cannot be deleted is left for the next commit, or the next opening.
func (w *manifestWriter) removeReplacedLogs() {
	if len(w.onDisk) == len(w.logs) {
		return
	}
	named := w.logs.names()
	maps.DeleteFunc(w.onDisk, func(name string, _ bool) bool {
		return !named[name] && localfs.IgnoreMissing(w.fs.Remove(w.path(name))) == nil
	})
}

// close ends the log that is being appended to.
func (w *manifestWriter) close() { w.logs.closeAllBut(nil) }
