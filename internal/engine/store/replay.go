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
	logs     []logRecord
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

// refresh brings s.replay up to the directory's manifest.
func (s *Store) refresh() error {
	var last []byte
	for tries := 0; ; tries++ {
		manifest, err := localfs.ReadFile(s.fs, s.path(manifestName))
		if err != nil {
			return errs.New(errs.IO, "cannot read the database %s: %w", s.dir, err)
		}
		if s.replay != nil && bytes.Equal(manifest, s.replay.manifest) {
			return nil
		}
		err = s.readManifest(manifest)
		// A writer may have replaced the manifest, and deleted its logs, since it was read.
		if !errors.Is(err, fs.ErrNotExist) || bytes.Equal(manifest, last) || tries == maxLockTries {
			return err
		}
		last = manifest
	}
}

// readManifest sets s.replay to what a manifest describes.
func (s *Store) readManifest(manifest []byte) error {
	records, logs, err := s.decodeManifest(manifest)
	if err != nil {
		return err
	}
	old := s.replay
	s.replay = nil // a failure leaves it half changed
	r := old
	if old == nil || !continues(logs, old.logs) {
		r = &replay{
			store:   s,
			state:   catalog.EmptyState(),
			objects: map[catalog.Key]*object{},
			touched: map[catalog.Key]bool{},
			files:   map[string]tableFile{},
		}
	}
	if err := r.readLogs(logs); err != nil {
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
func (r *replay) readLogs(logs []logRecord) error {
	// All are read before any is decoded, which leaves a writer little time to delete them.
	texts := make([][]byte, len(logs))
	for i, log := range logs {
		var read logRecord
		if i < len(r.logs) {
			read = r.logs[i]
		}
		if log == read {
			continue
		}
		text, err := r.readLog(log, read)
		if err != nil {
			return err
		}
		texts[i] = text
	}
	for i, text := range texts {
		for line := range bytes.Lines(text) {
			if err := r.apply(line); err != nil {
				return r.store.errDamaged(logs[i].Path, err)
			}
		}
	}
	r.logs = logs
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
		if r.objects[catalog.KeyOf(record.Schema, record.Name)] != nil {
			return record.errInvalid()
		}
		r.put(record)
	}
	return nil
}

func (r *replay) put(record objectRecord) {
	key := catalog.KeyOf(record.Schema, record.Name)
	r.objects[key] = &object{objectRecord: record}
	r.touched[key] = true
}

// apply takes one line of a log.
func (r *replay) apply(text []byte) error {
	var line logLine
	if err := json.Unmarshal(text, &line); err != nil {
		return err
	}
	var name objectName
	switch {
	case line.Put != nil:
		r.put(*line.Put)
		return nil
	case line.Drop != nil:
		name = *line.Drop
	case line.Edit != nil:
		name = line.Edit.objectName
	default:
		return errors.New("a line is of no known kind")
	}
	key := catalog.KeyOf(name.Schema, name.Name)
	if r.objects[key] == nil {
		return fmt.Errorf("a line changes %q, which does not exist", name.Name)
	}
	r.touched[key] = true
	if line.Drop != nil {
		delete(r.objects, key)
		return nil
	}
	return r.objects[key].edit(line.Edit)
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
		changes[key] = nil
		if o := r.objects[key]; o != nil {
			changes[key], err = r.entryOf(o, reusable)
			if err != nil {
				return err
			}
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
