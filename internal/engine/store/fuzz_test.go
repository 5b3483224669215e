package store

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/ipcio"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
	"github.com/ursusbridge/ursusbridge/internal/testing/damage"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

// columnsMark stands in a manifest's objects for an Arrow schema, so that the fuzzer need not find its base64.
const columnsMark = "@"

const sampleObjects = `[
{"kind":"schema","schema":"main","id":"1","epoch":"0"},
{"kind":"view","schema":"main","name":"v","id":"2","epoch":"0","arrow_schema":@,"sql":"FROM t"},
{"kind":"table","schema":"main","name":"t","id":"3","epoch":"4","arrow_schema":@,"constraints":["c"],
 "files":[{"path":"data/0123456789abcdef0123456789abcdef.parquet","rows":3,"bytes":500,"decoded_bytes":24}]}
]`

// manifestOf gives the objects a true checksum, so that changes to them get past it.
func manifestOf(objects, columns []byte) []byte {
	objects = withColumns(objects, columns)
	return fmt.Appendf(nil, `{"format":%q,"version":%d,"crc32":%d,"objects":%s}`,
		formatName, listedVersion, crc32.ChecksumIEEE(objects), objects)
}

// schemaOf returns a stream that holds only the schema of a sample.
func schemaOf(t testing.TB, sample damage.Sample) []byte {
	r := testenv.Must(ipcio.NewReader(bytes.NewReader(sample.Data), int64(len(sample.Data))))
	var stream bytes.Buffer
	if err := ipc.NewWriter(&stream, ipc.WithSchema(r.Schema())).Close(); err != nil {
		t.Fatal(err)
	}
	return stream.Bytes()
}

const (
	sampleLogName = "manifest.0123456789abcdef0123456789abcdef.log"
	sampleLog     = `{"put":{"kind":"schema","schema":"main","id":"1","epoch":"0"}}
{"put":{"kind":"view","schema":"main","name":"v","id":"2","epoch":"0","arrow_schema":@,"sql":"FROM t"}}
{"put":{"kind":"table","schema":"main","name":"t","id":"3","epoch":"4","arrow_schema":@}}
{"edit":{"schema":"main","name":"t","epoch":"5","splices":[{"at":0,"remove":0,"files":` +
		`[{"path":"data/0123456789abcdef0123456789abcdef.parquet","rows":3,"bytes":500,"decoded_bytes":24}]}]}}
{"edit":{"schema":"main","name":"t","epoch":"6","splices":[{"at":0,"remove":1}],"categories":[]}}
`
)

func withColumns(text, columns []byte) []byte {
	const mostMarks = 4
	return bytes.Replace(text, []byte(columnsMark), testenv.Must(json.Marshal(columns)), mostMarks)
}

// oneLog is a file system in which every file is the same log.
type oneLog struct {
	localfs.FS
	text []byte
}

type openLog struct {
	*bytes.Reader
	io.Closer
}

func (l oneLog) Open(string) (localfs.File, error) {
	return openLog{bytes.NewReader(l.text), io.NopCloser(nil)}, nil
}

// loadLog is loadManifest for a log that has a true checksum.
func loadLog(t testing.TB, log []byte) error {
	record := logRecord{Path: sampleLogName, Bytes: int64(len(log)), CRC32: crc32.ChecksumIEEE(log)}
	return loadManifest(t, encodeLogged([]logRecord{record}), log)
}

// loadManifest wants any manifest to be refused, or else to survive the next commit.
func loadManifest(t testing.TB, data, log []byte) error {
	return damage.Check(t, len(data)+len(log), func() error {
		s := &Store{fs: oneLog{text: log}}
		err := s.readManifest(data, fetchedLogs{})
		if err != nil && strings.Contains(err.Error(), "internal error") { // a panic is worded as damage
			t.Fatal(err)
		}
		if err != nil {
			return err
		}
		s.startWith(s.replay.state)
		w := newManifestWriter(nil, nil)
		w.maxListed = math.MaxInt64
		again, err := w.draftWhole(s.replay.state)
		if err == nil {
			err = s.readManifest(again.manifest, nil)
		}
		if err != nil {
			t.Fatalf("a manifest that was read cannot be written back: %v", err)
		}
		return nil
	})
}

// FuzzManifest gives its text to the parsers of a database's manifest and logs, and of a dataset's journal.
func FuzzManifest(f *testing.F) {
	for _, sample := range damage.Samples(f, "*.arrows") {
		f.Add([]byte(sampleObjects), schemaOf(f, sample))
		f.Add([]byte(sampleLog), schemaOf(f, sample))
	}
	f.Add(manifestOf([]byte(sampleObjects), nil), []byte{})
	f.Add(storage.Journal{Job: "j", Beat: 1, Hidden: []string{"k=1/a.parquet"}}.Bytes(), []byte{})
	f.Fuzz(func(t *testing.T, text, columns []byte) {
		_ = loadManifest(t, text, columns)
		_ = loadManifest(t, manifestOf(text, columns), nil)
		_ = loadLog(t, withColumns(text, columns))
		_ = damage.Check(t, len(text), func() error {
			_, err := storage.ParseJournal(storage.JournalName, text)
			return err
		})
	})
}

func TestEveryFlippedBitOfALog(t *testing.T) {
	columns := testenv.Must(encodeFields([]column.Field{{Name: "c", Type: column.Of(column.Categorical)}}))
	log := strings.Replace(sampleLog, `"categories":[]`, `"categories":[["a"]]`, 1)
	if err := loadLog(t, withColumns([]byte(log), columns)); err != nil {
		t.Fatal(err)
	}
	for at, flipped := range damage.Flips([]byte(log)) {
		err := loadLog(t, withColumns(flipped, columns))
		if err != nil && errs.KindOf(err) != errs.Data {
			t.Fatalf("byte %d: %v", at, err)
		}
	}
}

func TestEveryFlippedBitOfAStoredSchema(t *testing.T) {
	columns := schemaOf(t, damage.Samples(t, "typed.arrows")[0])
	if err := loadManifest(t, manifestOf([]byte(sampleObjects), columns), nil); err != nil {
		t.Fatal(err)
	}
	for at, flipped := range damage.Flips(columns) {
		err := loadManifest(t, manifestOf([]byte(sampleObjects), flipped), nil)
		if err != nil && errs.KindOf(err) != errs.Data {
			t.Fatalf("byte %d: %v", at, err)
		}
	}
}
