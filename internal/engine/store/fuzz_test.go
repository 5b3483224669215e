package store

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/formats/ipcio"
	"github.com/ursusbridge/ursusbridge/internal/storage"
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
	const mostMarks = 4
	objects = bytes.Replace(objects, []byte(columnsMark), testenv.Must(json.Marshal(columns)), mostMarks)
	return fmt.Appendf(nil, `{"format":%q,"version":%d,"crc32":%d,"objects":%s}`,
		formatName, formatVersion, crc32.ChecksumIEEE(objects), objects)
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

// loadManifest wants any manifest to be refused, or else to survive the next commit.
func loadManifest(t testing.TB, data []byte) error {
	return damage.Check(t, len(data), func() error {
		s := &Store{}
		state, err := s.decode(data)
		if err != nil && strings.Contains(err.Error(), "internal error") { // decode words a panic as damage
			t.Fatal(err)
		}
		if err != nil {
			return err
		}
		newSnapshot(state, data)
		again, err := s.encode(state)
		if err == nil {
			_, err = s.decode(again)
		}
		if err != nil {
			t.Fatalf("a manifest that was read cannot be written back: %v", err)
		}
		return nil
	})
}

// FuzzManifest gives its text to the parsers of a database's manifest and of a dataset's journal.
func FuzzManifest(f *testing.F) {
	for _, sample := range damage.Samples(f, "*.arrows") {
		f.Add([]byte(sampleObjects), schemaOf(f, sample))
	}
	f.Add(manifestOf([]byte(sampleObjects), nil), []byte{})
	f.Add(storage.Journal{Job: "j", Beat: 1, Hidden: []string{"k=1/a.parquet"}}.Bytes(), []byte{})
	f.Fuzz(func(t *testing.T, text, columns []byte) {
		_ = loadManifest(t, text)
		_ = loadManifest(t, manifestOf(text, columns))
		_ = damage.Check(t, len(text), func() error {
			_, err := storage.ParseJournal(storage.JournalName, text)
			return err
		})
	})
}

func TestEveryFlippedBitOfAStoredSchema(t *testing.T) {
	columns := schemaOf(t, damage.Samples(t, "typed.arrows")[0])
	if err := loadManifest(t, manifestOf([]byte(sampleObjects), columns)); err != nil {
		t.Fatal(err)
	}
	for at, flipped := range damage.Flips(columns) {
		err := loadManifest(t, manifestOf([]byte(sampleObjects), flipped))
		if err != nil && errs.KindOf(err) != errs.Data {
			t.Fatalf("byte %d: %v", at, err)
		}
	}
}
