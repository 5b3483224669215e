package bridge_test

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/export/hive"
	"github.com/ursusbridge/ursusbridge/internal/export/publish"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
	"github.com/ursusbridge/ursusbridge/internal/storage/s3"
	"github.com/ursusbridge/ursusbridge/internal/storage/s3test"
	"github.com/ursusbridge/ursusbridge/internal/storage/stores"
	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

var pairSchema = arrow.NewSchema([]arrow.Field{
	{Name: "k", Type: arrow.BinaryTypes.String, Nullable: true},
	{Name: "v", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
}, nil)

func fromJSON(schema *arrow.Schema, rows string) arrow.RecordBatch {
	rec, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
	if err != nil {
		panic(err)
	}
	return rec
}

func stream(schema *arrow.Schema, recs ...arrow.RecordBatch) array.RecordReader {
	reader, err := array.NewRecordReader(schema, recs)
	if err != nil {
		panic(err)
	}
	return reader
}

// pairs makes a stream of one record for each word, such as a1 for the key "a" and the value 1.
func pairs(words string) array.RecordReader {
	var recs []arrow.RecordBatch
	for _, word := range strings.Fields(words) {
		recs = append(recs, fromJSON(pairSchema, fmt.Sprintf(`[{"k": %q, "v": %s}]`, word[:1], word[1:])))
	}
	return stream(pairSchema, recs...)
}

// hooked calls end when its stream runs out, and fails with what that returns.
type hooked struct {
	array.RecordReader
	end func() error
	err error
}

func (h *hooked) Err() error { return h.err }

func (h *hooked) Next() bool {
	ok := h.RecordReader.Next()
	if !ok {
		h.err = h.end()
	}
	return ok
}

func byKey(mode bridge.Mode) bridge.Options {
	return bridge.Options{Mode: mode, PartitionBy: []string{"k"}}
}

func upsertBy(key string, opts bridge.Options) bridge.Options {
	opts.UpsertBy = strings.Split(key, ",")
	return opts
}

// site is a directory on disk or on S3.
type site struct {
	*testing.T
	config stores.Config
	base   string // ends in a slash
}

func onDisk(t *testing.T) site {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	return site{t, stores.Config{}, dir + "/"}
}

func everywhere(t *testing.T, test func(site)) {
	t.Run("disk", func(t *testing.T) { test(onDisk(t)) })
	t.Run("s3", func(t *testing.T) { test(site{t, s3test.Fake(t, nil), "s3://lake/top/"}) })
}

func (s site) isS3() bool { return strings.HasPrefix(s.base, s3.Scheme) }

// options makes an export use the site's file system or server.
func (s site) options(opts bridge.Options) bridge.Options {
	return opts.OnBehalfOf(publish.Caller{Access: s.config.Access(), Overwrite: "overwriting", PartitionBy: "keys"})
}

func (s site) try(src array.RecordReader, dest string, opts bridge.Options) error {
	_, err := bridge.Export(s.Context(), src, s.base+dest, s.options(opts))
	return err
}

func (s site) export(src array.RecordReader, dest string, opts bridge.Options) bridge.Result {
	s.Helper()
	result, err := bridge.Export(s.Context(), src, s.base+dest, s.options(opts))
	require.NoError(s, err)
	return result
}

func (s site) records(path string) ([]arrow.RecordBatch, error) {
	stored, err := s.config.Access().Open(s.Context(), path)
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	f, err := parquetio.Open(stored, stored.Size(), parquetio.OpenOptions{Name: path})
	if err != nil {
		return nil, err
	}
	reader, err := f.Read(s.Context(), parquetio.ReadOptions{})
	if err != nil {
		return nil, err
	}
	return arrowtest.Drain(reader)
}

// read returns what our reader sees of a destination of pairs, sorted, or "absent".
func (s site) read(dest string) string {
	s.Helper()
	entries, err := s.config.Access().List(s.Context(), s.base+dest)
	if errs.KindOf(err) == errs.NotFound {
		return "absent"
	}
	require.NoError(s, err)
	var paths []string
	for _, e := range entries {
		paths = append(paths, e.Path)
	}
	return s.readFiles(paths)
}

// readBlindly is read for a program that takes every *.parquet below the destination.
func (s site) readBlindly(dest string) string {
	s.Helper()
	var paths []string
	for _, name := range s.names() {
		if strings.HasPrefix(name, dest) && strings.HasSuffix(name, ".parquet") {
			paths = append(paths, s.base+name)
		}
	}
	if paths == nil {
		return "absent"
	}
	return s.readFiles(paths)
}

func (s site) readFiles(paths []string) string {
	s.Helper()
	var words []string
	for _, path := range paths {
		recs, err := s.records(path)
		require.NoError(s, err)
		for _, rec := range recs {
			for i := range int(rec.NumRows()) {
				key := rec.Column(0).ValueStr(i)
				if rec.NumCols() == 1 {
					key = hive.Split(strings.TrimPrefix(path, s.base))[0].Text
				}
				words = append(words, key+rec.Column(int(rec.NumCols())-1).ValueStr(i))
			}
		}
	}
	slices.Sort(words)
	return strings.Join(words, " ")
}

// names lists every file, hidden or not, and on disk every empty directory.
func (s site) names() (names []string) {
	s.Helper()
	if s.isS3() {
		bucket, prefix := s3test.Locate(s, s.config, s.base)
		require.NoError(s, bucket.Walk(s.Context(), prefix, func(object s3.Object) bool {
			names = append(names, object.Key[len(prefix):])
			return true
		}))
		require.NoError(s, bucket.AbortUploads(s.Context(), prefix, func(key string) bool {
			names = append(names, "an upload to "+key)
			return false
		}))
		return names
	}
	require.NoError(s, filepath.WalkDir(s.base, func(path string, d fs.DirEntry, err error) error {
		if inside, _ := localfs.OS.ReadDir(path); err == nil && path != s.base && (!d.IsDir() || len(inside) == 0) {
			names = append(names, path[len(s.base):])
		}
		return err
	}))
	return names
}

// requireTidy allows nothing but published files.
func (s site) requireTidy() {
	s.Helper()
	for _, name := range s.names() {
		require.Regexp(s, `^[^._][^/]*(\.parquet|/_SUCCESS|(/[^/]+=[^/]*)*/part-[0-9a-f]+-(\d+|state)\.parquet)$`, name)
	}
}
