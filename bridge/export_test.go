package bridge_test

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/faultfs"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/parquetio"
	"github.com/ursusbridge/ursusbridge/seams"
	"github.com/ursusbridge/ursusbridge/ursustest"
)

var overwrite = bridge.Options{Mode: bridge.Overwrite}

func TestFileIsReplacedOnlyWhenAsked(t *testing.T) {
	everywhere(t, func(s site) {
		result := s.export(pairs("a1 b2"), "f.parquet", bridge.Options{})
		entries, _ := s.config.Access().List(s.Context(), s.base+"f.parquet")
		require.Equal(s, bridge.Result{Rows: 2, Bytes: entries[0].Size, Files: 1}, result)
		require.ErrorIs(s, s.try(pairs("c3"), "f.parquet", bridge.Options{}), fs.ErrExist)
		require.ErrorContains(s, s.try(pairs("c3"), "f.parquet", byKey(bridge.Overwrite)), "is a file")
		require.Equal(s, "a1 b2", s.read("f.parquet"))
		s.export(pairs("c3"), "f.parquet", bridge.Options{Mode: bridge.Overwrite, Verify: true})
		require.Equal(s, "c3", s.read("f.parquet"))

		// The source may be the destination.
		stored, err := s.config.Access().Open(s.Context(), s.base+"f.parquet")
		require.NoError(s, err)
		defer stored.Close()
		f, err := parquetio.Open(stored, stored.Size(), parquetio.OpenOptions{})
		require.NoError(s, err)
		self, err := f.Read(s.Context(), parquetio.ReadOptions{})
		require.NoError(s, err)
		defer self.Release()
		s.export(self, "f.parquet", overwrite)
		require.Equal(s, "c3", s.read("f.parquet"))
		s.requireTidy()
	})
}

func TestFailedSourceLeavesTheOldData(t *testing.T) {
	everywhere(t, func(s site) {
		for dest, opts := range map[string]bridge.Options{
			"f.parquet": overwrite, "d": byKey(bridge.Overwrite), "e/": {Mode: bridge.Append},
		} {
			for _, want := range []string{"absent", "a1"} {
				ctx, cancel := context.WithCancel(s.Context())
				for _, c := range []struct {
					end     func() error
					message string
				}{
					{func() error { return errors.New("connection lost") }, "connection lost"},
					{func() error { panic("boom") }, "boom"},
					{func() error { cancel(); return nil }, "canceled"},
				} {
					_, err := bridge.Export(ctx, &hooked{RecordReader: pairs("b2 c3"), end: c.end}, s.base+dest, s.options(opts))
					require.ErrorContains(s, err, c.message)
					require.Equal(s, want, s.read(dest))
					s.requireTidy()
				}
				s.export(pairs("a1"), dest, opts)
			}
		}
	})
}

func TestTwoJobsOnOneDestinationDoNotMix(t *testing.T) {
	everywhere(t, func(s site) {
		for _, mode := range []bridge.Mode{bridge.Create, bridge.Overwrite, bridge.Append} {
			s.export(&hooked{RecordReader: pairs("a1"), end: func() error {
				require.Equal(s, errs.Conflict, errs.KindOf(s.try(pairs("b2"), "d", byKey(mode))))
				return nil
			}}, "d", byKey(mode))
		}
		require.Equal(s, "a1 a1", s.read("d"))

		var second error
		first := s.try(&hooked{RecordReader: pairs("a1"), end: func() error {
			second = s.try(pairs("b2"), "f.parquet", bridge.Options{})
			return nil
		}}, "f.parquet", bridge.Options{})
		require.NotEqual(s, first == nil, second == nil, "exactly one wins")
		require.Equal(s, map[bool]string{true: "a1", false: "b2"}[first == nil], s.read("f.parquet"))
		s.requireTidy()
	})
}

