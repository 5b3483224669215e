package bridge_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/export/publish"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/faultfs"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

// mirroring adds a state, and the values of v to delete, to the options of an upsert by v.
func mirroring(opts bridge.Options, state string, deleted ...int) bridge.Options {
	return opts.Mirroring(publish.Mirror{
		State: func() string { return state },
		Deleted: func(context.Context) (array.RecordReader, error) {
			schema := arrow.NewSchema([]arrow.Field{{Name: "V", Type: arrow.PrimitiveTypes.Int32}}, nil)
			var recs []arrow.RecordBatch
			for _, v := range deleted {
				recs = append(recs, fromJSON(schema, fmt.Sprintf(`[{"V": %d}]`, v)))
			}
			return stream(schema, recs...), nil
		},
	})
}

func (s site) state(dest string) lake.State {
	state, err := bridge.ReadState(s.Context(), publish.Caller{Access: s.config.Access()}, s.base+dest)
	require.NoError(s, err)
	return state
}

// upsertModel is the rows that a destination should have: the letter of each number.
type upsertModel map[int]string

func (m upsertModel) String() string {
	var words []string
	for v, k := range m {
		words = append(words, fmt.Sprint(k, v))
	}
	slices.Sort(words)
	return strings.Join(words, " ")
}

// step changes the model at random, and returns the rows and the deleted keys that do the same.
func (m upsertModel) step(random *rand.Rand) (rows upsertModel, deleted []int, want bridge.Result) {
	const keys = 40
	rows = upsertModel{}
	for range random.IntN(12) {
		rows[random.IntN(keys)] = string(rune('a' + random.IntN(4)))
	}
	for range random.IntN(8) {
		deleted = append(deleted, random.IntN(keys))
	}
	for v := range m {
		if _, isReplaced := rows[v]; isReplaced {
			want.Replaced++
		} else if slices.Contains(deleted, v) {
			want.Deleted++
			delete(m, v)
		}
	}
	maps.Copy(m, rows)
	want.Rows = int64(len(rows))
	return rows, deleted, want
}

// runModel checks a run of upserts. Every other one has no room for its keys in memory.
func runModel(s site, options func() bridge.Options, check func(rows, state string)) {
	random := rand.New(rand.NewPCG(1, 2))
	model := upsertModel{}
	for step := range 30 {
		rows, deleted, want := model.step(random)
		opts := bridge.WithKeyBuffer(upsertBy("v", options()), step%2*8)
		opts.Parquet.RowGroupRows = 2
		got := s.export(pairs(rows.String()), "d", mirroring(opts, fmt.Sprint(step), deleted...))
		want.Bytes, want.Files = got.Bytes, got.Files
		require.Equal(s, want, got)
		check(model.String(), fmt.Sprint(step))
	}
}

func TestUpsertsFollowTheModel(t *testing.T) {
	for _, keys := range [][]string{nil, {"k"}} {
		everywhere(t, func(s site) {
			if !s.isS3() {
				s.config.FS = faultfs.New(s.base) // which saves the syncs
			}
			runModel(s, func() bridge.Options { return bridge.Options{PartitionBy: keys} }, func(rows, state string) {
				require.Equal(s, rows, s.readBlindly("d"))
				require.Equal(s, lake.State{Text: state}, s.state("d"))
			})
			s.requireTidy()
		})
	}
}

func TestUpsertRefusesBadKeys(t *testing.T) {
	s := onDisk(t)
	s.export(pairs("a1"), "d", byKey(bridge.Create))
	before := s.names()
	for _, buffer := range []int{0, 1} {
		for message, c := range map[string][2]string{
			"more than one row has the key v = 2":          {"a2 b3 b2", "v"},
			"more than one row has the key k = 'b', v = 3": {"a3 b3 b3", "k,v"},
			`a null in the key column "v"`:                 {"a2 anull", "v"},
			`cannot upsert by "w"`:                         {"a2", "w"},
		} {
			opts := bridge.WithKeyBuffer(upsertBy(c[1], bridge.Options{}), buffer)
			require.ErrorContains(t, s.try(pairs(c[0]), "d", opts), message)
		}
	}
	require.ErrorContains(t, s.try(pairs("a2"), "d", upsertBy("v", overwrite)), "cannot also overwrite")
	require.Equal(t, before, s.names())
}

// openCounter is a store that notes the files that are opened.
type openCounter struct {
	storage.Store
	opened *sync.Map
}

func (c openCounter) Open(ctx context.Context, path string) (storage.File, error) {
	c.opened.Store(path, true)
	return c.Store.Open(ctx, path)
}

// countOpens exports, and returns how many of the destination's files that opened.
func (s site) countOpens(src array.RecordReader, dest string, opts bridge.Options) (count int) {
	var opened sync.Map
	access := storage.Access{Factory: func(path string) (storage.Store, error) {
		store, err := s.config.Access().Factory(path)
		return openCounter{store, &opened}, err
	}}
	_, err := bridge.Export(s.Context(), src, s.base+dest, opts.OnBehalfOf(publish.Caller{Access: access}))
	require.NoError(s, err)
	for range opened.Range {
		count++
	}
	return count
}

