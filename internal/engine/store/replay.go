package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// replay is what has been read of a directory. A reader keeps it, and so reads only the lines that commits have added.
type replay struct {
	store    *Store
	manifest []byte
	logs     logList
	torn     bool // a log has bytes past those that count
	state    catalog.State

	objects map[catalog.Key]*object
	touched map[catalog.Key]bool // the objects whose entries in state are out of date
	files   map[string]tableFile // those of state, by path
}

// object is an entry as the lines so far describe it.
type object struct {
	objectRecord
	gained [][]string // the categories that edits have added to each Categorical
}

type tableFile struct {
	table uint64
	*file
}

// logPart is the bytes of a log that count, after those that have been read.
type logPart struct{ log, read logRecord }

// fetchedLogs lasts from one try at reading a directory to the next. So each try has less to read, and a reader
// overtakes a writer that keeps replacing logs.
type fetchedLogs map[logPart][]byte

// refresh brings s.replay up to the directory's manifest.
func (s *Store) refresh() error {
	var last []byte
	fetched := fetchedLogs{}
	for tries := 0; ; tries++ {
		manifest, err := localfs.ReadFile(s.fs, s.path(manifestName))
		if err != nil {
			return errs.New(errs.IO, "cannot read the database %s: %w", s.dir, err)
		}
		if s.replay != nil && bytes.Equal(manifest, s.replay.manifest) {
			return nil
		}
		err = s.readManifest(manifest, fetched)
		// A writer may have replaced the manifest, and deleted its logs, since it was read.
		if !errors.Is(err, fs.ErrNotExist) || bytes.Equal(manifest, last) || tries == maxLockTries {
			return err
		}
		last = manifest
	}
}

// readManifest sets s.replay to what a manifest describes.
func (s *Store) readManifest(manifest []byte, fetched fetchedLogs) error {
	records, logs, err := s.decodeManifest(manifest)
	if err != nil {
		return err
	}
	old := s.replay
	s.replay = nil // a failure leaves it half changed
	r := old
	if old == nil || !continues(logs, old.logs.records()) {
		r = &replay{
			store:   s,
			state:   catalog.EmptyState(),
			objects: map[catalog.Key]*object{},
			touched: map[catalog.Key]bool{},
			files:   map[string]tableFile{},
		}
	}
	if err := r.readLogs(logs, fetched); err != nil {
		return err
	}
	reusable := map[string]tableFile{}
	if old != nil && old != r {
		reusable = old.files
	}
	err = r.putAll(records)
	if err == nil {
		err = r.build(reusable)
	}
	if err != nil {
		return s.errDamaged(manifestName, err)
	}
	r.manifest = manifest
	s.replay = r
	return nil
}

// continues reports whether some logs hold all that was read of others, followed by more.
func continues(logs, read []logRecord) bool {
	last := len(read) - 1
	if last < 0 || len(logs) <= last || !slices.Equal(logs[:last], read[:last]) {
		return false
	}
	return logs[last].Path == read[last].Path && logs[last].Bytes >= read[last].Bytes
}

// readLogs applies the lines that it has not yet read.
func (r *replay) readLogs(logs []logRecord, fetched fetchedLogs) error {
	// All are read before any is decoded, which leaves a writer little time to delete them.
	texts := make([][]byte, len(logs))
	for i, log := range logs {
		if i == len(r.logs) {
			r.logs = append(r.logs, logNamed(log.Path))
		}
		part := logPart{log, r.logs[i].logRecord}
		if part.log != part.read && fetched[part] == nil {
			text, err := r.readLog(part.log, part.read)
			if err != nil {
				return err
			}
			fetched[part] = text
		}
		texts[i] = fetched[part]
	}
	for i, log := range r.logs {
		for text := range bytes.Lines(texts[i]) {
			l, err := r.apply(text)
			if err != nil {
				return r.store.errDamaged(log.Path, err)
			}
			log.add(l)
		}
		log.written = len(log.lines)
	}
	return nil
}

// readLog returns the bytes of a log that count, after those that have been read.
func (r *replay) readLog(log, read logRecord) ([]byte, error) {
	name := r.store.path(log.Path)
	in, err := r.store.fs.Open(name)
	if err != nil {
		return nil, errs.New(errs.IO, "cannot read the database's log: %w", err)
	}
	defer in.Close()
	if in.Size() < log.Bytes {
		return nil, errs.New(errs.Data, "%s is damaged: it has %d bytes, and the manifest says %d",
			name, in.Size(), log.Bytes)
	}
	r.torn = r.torn || in.Size() > log.Bytes
	text := make([]byte, log.Bytes-read.Bytes)
	if _, err := io.ReadFull(io.NewSectionReader(in, read.Bytes, int64(len(text))), text); err != nil {
		return nil, errs.New(errs.IO, "cannot read %s: %w", name, err)
	}
	if crc32.Update(read.CRC32, crc32.IEEETable, text) != log.CRC32 {
		return nil, r.store.errDamaged(log.Path, errChecksum)
	}
	return text, nil
}