func TestLocalDestinations(t *testing.T) {
	s := onDisk(t)
	for dest, opts := range map[string]bridge.Options{"f.parquet": overwrite, "d": byKey(bridge.Overwrite)} {
		s.export(pairs("a1"), dest, opts)
		require.NoError(t, os.Chmod(s.base+dest, 0o700))
		require.NoError(t, os.Symlink(dest, s.base+"link-"+dest))
		s.export(pairs("b2"), "link-"+dest, opts)
		require.Equal(t, "b2", s.read(dest), "a link is written through")
		info, _ := os.Stat(s.base + dest)
		require.EqualValues(t, 0o700, info.Mode().Perm(), "what is private stays so")
	}
	s.export(pairs("a1"), strings.Repeat("n", 255), bridge.Options{})
	s.export(pairs("a1"), "deep/er/d", byKey(bridge.Create))
	require.ErrorIs(t, s.try(pairs("a1"), "none/f.parquet", overwrite), fs.ErrNotExist)
	require.ErrorContains(t, s.try(pairs("a1"), "d", overwrite), "is a directory")

	t.Chdir(s.base + "d")
	_, err := bridge.Export(t.Context(), pairs("c3"), ".", byKey(bridge.Overwrite))
	require.NoError(t, err)
	require.DirExists(t, "k=c")
}

func TestRootConfinesExports(t *testing.T) {
	s := onDisk(t)
	require.NoError(t, errors.Join(os.MkdirAll(s.base+"root/d", 0o777), os.Mkdir(s.base+"out", 0o777),
		os.Symlink("../out", s.base+"root/link"), os.Symlink("../out/new", s.base+"root/dangling"),
		os.Symlink("../../out", s.base+"root/d/k=a")))
	s.config.Root = s.base + "root"
	for _, dest := range []string{"out/x", "root/../out/x", "root/link/x", "root/dangling"} {
		require.ErrorIs(t, s.try(pairs("a1"), dest, overwrite), fs.ErrPermission, dest)
		require.ErrorIs(t, s.try(pairs("a1"), dest, byKey(bridge.Overwrite)), fs.ErrPermission, dest)
	}
	require.ErrorIs(t, s.try(pairs("a1"), "root/d", byKey(bridge.Append)), fs.ErrPermission)
	require.Equal(t, []string{"out", "root/d/k=a", "root/dangling", "root/link"}, s.names())

	// The root itself can be the destination, though nothing may be staged beside it.
	s.config.Root = s.base + "out"
	s.export(&hooked{RecordReader: pairs("a1"), end: func() error {
		beside, _ := os.ReadDir(s.base)
		require.Len(t, beside, 2)
		return nil
	}}, "out", byKey(bridge.Overwrite))
	require.Equal(t, "a1", s.read("out"))
}

// Whatever the destination, a bad value gives the error that a fetch gives, and good ones come back.
func TestRandomRecords(t *testing.T) {
	s, refused := onDisk(t), 0
	s.config.FS = faultfs.New(s.base) // for not syncing
	for seed := range uint64(90) {
		g := arrowtest.New(seed)
		g.Exotic, g.BadRate = seed%2 == 0, float64(seed%3/2)*0.01
		data := g.Schema()
		keyField := arrow.Field{Name: "the key", Type: arrow.FixedWidthTypes.Boolean, Nullable: true}
		schema := arrow.NewSchema(append(data.Fields(), keyField), nil)
		var recs []arrow.RecordBatch
		var want error
		var rows int64
		byValue := map[string][]string{}
		for range 3 {
			rec := g.Record(schema, g.IntN(80))
			if want == nil {
				want = seams.Check(rec, rows)
			}
			recs, rows = append(recs, rec), rows+rec.NumRows()
			n := data.NumFields()
			for i, row := range arrowtest.Rows(array.NewRecordBatch(data, rec.Columns()[:n], rec.NumRows())) {
				key := strings.Replace(rec.Column(n).ValueStr(i), array.NullValueStr, "__HIVE_DEFAULT_PARTITION__", 1)
				byValue[key] = append(byValue[key], row)
			}
		}
		for dest, opts := range map[string]bridge.Options{
			"f.parquet": {}, "rolled": {FileBytes: 4000}, "split": {PartitionBy: []string{"THE KEY"}},
		} {
			opts.Mode, opts.Verify = bridge.Overwrite, true
			err := s.try(stream(schema, recs...), dest, opts)
			if want != nil {
				require.EqualError(t, err, want.Error(), "seed %d", seed)
				refused++
				continue
			}
			require.NoError(t, err, "seed %d, %s", seed, dest)
			expected := map[string][]string{dest: arrowtest.Rows(recs...)}
			if dest == "split" {
				clear(expected)
				for key, rows := range byValue {
					expected["split/the key="+key] = rows
				}
			}
			for path, rows := range expected {
				entries, err := s.config.Access().List(t.Context(), s.base+path)
				require.NoError(t, err)
				var got []string
				for _, e := range entries {
					recs, err := s.records(e.Path)
					require.NoError(t, err)
					got = append(got, arrowtest.Rows(recs...)...)
				}
				arrowtest.SameRows(t, schema.String(), got, rows)
			}
		}
	}
	require.NotZero(t, refused)
}

