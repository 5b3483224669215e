package bridge_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/publish"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/storage/faultfs"
	"github.com/ursusbridge/ursusbridge/internal/storage/s3test"
)

func deltaByKey(mode bridge.Mode) bridge.Options {
	opts := byKey(mode)
	opts.Format = bridge.FormatDelta
	return opts
}

func deltaUpsert() bridge.Options {
	opts := deltaByKey(bridge.Append)
	opts.UpsertBy = []string{"k"}
	return opts
}

// readDelta returns the pairs of the Delta table t, sorted, or "absent".
func (s site) readDelta() string {
	s.Helper()
	format, err := lake.Lookup(lake.Delta)
	require.NoError(s, err)
	snapshot, err := format.Open(s.Context(), s.config.Access(), s.base+"t", lake.At{})
	if errs.KindOf(err) == errs.NotFound {
		return "absent"
	}
	require.NoError(s, err)
	files, err := snapshot.Files(s.Context(), nil)
	require.NoError(s, err)
	var words []string
	for _, file := range files {
		err := lake.NewReader(snapshot).Live(s.Context(), file, snapshot.Fields, func(b *column.Batch) error {
			for row := range b.Len {
				words = append(words, fmt.Sprint(b.Cols[0].Value(row), b.Cols[1].Value(row)))
			}
			return nil
		})
		require.NoError(s, err)
	}
	slices.Sort(words)
	return strings.Join(words, " ")
}

// deltaChanges are exports of "b3 c4".
var deltaChanges = []change{
	{name: "create", opts: deltaByKey(bridge.Create), old: "absent", new: "b3 c4"},
	{name: "append", opts: deltaByKey(bridge.Append), old: "a1 b2", new: "a1 b2 b3 c4"},
	{name: "overwrite", opts: deltaByKey(bridge.Overwrite), old: "a1 b2", new: "b3 c4"},
	{name: "replace partitions", opts: deltaByKey(bridge.ReplacePartitions), old: "a1 b2", new: "a1 b3 c4"},
	{name: "upsert", opts: deltaUpsert(), old: "a1 b2", new: "a1 b3 c4"},
}

// prepareDelta makes the old table. An append to it is due a checkpoint, so that faults strike that too.
func (c change) prepareDelta(s site) {
	if c.old == "absent" {
		return
	}
	s.export(pairs(c.old), "t", deltaByKey(bridge.Create))
	if c.name == "append" {
		s.setDeltaProperty(`"delta.checkpointInterval":"1"`)
	}
}

// setDeltaProperty rewrites a table's first commit.
func (s site) setDeltaProperty(property string) {
	path := s.base + "t/_delta_log/00000000000000000000.json"
	store, err := s.config.Access().StoreOf(path)
	require.NoError(s, err)
	commit, err := store.ReadFile(s.Context(), path)
	require.NoError(s, err)
	changed := strings.Replace(string(commit), `"configuration":{}`, `"configuration":{`+property+`}`, 1)
	require.Contains(s, changed, property)
	require.NoError(s, store.Put(s.Context(), path, []byte(changed)))
}

// checkDelta looks at what a job left, and then has the next job build on it.
func (c change) checkDelta(s site, err error, died bool, when string) {
	s.Helper()
	got := s.readDelta()
	c.checkOutcome(s, got, err, died, when)
	s.export(pairs("z9"), "t", deltaByKey(bridge.Append))
	require.Equal(s, strings.TrimPrefix(got+" z9", "absent "), s.readDelta(), when)
}

