package bridge_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// putParquet stores a stream as a Parquet file under any name.
func (s site) putParquet(name string, src array.RecordReader) {
	scratch := onDisk(s.T)
	scratch.export(src, "f", bridge.Options{})
	data, err := os.ReadFile(scratch.base + "f")
	require.NoError(s, err)
	s.put(name, string(data))
}

func oneValue(t arrow.DataType, json string) array.RecordReader {
	schema := arrow.NewSchema([]arrow.Field{{Name: "v", Type: t}}, nil)
	return stream(schema, fromJSON(schema, `[{"v": `+json+`}]`))
}

func TestEveryModeKnowsFilesByTheirContent(t *testing.T) {
	everywhere(t, func(s site) {
		s.putParquet("text/k=a/000000_0", oneValue(arrow.BinaryTypes.String, `"x"`))
		s.put("csv/k=a/rows.csv", "v\n1\n")
		for _, mode := range []bridge.Mode{bridge.Append, bridge.ReplacePartitions} {
			require.ErrorContains(s, s.try(pairs("b2"), "text", byKey(mode)), "k=a/000000_0 does not match")
			require.ErrorContains(s, s.try(pairs("b2"), "csv", byKey(mode)), "rows.csv is CSV")
		}

		for _, name := range []string{"k=a/000000_0", "k=a/part-00000.c000", "k=b/b.hive"} {
			s.putParquet("d/"+name, oneValue(arrow.PrimitiveTypes.Int64, "1"))
		}
		s.put("d/k=a/000001_0", "")
		s.export(pairs("c2"), "d", byKey(bridge.Append))
		s.export(pairs("a3"), "d", byKey(bridge.ReplacePartitions))
		require.Equal(s, "a3 b1 c2", s.read("d"))
		s.export(pairs("d4"), "d", byKey(bridge.Overwrite))
		require.Equal(s, "d4", s.read("d"))

		s.putParquet("d/k=d/kept.parquet.bak", oneValue(arrow.PrimitiveTypes.Int64, "1"))
		require.ErrorContains(s, s.try(pairs("d5"), "d", byKey(bridge.Overwrite)), "kept.parquet.bak")
	})
}

func TestDeadJobsJournalDeletesOnlyData(t *testing.T) {
	s := onDisk(t)
	s.export(pairs("a2"), "d", byKey(bridge.Create))
	s.putParquet("d/k=a/000000_0", oneValue(arrow.PrimitiveTypes.Int64, "1"))
	s.put("d/Makefile", "all:")
	s.put("d/"+storage.JournalName, string(storage.Journal{Hidden: []string{"k=a/000000_0", "Makefile"}}.Bytes()))
	s.export(pairs("b3"), "d", byKey(bridge.Append))
	require.Equal(t, "a2", s.read("d/k=a"))
	require.FileExists(t, s.base+"d/Makefile")
}

func TestLinkedPartitionsAreCheckedButNotReplaced(t *testing.T) {
	s := onDisk(t)
	s.export(pairs("b2"), "d", byKey(bridge.Create))
	s.putParquet("disk2/old", oneValue(arrow.PrimitiveTypes.Int64, "1"))
	require.NoError(t, os.Symlink("../disk2", s.base+"d/k=Z%C3%BCrich"))
	zurich := stream(pairSchema, fromJSON(pairSchema, `[{"k": "Zürich", "v": 5}]`))
	require.ErrorContains(t, s.try(zurich, "d", byKey(bridge.ReplacePartitions)), "is not replaced")
	s.export(pairs("c3"), "d", byKey(bridge.Append))
	require.Equal(t, "Zürich1 b2 c3", s.read("d"))
	s.putParquet("disk2/old", oneValue(arrow.BinaryTypes.String, `"x"`))
	require.ErrorContains(t, s.try(pairs("c4"), "d", byKey(bridge.Append)), "does not match")
}

func TestNoModeWritesIntoOrOverATable(t *testing.T) {
	everywhere(t, func(s site) {
		s.export(pairs("a1"), "lake/t", byKey(bridge.Create))
		job, err := bridge.Begin(s.Context(), s.base+"lake/t", s.options(byKey(bridge.Append)))
		require.NoError(s, err)
		receipt, _, err := bridge.Stage(s.Context(), pairs("b2"), s.base+"lake/t", job.Ticket(),
			s.options(byKey(bridge.Append)))
		require.NoError(s, err)
		s.put("lake/t/_delta_log/00000000000000000000.json", "{}") // it is converted while the job runs
		_, err = job.Publish(s.Context(), []string{receipt})
		require.ErrorContains(s, err, "lake/t is a Delta table")

		before := s.names()
		for _, dest := range []string{"lake", "lake/t", "lake/t/k=a", "lake/t/new/d"} {
			for mode := range bridge.ReplacePartitions + 1 {
				opts := byKey(mode)
				opts.Format = bridge.FormatParquet
				require.ErrorContains(s, s.try(pairs("a2"), dest, opts), "lake/t is a Delta table", dest)
			}
		}
		for _, mode := range []bridge.Mode{bridge.Create, bridge.Overwrite} {
			err := s.try(pairs("a2"), "lake/t/k=a/x.parquet", bridge.Options{Mode: mode})
			require.ErrorContains(s, err, "lake/t is a Delta table")
		}
		require.Equal(s, before, s.names())
	})
}

func TestAPartitionKeepsOneDirectory(t *testing.T) {
	everywhere(t, func(s site) {
		row := func(v int) array.RecordReader {
			return stream(pairSchema, fromJSON(pairSchema, fmt.Sprintf(`[{"k": "Zürich Nord", "v": %d}]`, v)))
		}
		s.putParquet("d/k=Z%C3%BCrich%20Nord/old.parquet", oneValue(arrow.PrimitiveTypes.Int64, "1"))
		s.export(row(2), "d", byKey(bridge.Append))
		require.Equal(s, "Zürich Nord1 Zürich Nord2", s.read("d/k=Z%C3%BCrich%20Nord"))
		s.export(row(3), "d", byKey(bridge.ReplacePartitions))
		require.Equal(s, "Zürich Nord3", s.read("d"))
		require.Equal(s, "Zürich Nord3", s.read("d/k=Zürich Nord"))
	})
}
