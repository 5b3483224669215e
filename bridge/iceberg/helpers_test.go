package iceberg_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/bridge"
	_ "github.com/ursusbridge/ursusbridge/bridge/iceberg"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/publish"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/storage/faultfs"
	"github.com/ursusbridge/ursusbridge/internal/storage/stores"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

var pairSchema = arrow.NewSchema([]arrow.Field{
	{Name: "k", Type: arrow.BinaryTypes.String, Nullable: true},
	{Name: "v", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
}, nil)

// pairs makes a row of each word, such as a1 for the key "a" and the value 1.
func pairs(words string) array.RecordReader {
	var rows []string
	for _, word := range strings.Fields(words) {
		rows = append(rows, fmt.Sprintf(`{"k": %q, "v": %s}`, word[:1], word[1:]))
	}
	text := strings.NewReader("[" + strings.Join(rows, ",") + "]")
	rec, _, err := array.RecordFromJSON(memory.DefaultAllocator, pairSchema, text)
	if err != nil {
		panic(err)
	}
	return testenv.Must(array.NewRecordReader(pairSchema, []arrow.RecordBatch{rec}))
}

// interrupted calls meanwhile when its rows run out, which is after a job has opened its table and before it commits.
type interrupted struct {
	array.RecordReader
	meanwhile func()
}

func (r interrupted) Next() bool {
	ok := r.RecordReader.Next()
	if !ok {
		r.meanwhile()
	}
	return ok
}

func byKey(mode bridge.Mode) bridge.Options {
	return bridge.Options{Format: bridge.FormatIceberg, Mode: mode, PartitionBy: []string{"k"}}
}

func upsert() bridge.Options {
	opts := byKey(bridge.Create)
	opts.UpsertBy = []string{"v"}
	return opts
}

// site is a table of pairs, on disk or on S3.
type site struct {
	*testing.T
	config stores.Config
	root   string
}

// onDisk syncs only in a model, which is much faster.
func onDisk(t *testing.T) site {
	dir := testenv.Must(filepath.EvalSymlinks(t.TempDir()))
	return site{t, stores.Config{FS: faultfs.New(dir)}, dir + "/t"}
}

func (s site) try(src array.RecordReader, opts bridge.Options) error {
	_, err := bridge.Export(s.Context(), src, s.root, opts.OnBehalfOf(publish.Caller{Access: s.config.Access()}))
	return err
}

func (s site) export(words string, opts bridge.Options) {
	s.Helper()
	require.NoError(s, s.try(pairs(words), opts))
}

func format() lake.Format { return testenv.Must(lake.Lookup(lake.Iceberg)) }

// rows returns the table's pairs in the order in which they are read.
func (s site) rows() (words []string, err error) {
	snapshot, err := format().Open(s.Context(), s.config.Access(), s.root, lake.At{})
	if err != nil {
		return nil, err
	}
	files, err := snapshot.Files(s.Context(), nil)
	for i := 0; i < len(files) && err == nil; i++ {
		err = lake.NewReader(snapshot).Live(s.Context(), files[i], snapshot.Fields, func(b *column.Batch) error {
			for row := range b.Len {
				words = append(words, fmt.Sprint(b.Cols[0].Value(row), b.Cols[1].Value(row)))
			}
			return nil
		})
	}
	return words, err
}

const absent = "absent"

// read returns the table's pairs, sorted, or absent.
func (s site) read() string {
	s.Helper()
	words, err := s.rows()
	if errs.KindOf(err) == errs.NotFound && strings.Contains(err.Error(), "is no Iceberg table") {
		return absent
	}
	require.NoError(s, err)
	slices.Sort(words)
	return strings.Join(words, " ")
}

// files lists all that lies below the table's root.
func (s site) files() (names []string) {
	store := testenv.Must(s.config.Access().StoreOf(s.root))
	for _, entry := range testenv.Must(store.ListFiles(s.Context(), s.root, "")) {
		names = append(names, entry.Path)
	}
	return names
}