func TestDeltaFaultAtEveryFileSystemCall(t *testing.T) {
	scenarios := []diskScenario{
		{faultfs.ShortWrite, false, false}, {faultfs.Crash, true, false}, {faultfs.Crash, true, true},
	}
	if testing.Short() {
		scenarios = scenarios[:1]
	}
	for _, c := range deltaChanges {
		for _, sc := range scenarios {
			t.Run(fmt.Sprint(c.name, sc), func(t *testing.T) {
				t.Parallel()
				for n, hit := 0, true; hit; n++ {
					s := onDisk(t)
					s.config.FS = faultfs.New(s.base)
					c.prepareDelta(s)
					before := s.names()
					fsys := faultfs.New(s.base)
					s.config.FS = fsys
					fsys.FailAt(n, sc.fault)
					err := s.try(pairs("b3 c4"), "t", c.opts)
					hit = fsys.Hit() != ""
					if !hit {
						require.NoError(t, err)
						require.Greater(t, n, 8)
					}
					if sc.cut {
						fsys.PowerCut(sc.namesStand)
					} else if err != nil && !errors.Is(err, bridge.ErrPublished) {
						require.Equal(t, onlyFiles(before), onlyFiles(s.names()), fsys.Hit())
					}
					s.config.FS = faultfs.New(s.base)
					c.checkDelta(s, err, sc.fault == faultfs.Crash, fsys.Hit())
				}
			})
		}
	}
}

// onlyFiles leaves out the names that have no ending.
func onlyFiles(names []string) string {
	isDir := func(name string) bool { return !strings.Contains(name, ".") }
	return strings.Join(slices.DeleteFunc(slices.Clone(names), isDir), "\n")
}

func TestDeltaFaultAtEveryS3Request(t *testing.T) {
	for _, c := range deltaChanges {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			c.dest = "t"
			f := &faultyStore{store: s3test.NewStore(t)}
			s := site{t, s3test.Fake(t, f.serve), "s3://lake/"}
			c.prepareDelta(s)
			old := f.objects(t)
			checked := map[string]bool{} // most faults end alike, and reading costs more than exporting
			f.exportWithEveryFault(t, s, c, old, func(_ s3Scenario, _ string, err error, when string) {
				if outcome := deltaOutcome(f.objects(t), err); !checked[outcome] {
					checked[outcome] = true
					c.checkDelta(s, err, false, when)
				}
			})
		})
	}
}

// deltaOutcome describes what an export left and reported, apart from the names that it made up.
func deltaOutcome(objects map[string][]byte, err error) string {
	var names []string
	for key := range objects {
		names = append(names, jobIDs.ReplaceAllString(key, "job"))
	}
	slices.Sort(names)
	return fmt.Sprint(names, err == nil, errors.Is(err, bridge.ErrPublished), errors.Is(err, bridge.ErrUncertain))
}

func TestDeltaCommitThatLosesARace(t *testing.T) {
	create, appending := deltaByKey(bridge.Create), deltaByKey(bridge.Append)
	overwriting, replacing := deltaByKey(bridge.Overwrite), deltaByKey(bridge.ReplacePartitions)
	for _, c := range []struct {
		name, old     string
		loser, winner bridge.Options // the loser writes b3
		winnerRows    string
		want          string
		conflict      bool
	}{
		{"two appends", "a1 b2", appending, appending, "b4", "a1 b2 b3 b4", false},
		{"an append after an overwrite", "a1 b2", appending, overwriting, "c4", "b3 c4", false},
		{"an overwrite after an append", "a1 b2", overwriting, appending, "c4", "a1 b2 c4", true},
		{"other partitions", "a1 b2", replacing, replacing, "a4", "a4 b3", false},
		{"the same partition", "a1 b2", replacing, replacing, "b4", "a1 b4", true},
		{"an append to the partition", "a1", replacing, appending, "b4", "a1 b4", true},
		{"other keys", "a1 b2", deltaUpsert(), deltaUpsert(), "a4", "a4 b3", false},
		{"the same key", "a1 b2", deltaUpsert(), deltaUpsert(), "b4", "a1 b4", true},
		{"the same new key", "a1", deltaUpsert(), deltaUpsert(), "b4", "a1 b4", true},
		{"two first appends", "", appending, appending, "a1", "a1 b3", false},
		{"two creations", "", create, create, "a1", "a1", true},
		{"another partitioning", "", appending, bridge.Options{Format: bridge.FormatDelta}, "a1", "a1", true},
	} {
		t.Run(c.name, func(t *testing.T) {
			everywhere(t, func(s site) {
				if c.old != "" {
					s.export(pairs(c.old), "t", create)
				}
				rows := &hooked{RecordReader: pairs("b3"), end: sync.OnceValue(func() error {
					return s.try(pairs(c.winnerRows), "t", c.winner)
				})}
				err := s.try(rows, "t", c.loser)
				if c.conflict {
					require.Equal(s, errs.Conflict, errs.KindOf(err), err)
				} else {
					require.NoError(s, err)
				}
				require.Equal(s, c.want, s.readDelta())
			})
		})
	}
}