func TestOnlyTheFilesThatMatterAreTouched(t *testing.T) {
	s := onDisk(t)
	for _, word := range strings.Fields("a1 b2 c3 d4 e5") {
		require.LessOrEqual(t, s.countOpens(pairs(word), "d", byKey(bridge.Append)), 1)
	}
	before := s.names()
	require.Equal(t, 2, s.countOpens(pairs("c3"), "d", upsertBy("k,v", bridge.Options{})))
	require.Equal(t, "a1 b2 c3 d4 e5", s.read("d"))
	require.Subset(t, s.names(), slices.Delete(before, 2, 3))
}

func TestStateGoesStaleWhenAnotherJobWrites(t *testing.T) {
	s := onDisk(t)
	require.Zero(t, s.state("d"))
	s.export(pairs(""), "d", mirroring(upsertBy("v", byKey(bridge.Create)), "empty"))
	require.Equal(t, lake.State{Text: "empty"}, s.state("d"))
	basedOn := func(basis string) bridge.Options {
		return byKey(bridge.Overwrite).Mirroring(publish.Mirror{Basis: basis, State: func() string { return "full" }})
	}
	require.ErrorIs(t, s.try(pairs("a1"), "d", basedOn("other")), bridge.ErrConflict)
	s.export(pairs("a1"), "d", basedOn("empty"))
	s.export(pairs("b2"), "d", byKey(bridge.Append))
	require.Equal(t, lake.State{Text: "full", Stale: true}, s.state("d"))
	require.ErrorIs(t, s.try(pairs("a1"), "d", basedOn("full")), bridge.ErrConflict)

	s.export(pairs(""), "d", mirroring(upsertBy("v", bridge.Options{}), "gone", 1, 2))
	require.Equal(t, lake.State{Text: "gone"}, s.state("d"))
	require.Len(t, s.names(), 1)
	require.Empty(t, s.read("d"))
}

func TestOthersReadADatasetWithAState(t *testing.T) {
	s := onDisk(t)
	opts := upsertBy("v", byKey(bridge.Create))
	s.export(pairs("a1 b2 c3"), "d", mirroring(opts, "first"))
	s.export(pairs(""), "d", mirroring(opts, "second", 3))
	out := testenv.Python(t, "-c", `
import sys, duckdb, polars, pyarrow.dataset
d = sys.argv[1]
for table in [
    pyarrow.dataset.dataset(d, partitioning="hive").to_table(),
    duckdb.sql("FROM read_parquet(?)", params=[d + "/**/*.parquet"]).to_arrow_table(),
    polars.read_parquet(d).to_arrow(),
]:
    print(*sorted(row["k"] + str(row["v"]) for row in table.to_pylist()))
`, s.base+"d")
	require.Equal(t, strings.Repeat("a1 b2\n", 3), string(out))
}

func TestStateAndRowsChangeTogether(t *testing.T) {
	for n, hit := 0, true; hit; n++ {
		s := onDisk(t)
		s.config.FS = faultfs.New(s.base)
		opts := upsertBy("v", byKey(bridge.Create))
		s.export(pairs("a1 a2 b3"), "d", mirroring(opts, "old"))
		fsys := faultfs.New(s.base)
		s.config.FS = fsys
		fsys.FailAt(n, faultfs.Crash)
		_ = s.try(pairs("c1"), "d", mirroring(opts, "new", 3))
		hit = fsys.Hit() != ""
		fsys.PowerCut(n%2 == 0)
		s.config.FS = faultfs.New(s.base)
		got := fmt.Sprint(s.read("d"), s.state("d"))
		require.Contains(t, []string{"a1 a2 b3{old false}", "a2 c1{new false}"}, got, fsys.Hit())
	}
}

func TestStagedSharesUpsertAsOne(t *testing.T) {
	everywhere(t, func(s site) {
		s.export(pairs("a1 a2 b3"), "d", byKey(bridge.Create))
		opts := upsertBy("v", bridge.Options{})
		require.ErrorContains(s, s.staged("d", opts, "c1", "d1"), "more than one row")
		require.NoError(s, s.staged("d", opts, "c1", "", "b4 a3"))
		require.Equal(s, "a2 a3 b4 c1", s.readBlindly("d"))
		s.requireTidy()
	})
}

// staged exports each share twice, as after a retry, and publishes the second attempts.
func (s site) staged(dest string, opts bridge.Options, shares ...string) error {
	job, err := bridge.Begin(s.Context(), s.base+dest, s.options(opts))
	require.NoError(s, err)
	receipts := make([]string, len(shares))
	for i, share := range shares {
		for range 2 {
			receipts[i], _, err = bridge.Stage(s.Context(), pairs(share), s.base+dest, job.Ticket(), s.options(opts))
			require.NoError(s, err)
		}
	}
	_, err = job.Publish(s.Context(), receipts)
	return err
}
