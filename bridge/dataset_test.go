package bridge_test

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/s3"
	"github.com/ursusbridge/ursusbridge/internal/storage/s3test"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

func testModes(s site) {
	for _, step := range []struct {
		mode       bridge.Mode
		rows, want string
		files      int
	}{
		{bridge.Create, "", "", 1},
		{bridge.Append, "a1 b2 a3", "a1 a3 b2", 2},
		{bridge.Append, "a4 c5", "a1 a3 a4 b2 c5", 4},
		{bridge.Append, "", "a1 a3 a4 b2 c5", 4},
		{bridge.ReplacePartitions, "a6 %7", "%7 a6 b2 c5", 4},
		{bridge.ReplacePartitions, "", "%7 a6 b2 c5", 4},
		{bridge.Overwrite, "e8", "e8", 1},
		{bridge.Overwrite, "", "", 1},
	} {
		opts := byKey(step.mode)
		opts.Verify = true
		s.export(pairs(step.rows), "d", opts)
		require.Equal(s, step.want, s.read("d"))
		require.Equal(s, step.want, s.readBlindly("d"))
		require.Equal(s, step.files, strings.Count(fmt.Sprint(s.names()), ".parquet"))
		require.ErrorIs(s, s.try(pairs("z9"), "d", byKey(bridge.Create)), fs.ErrExist)
		s.requireTidy()
	}
}

func TestModes(t *testing.T) { everywhere(t, testModes) }

func (s site) put(name, data string) {
	if !s.isS3() {
		require.NoError(s, os.MkdirAll(filepath.Dir(s.base+name), 0o777))
		require.NoError(s, os.WriteFile(s.base+name, []byte(data), 0o666))
		return
	}
	bucket, key := s3test.Locate(s, s.config, s.base+name)
	_, err := bucket.Put(s.Context(), key, []byte(data), s3.Always)
	require.NoError(s, err)
}

func TestOtherFilesAreNeverDeleted(t *testing.T) {
	everywhere(t, func(s site) {
		for i, name := range []string{
			"notes.txt", "k=a/notes.txt", ".env", "_private/x.parquet", "sales/x.parquet", "text.parquet",
		} {
			dest := fmt.Sprint("d", i)
			s.export(pairs("a1"), dest, byKey(bridge.Create))
			// It appears while the job runs.
			late := &hooked{RecordReader: pairs("a2"), end: func() error {
				s.put(dest+"/"+name, map[bool]string{true: "PAR1", false: "words"}[strings.HasSuffix(name, "x.parquet")])
				return nil
			}}
			require.ErrorContains(s, s.try(late, dest, byKey(bridge.Overwrite)), name)
			require.ErrorContains(s, s.try(pairs("a2"), dest, byKey(bridge.Overwrite)), name)
			require.Contains(s, s.names(), dest+"/"+name)
			require.Equal(s, "a1", s.readBlindly(dest+"/k=a"))
		}
		require.ErrorContains(s, s.try(pairs("a2"), "d1", byKey(bridge.ReplacePartitions)), "notes.txt")
		s.export(pairs("a2"), "d0", byKey(bridge.ReplacePartitions))
		require.Contains(s, s.names(), "d0/notes.txt")

		s.put("d0/"+storage.JournalName, string(storage.Journal{Hidden: []string{"notes.txt", "../d5/text.parquet"}}.Bytes()))
		s.export(pairs("a3"), "d0", byKey(bridge.Append))
		require.Subset(s, s.names(), []string{"d0/notes.txt", "d5/text.parquet"})

		for _, name := range []string{
			"_SUCCESS", "._SUCCESS.crc", "k=1/part-0.snappy.parquet", "k=1/.part-0.snappy.parquet.crc",
		} {
			s.put("spark/"+name, "PAR1")
		}
		s.export(pairs("a1"), "spark", byKey(bridge.Overwrite))
		require.Equal(s, "a1", s.readBlindly("spark"))
	})
}

func TestAppendChecksTheSchema(t *testing.T) {
	s := onDisk(t)
	s.export(pairs("a1"), "d", byKey(bridge.Create))
	s.export(pairs(""), "empty", byKey(bridge.Create))
	k, v := pairSchema.Field(0), pairSchema.Field(1)
	for message, fields := range map[string][]arrow.Field{
		`"v" is BIGINT there and VARCHAR here`: {k, {Name: "v", Type: k.Type}},
		`"v" is missing here`:                  {k},
		`"w" is missing there`:                 {k, v, {Name: "w", Type: v.Type}},
		`"k" is VARCHAR there and BIGINT here`: {{Name: "k", Type: v.Type}, v},
	} {
		require.ErrorContains(t, s.try(stream(arrow.NewSchema(fields, nil)), "d", byKey(bridge.Append)), message)
		require.ErrorContains(t, s.try(stream(arrow.NewSchema(fields, nil)), "empty", byKey(bridge.ReplacePartitions)),
			"does not match")
	}
	require.ErrorContains(t, s.try(pairs("a1"), "d", bridge.Options{Mode: bridge.Append}), `["k"] there and [] here`)
	views := arrow.NewSchema([]arrow.Field{{Name: "k", Type: arrow.BinaryTypes.StringView}, v}, nil)
	s.export(stream(views, fromJSON(views, `[{"k": "b", "v": 2}]`)), "d", byKey(bridge.Append))
	require.Equal(t, "a1 b2", s.read("d"))
}