func TestDeltaCommitToATableThatWasDropped(t *testing.T) {
	s := onDisk(t)
	s.export(pairs("a1"), "t", deltaByKey(bridge.Create))
	rows := &hooked{RecordReader: pairs("b2"), end: sync.OnceValue(func() error {
		return errors.Join(os.RemoveAll(s.base+"t/_delta_log"), s.try(pairs("c3"), "t", deltaByKey(bridge.Create)))
	})}
	require.ErrorContains(t, s.try(rows, "t", deltaByKey(bridge.Append)), "no longer has version 0")
	require.Equal(t, "c3", s.readDelta())
}

func TestDeltaAppendReadsNoMoreOfALongLog(t *testing.T) {
	var requests atomic.Int64
	config := s3test.Fake(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		requests.Add(1)
		next.ServeHTTP(w, r)
	})
	s := site{t, config, "s3://lake/"}
	var counts []int64
	for range 43 {
		requests.Store(0)
		s.export(pairs("a1"), "t", deltaByKey(bridge.Append))
		counts = append(counts, requests.Load())
	}
	require.Equal(t, counts[12], counts[42])
	require.Len(t, strings.Fields(s.readDelta()), len(counts))
}

func TestDeltaConstraintWithoutTheEngine(t *testing.T) {
	s := onDisk(t)
	s.export(pairs("a1"), "t", deltaByKey(bridge.Create))
	s.setDeltaProperty(`"delta.constraints.positive":"v > 0"`)
	err := s.try(pairs("b2"), "t", deltaByKey(bridge.Append))
	require.ErrorContains(t, err, "CHECK constraint positive (v > 0) cannot be enforced: that takes the SQL engine")
}

func TestDeltaStateOutlivesCheckpointsAndNoticesOtherWriters(t *testing.T) {
	s := onDisk(t)
	mirroring := func(text string) bridge.Options {
		return deltaUpsert().Mirroring(publish.Mirror{State: func() string { return text }})
	}
	read := func() lake.State {
		state, err := bridge.ReadState(s.Context(), publish.Caller{Access: s.config.Access()}, s.base+"t")
		require.NoError(s, err)
		return state
	}
	s.export(pairs("a1"), "t", deltaByKey(bridge.Create))
	s.setDeltaProperty(`"delta.checkpointInterval":"1"`)
	require.Zero(t, read())
	s.export(pairs("a2"), "t", mirroring("first"))
	s.export(pairs(""), "t", deltaByKey(bridge.Append))
	require.Equal(t, lake.State{Text: "first"}, read())
	s.export(pairs("b3"), "t", deltaByKey(bridge.Append))
	require.Equal(t, lake.State{Text: "first", Stale: true}, read())

	rows := &hooked{RecordReader: pairs("a4"), end: sync.OnceValue(func() error {
		return s.try(pairs("c5"), "t", mirroring("winner"))
	})}
	require.ErrorContains(t, s.try(rows, "t", mirroring("loser")), "another writer synced the table")
	require.Equal(t, lake.State{Text: "winner"}, read())

	rows = &hooked{RecordReader: pairs("a4"), end: sync.OnceValue(func() error {
		return s.try(pairs("d6"), "t", deltaByKey(bridge.Append))
	})}
	require.ErrorContains(t, s.try(rows, "t", mirroring("loser")), "another writer changed the table's rows")
	require.Equal(t, lake.State{Text: "winner", Stale: true}, read())
}