// swapping stores another valid file than the one it is given, as a bug in the writer would.
type swapping struct {
	localfs.FS
	stored []byte
}

func (s swapping) Open(name string) (storage.File, error) {
	if err := os.WriteFile(name, s.stored, 0o666); err != nil {
		return nil, err
	}
	return s.FS.Open(name)
}

func TestVerifyRefusesWhatDiffers(t *testing.T) {
	for words, message := range map[string]string{
		"a1 b3": `column "v"`, "b2 a1": `column "k"`, "a1": "has 1 rows, but 2", "a1 b2": "verification failed",
	} {
		other, s := onDisk(t), onDisk(t)
		other.export(pairs(words), "f", bridge.Options{})
		stored, _ := os.ReadFile(other.base + "f")
		if words == "a1 b2" {
			stored[bytes.IndexByte(stored, 'a')] = 'z' // a flipped byte in a page
		}
		s.config.FS = swapping{localfs.OS, stored}
		for _, dest := range []string{"f.parquet", "d/"} {
			require.ErrorContains(t, s.try(pairs("a1 b2"), dest, bridge.Options{Verify: true}), message)
			require.Empty(t, s.names())
		}
	}
}

func TestFrames(t *testing.T) {
	s := onDisk(t)
	large := arrow.NewSchema([]arrow.Field{
		{Name: "k", Type: arrow.BinaryTypes.LargeString, Nullable: true}, pairSchema.Field(1),
	}, nil)
	small := fromJSON(pairSchema, `[{"k": "a", "v": 1}]`)
	lazy := ursustest.NewFrame(pairSchema, small, fromJSON(large, `[{"k": "b", "v": 2}]`)).Lazy()
	for dest, opts := range map[string]bridge.Options{"f.parquet": {Verify: true}, "d": byKey(bridge.Create)} {
		src, err := bridge.FromLazyFrame(t.Context(), lazy)
		require.NoError(t, err)
		s.export(src, dest, opts)
		src.Release()
		require.Equal(t, "a1 b2", s.read(dest))
	}

	src, err := bridge.FromFrame(ursustest.NewFrame(pairSchema, small))
	require.NoError(t, err)
	require.True(t, src.Next())
	require.Same(t, small.Column(1).Data().Buffers()[1], src.RecordBatch().Column(1).Data().Buffers()[1])
	require.False(t, src.Next())

	src, err = bridge.FromLazyFrame(t.Context(), lazy.Head(0))
	require.NoError(t, err)
	require.True(t, pairSchema.Equal(src.Schema()), "an empty result keeps its columns")
	src.Release()

	var reachedEnd bool
	fail := func() error {
		reachedEnd = true
		return errors.New("query failed")
	}
	failing := ursustest.ScanArrow(func() (array.RecordReader, error) {
		return &hooked{RecordReader: pairs("a1 b2 c3"), end: fail}, nil
	})
	src, _ = bridge.FromLazyFrame(t.Context(), failing)
	require.ErrorContains(t, s.try(src, "g.parquet", bridge.Options{}), "query failed")
	require.False(t, src.Next())
	require.Error(t, src.Err(), "the error outlasts a later Next")

	src, _ = bridge.FromLazyFrame(t.Context(), failing)
	reachedEnd = false
	require.True(t, src.Next())
	src.Release()
	require.False(t, reachedEnd, "releasing stops the query before its end")
}