// putAll takes the objects that a manifest lists.
func (r *replay) putAll(records []objectRecord) error {
	for _, record := range records {
		if _, err := r.put(record); err != nil {
			return err
		}
	}
	return nil
}

func (r *replay) put(record objectRecord) (catalog.Key, error) {
	key := catalog.KeyOf(record.Schema, record.Name)
	if r.objects[key] != nil {
		return key, record.errInvalid()
	}
	r.objects[key] = &object{objectRecord: record}
	r.touched[key] = true
	return key, nil
}

// apply takes one line of a log.
func (r *replay) apply(text []byte) (l line, err error) {
	var decoded logLine
	if err := json.Unmarshal(text, &decoded); err != nil {
		return l, err
	}
	l.text = text
	switch {
	case !bytes.HasSuffix(text, []byte("\n")):
		return l, errors.New("its last line has no end")
	case decoded.Put != nil:
		l.object, err = r.put(*decoded.Put)
		return l, err
	case decoded.Edit == nil:
		return l, errors.New("a line is of no known kind")
	}
	l.object = catalog.KeyOf(decoded.Edit.Schema, decoded.Edit.Name)
	l.isEdit = true
	if r.objects[l.object] == nil {
		return l, fmt.Errorf("a line changes %q, which does not exist", decoded.Edit.Name)
	}
	r.touched[l.object] = true
	return l, r.objects[l.object].edit(decoded.Edit)
}

func (o *object) edit(edit *editRecord) error {
	o.Epoch = edit.Epoch
	for _, splice := range edit.Splices {
		if splice.At < 0 || splice.Remove < 0 || splice.Remove > len(o.Files)-splice.At {
			return fmt.Errorf("a line replaces files that %q does not have", o.Name)
		}
		o.Files = slices.Replace(o.Files, splice.At, splice.At+splice.Remove, splice.Files...)
	}
	for i, texts := range edit.Categories {
		if i == len(o.gained) {
			o.gained = append(o.gained, nil)
		}
		o.gained[i] = append(o.gained[i], texts...)
	}
	return nil
}

// build brings state up to date. A file that its table had before stays the same segment, and so keeps its indexes.
func (r *replay) build(reusable map[string]tableFile) (err error) {
	defer errs.Recover(&err)
	for key := range r.touched {
		if old := r.state.Get(key); old != nil {
			for _, f := range filesOf(old.Segments) {
				reusable[f.Path] = r.files[f.Path]
				delete(r.files, f.Path)
			}
		}
	}
	changes := catalog.Changes{}
	for key := range r.touched {
		changes[key], err = r.entryOf(r.objects[key], reusable)
		if err != nil {
			return err
		}
	}
	r.touched = map[catalog.Key]bool{}
	r.state = r.state.With(changes)
	if r.state.Get(catalog.KeyOf(catalog.DefaultSchema, "")) == nil {
		return errors.New("it lacks the default schema")
	}
	return nil
}

func (r *replay) entryOf(o *object, reusable map[string]tableFile) (*catalog.Entry, error) {
	e, err := o.definition()
	if err != nil {
		return nil, err
	}
	if len(o.gained) > len(catalog.CategoryLists(e.Fields)) {
		return nil, o.errInvalid()
	}
	e.Fields = withGained(e.Fields, o.gained)
	for _, record := range o.Files {
		f := reusable[record.Path]
		known := f.file != nil && f.table == o.ID && f.fileRecord == record
		sizesFit := record.Count >= 1 && record.Count <= math.MaxInt32 && record.Decoded >= 1
		valid := known || sizesFit && dataName.MatchString(record.Path)
		if !valid || r.files[record.Path].file != nil {
			return nil, fmt.Errorf("the entry of the file %q is not valid", record.Path)
		}
		if !known {
			f = tableFile{o.ID, &file{fileRecord: record, store: r.store, fields: e.Fields, published: true}}
		}
		r.files[record.Path] = f
		e.Segments = append(e.Segments, f.file)
	}
	return e, nil
}

// withGained returns fields whose Categoricals, depth first, list more values.
func withGained(fields []column.Field, gained [][]string) []column.Field {
	if gained == nil {
		return fields
	}
	return column.MapLeaves(fields, func(t *column.Type) *column.Type {
		if t.Kind != column.Categorical || len(gained) == 0 {
			return t
		}
		texts := append(appendTexts(nil, t.Categories.Values()), gained[0]...)
		gained = gained[1:]
		if len(texts) == t.Categories.Len() {
			return t
		}
		longer := *t
		longer.Categories = column.CategoriesOf(texts...)
		return &longer
	})
}