func TestAppendChecksEveryFile(t *testing.T) {
	everywhere(t, func(s site) {
		s.export(pairs("a1 c3"), "d", byKey(bridge.Create))
		other := arrow.NewSchema([]arrow.Field{{Name: "v", Type: arrow.BinaryTypes.String}}, nil)
		s.export(stream(other, fromJSON(other, `[{"v": "2"}]`)), "d/k=b/", bridge.Options{})
		for _, mode := range []bridge.Mode{bridge.Append, bridge.ReplacePartitions} {
			err := s.try(pairs("d4"), "d", byKey(mode))
			require.ErrorContains(s, err, "whose file k=b/")
			require.ErrorContains(s, err, `"v" VARCHAR there and "v" BIGINT here`)
		}
		require.Equal(s, "a1 b2 c3", s.readBlindly("d"))
	})
}

func TestStagedFilesHoldTheKeysIfTheDatasetsDo(t *testing.T) {
	everywhere(t, func(s site) {
		s.export(pairs("a1"), "d/k=a/", bridge.Options{})
		job, err := bridge.Begin(s.Context(), s.base+"d", s.options(byKey(bridge.Append)))
		require.NoError(s, err)
		receipt, _, err := bridge.Stage(s.Context(), pairs("b2"), s.base+"d", job.Ticket(), s.options(byKey(bridge.Append)))
		require.NoError(s, err)
		_, err = job.Publish(s.Context(), []string{receipt})
		require.NoError(s, err)
		added, err := s.config.Access().List(s.Context(), s.base+"d/k=b")
		require.NoError(s, err)
		recs, err := s.records(added[0].Path)
		require.NoError(s, err)
		require.Equal(s, pairSchema.Fields(), recs[0].Schema().Fields())
	})
}

func TestFailedExportLeavesNoDirectoryOfItsOwn(t *testing.T) {
	s := onDisk(t)
	require.NoError(t, os.Mkdir(s.base+"old", 0o777))
	require.Error(t, s.try(&hooked{RecordReader: pairs("a1"), end: func() error { return os.ErrClosed }},
		"old/x/y/d", byKey(bridge.Create)))
	require.Error(t, s.try(pairs("a1"), "old/x/y/d", bridge.Options{PartitionBy: []string{"absent"}}))
	require.Equal(t, []string{"old"}, s.names())
	neighbour := func() error { s.export(pairs("b2"), "old/x/other", byKey(bridge.Create)); return os.ErrClosed }
	require.Error(t, s.try(&hooked{RecordReader: pairs("a1"), end: neighbour}, "old/x/y/d", byKey(bridge.Create)))
	require.Equal(t, "b2", s.read("old/x/other"))
	require.Len(t, s.names(), 1)
}

func TestBadPartitionColumns(t *testing.T) {
	s := onDisk(t)
	schema := arrow.NewSchema(append(pairSchema.Fields(), arrow.Field{Name: "l", Type: arrow.ListOf(arrow.Null)}), nil)
	for keys, message := range map[string]string{
		"x": "no such column", "k,K": "named twice", "l": "cannot hold a NULL[]", "k,v,l": "none is left",
	} {
		err := s.try(stream(schema), "d", bridge.Options{PartitionBy: strings.Split(keys, ",")})
		require.ErrorContains(t, err, message)
		require.Equal(t, errs.Invalid, errs.KindOf(err))
	}
	require.Empty(t, s.names())
}

// noise returns one record of random values under keys below n.
func noise(rows, n int) array.RecordReader {
	b, random := array.NewRecordBuilder(memory.DefaultAllocator, pairSchema), rand.New(rand.NewPCG(3, 4))
	for range rows {
		b.Field(0).(*array.StringBuilder).Append(fmt.Sprint(random.IntN(n)))
		b.Field(1).(*array.Int64Builder).Append(random.Int64())
	}
	return stream(pairSchema, b.NewRecordBatch())
}

func TestFilesRollOverNearTheTargetSize(t *testing.T) {
	const target = 100_000
	for _, keys := range [][]string{nil, {"k"}} {
		s := onDisk(t)
		result := s.export(noise(200_000, 2), "d", bridge.Options{FileBytes: target, PartitionBy: keys})
		entries, _ := s.config.Access().List(t.Context(), s.base+"d")
		var bytes int64
		for i, e := range entries {
			if bytes += e.Size; i+1 < len(entries) && filepath.Dir(e.Path) == filepath.Dir(entries[i+1].Path) {
				require.InDelta(t, target, e.Size, target/4, e.Path)
			}
		}
		require.Equal(t, bridge.Result{Rows: 200_000, Bytes: bytes, Files: len(entries)}, result)
	}
}

