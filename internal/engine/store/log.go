package store

import (
	"crypto/rand"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// A small catalog is listed in the manifest. A large one is kept in logs, which have a line that puts each object and
// a line for each later change to a table's rows. The manifest then says how many bytes of each log count. So replacing
// the manifest is what commits either way, a torn tail is never read, and a log that has lost a commit is known to be
// damaged.
//
// No line says that something is gone, since the earlier lines would go on showing it. The logs that mention it are
// replaced by logs that do not, and logs are kept short so that this costs little.

// line is one line of a log, with its newline.
type line struct {
	object catalog.Key
	text   []byte
	isEdit bool
}

// logFile is a log as it is in memory.
type logFile struct {
	logRecord // of all the lines, on disk or not
	lines     []line
	objects   map[catalog.Key]bool // those that the lines are about
	editBytes int64

	written int            // the lines that are on disk
	out     localfs.Writer // nil unless this process has created the log, and may still append to it
}

func logNamed(name string) *logFile {
	return &logFile{logRecord: logRecord{Path: name}, objects: map[catalog.Key]bool{}}
}

// newLog returns a log that is not yet on disk.
func newLog() *logFile {
	var id [16]byte
	_, _ = rand.Read(id[:]) // it never fails
	return logNamed(fmt.Sprintf("manifest.%x.log", id))
}

func (log *logFile) add(l line) {
	log.lines = append(log.lines, l)
	log.objects[l.object] = true
	log.Bytes += int64(len(l.text))
	log.CRC32 = crc32.Update(log.CRC32, crc32.IEEETable, l.text)
	if l.isEdit {
		log.editBytes += int64(len(l.text))
	}
}

func (log *logFile) mentions(objects map[catalog.Key]bool) bool {
	for key := range objects {
		if log.objects[key] {
			return true
		}
	}
	return false
}

// without returns a new log that has the lines about all other objects.
func (log *logFile) without(objects map[catalog.Key]bool) *logFile {
	next := newLog()
	for _, l := range log.lines {
		if !objects[l.object] {
			next.add(l)
		}
	}
	return next
}

// flush puts the new lines on disk.
func (log *logFile) flush() error {
	var text []byte
	for _, l := range log.lines[log.written:] {
		text = append(text, l.text...)
	}
	if _, err := log.out.Write(text); err != nil {
		return err
	}
	log.written = len(log.lines)
	return log.out.Sync()
}

func (log *logFile) close() {
	if log.out != nil {
		_ = log.out.Close() // all that counts has been synced
		log.out = nil
	}
}

// logList is the logs of one manifest, in order.
type logList []*logFile

// without returns logs that do not mention some objects. It shares those that never did.
func (logs logList) without(objects map[catalog.Key]bool) (kept logList) {
	for _, log := range logs {
		if log.mentions(objects) {
			log = log.without(objects)
		}
		if len(log.lines) > 0 {
			kept = append(kept, log)
		}
	}
	return kept
}

// with adds a line to the last log, or to a new one if that would take it past a size.
func (logs logList) with(l line, fullBytes int64) logList {
	last := len(logs) - 1
	switch {
	case last < 0 || logs[last].Bytes+int64(len(l.text)) > fullBytes:
		logs = append(logs, newLog())
	case logs[last].written > 0 && logs[last].out == nil: // it may end in a torn line, or be linked from a backup
		logs[last] = logs[last].without(nil)
	}
	logs[len(logs)-1].add(l)
	return logs
}

func (logs logList) records() []logRecord {
	records := make([]logRecord, len(logs))
	for i, log := range logs {
		records[i] = log.logRecord
	}
	return records
}

func (logs logList) names() map[string]bool {
	names := make(map[string]bool, len(logs))
	for _, log := range logs {
		names[log.Path] = true
	}
	return names
}

// closeAllBut closes the logs, except one, which may be nil.
func (logs logList) closeAllBut(kept *logFile) {
	for _, log := range logs {
		if log != kept {
			log.close()
		}
	}
}

// last returns the only log that can be appended to, or nil.
func (logs logList) last() *logFile {
	if len(logs) == 0 {
		return nil
	}
	return logs[len(logs)-1]
}

// putLine returns the line for an encoded object.
func putLine(key catalog.Key, object []byte) line {
	return line{object: key, text: slices.Concat([]byte(`{"put":`), object, []byte("}\n"))}
}