func TestStagedJob(t *testing.T) {
	everywhere(t, func(s site) {
		opts, dest := byKey(bridge.Overwrite), s.base+"d"
		begin := func() (*bridge.Job, func(array.RecordReader) string) {
			job, err := bridge.Begin(s.Context(), dest, s.options(opts))
			require.NoError(s, err)
			return job, func(src array.RecordReader) string {
				receipt, _, err := bridge.Stage(s.Context(), src, dest, job.Ticket(), s.options(opts))
				require.NoError(s, err)
				return receipt
			}
		}
		job, stage := begin()
		stale := stage(pairs("a1 b2")) // an attempt that is retried
		receipts := []string{stage(pairs("a1 b2")), stage(pairs("")), stage(pairs("a3"))}
		require.Equal(s, "absent", s.readBlindly(""))
		result, err := job.Publish(s.Context(), receipts)
		require.NoError(s, err)
		require.Equal(s, 3, result.Files)
		_, _, err = bridge.Stage(s.Context(), pairs("a1"), dest, job.Ticket(), s.options(opts))
		require.ErrorContains(s, err, "has ended")

		other := arrow.NewSchema([]arrow.Field{pairSchema.Field(0), {Name: "w", Type: arrow.Null, Nullable: true}}, nil)
		for message, receipts := range map[string]func() []string{
			"not from this export": func() []string { return []string{stale} },
			"named twice":          func() []string { r := stage(pairs("c4")); return []string{r, r} },
			"does not match":       func() []string { return []string{stage(pairs("c4")), stage(stream(other))} },
			"is not valid":         func() []string { return []string{strings.Replace(stage(pairs("c4")), "k=c", "../k=c", 1)} },
			"already ended":        func() []string { defer job.Abort(); return []string{stage(pairs("c4"))} },
		} {
			job, stage = begin()
			_, err := job.Publish(s.Context(), receipts())
			require.ErrorContains(s, err, message)
			require.Equal(s, "a1 a3 b2", s.readBlindly("d"))
			s.requireTidy()
		}
	})
}

func TestListingDuringExportsSeesOneVersion(t *testing.T) {
	everywhere(t, func(s site) {
		const rows = "a1 b1 c1 d1 e1 f1"
		s.export(pairs(rows), "d", byKey(bridge.Create))
		done := make(chan error)
		go func() {
			var err error
			for i := 0; i < 30 && err == nil; i++ {
				err = s.try(pairs(rows), "d", byKey([]bridge.Mode{bridge.Overwrite, bridge.ReplacePartitions}[i%2]))
			}
			done <- err
		}()
		defer func() { require.NoError(s, <-done) }()
		for range 200 {
			entries, err := s.config.Access().List(s.Context(), s.base+"d/*/*.parquet")
			require.NoError(s, err)
			require.Len(s, entries, 6)
			job := func(e storage.Entry) string { return strings.Split(filepath.Base(e.Path), "-")[1] }
			for _, e := range entries {
				require.Equal(s, job(entries[0]), job(e))
			}
		}
	})
}

func TestOthersReadOurDatasets(t *testing.T) {
	s := onDisk(t)
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "k", Type: arrow.BinaryTypes.String, Nullable: true}, pairSchema.Field(1),
		{Name: "day", Type: arrow.FixedWidthTypes.Date32}, {Name: "é name", Type: arrow.PrimitiveTypes.Int32},
	}, nil)
	const keys = `[null, "NULL", "", "007", "a/b", "..", "../..", "a=b", "50%", "%41", "a:b", "a b+c", "é", ` +
		`"Zürich 東京😀", "a ", " a", "$&(),;@~!}", "<a|b>", "{[*?]}#^'"]`
	var rows []string
	for i, key := range strings.Split(keys[1:len(keys)-1], ", ") {
		rows = append(rows, fmt.Sprintf(`{"k": %s, "v": %d, "day": "2024-02-29", "é name": 7}`, key, i))
	}
	s.export(stream(schema, fromJSON(schema, "["+strings.Join(rows, ",")+"]")), "d",
		bridge.Options{PartitionBy: []string{"k", "day", "é name"}})
	s.requireTidy()
	out := testenv.Python(t, "-c", `
import json, sys, duckdb, polars, pyarrow.dataset
d = sys.argv[1]
for name, table in [
    ("pyarrow", pyarrow.dataset.dataset(d, partitioning="hive").to_table()),
    ("duckdb", duckdb.sql("FROM read_parquet(?)", params=[d + "/**/*.parquet"]).to_arrow_table()),
    ("polars", polars.read_parquet(d).to_arrow()),
]:
    rows = sorted(table.to_pylist(), key=lambda row: row["v"])
    print(name, json.dumps([row["k"] for row in rows], ensure_ascii=False),
          rows[0]["day"], rows[0].get("é name", list(rows[0])))
`, s.base+"d")
	want := fmt.Sprintf("pyarrow %[1]s 2024-02-29 7\nduckdb %[1]s 2024-02-29 7\npolars %[1]s 2024-02-29 7\n", keys)
	require.Equal(t, want, string(out))
}
