package bridge_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/storage/faultfs"
)

// change is an export of "b3 c4" to a destination that holds old.
type change struct {
	name, dest string
	opts       bridge.Options
	old, new   string
	oneStep    bool // on disk, for every reader
}

var changes = []change{
	{"new file", "f.parquet", bridge.Options{Verify: true}, "absent", "b3 c4", true},
	{"overwrite file", "f.parquet", overwrite, "a1 b2", "b3 c4", true},
	{"new dataset", "d", byKey(bridge.Create), "absent", "b3 c4", true},
	{"overwrite", "d", byKey(bridge.Overwrite), "a1 b2", "b3 c4", true},
	{"overwrite without exchange", "d", byKey(bridge.Overwrite), "a1 b2", "b3 c4", false},
	{"append", "d", byKey(bridge.Append), "a1 b2", "a1 b2 b3 c4", false},
	{"replace partitions", "d", byKey(bridge.ReplacePartitions), "a1 b2", "a1 b3 c4", false},
	{"upsert", "d", upsertBy("v", byKey(bridge.Create)), "a1 a3 c2", "a1 b3 c2 c4", false},
}

func (c change) prepare(s site) {
	if c.old != "absent" {
		s.export(pairs(c.old), c.dest, c.opts)
	}
}

// checkOutcome compares the rows that a job left with what it reported.
func (c change) checkOutcome(s site, got string, err error, died bool, when string) {
	s.Helper()
	switch {
	case err == nil:
		require.Equal(s, c.new, got, when)
	case died, errors.Is(err, bridge.ErrUncertain):
		require.Contains(s, []string{c.old, c.new}, got, when)
	case errors.Is(err, bridge.ErrPublished):
		require.Equal(s, c.new, got, when)
	default:
		require.Equal(s, c.old, got, "%s: %v", when, err)
	}
}

// check looks at what a job left, and then has the next job clear it.
func (c change) check(s site, err error, died bool, when string) {
	s.Helper()
	got := s.read(c.dest)
	c.checkOutcome(s, got, err, died, when)
	blind := s.readBlindly(c.dest) // each file is whole, whatever happened
	mayBeMixed := died || errors.Is(err, bridge.ErrUncertain) || strings.Contains(fmt.Sprint(err), "other programs")
	if c.oneStep || err == nil || !mayBeMixed {
		require.Equal(s, got, blind, when)
	}
	next, want := c.opts, "z9"
	if next.Mode = bridge.Overwrite; c.dest == "d" {
		next.Mode, want = bridge.Append, strings.TrimPrefix(got+" z9", "absent ")
	}
	s.export(pairs("z9"), c.dest, next)
	require.Equal(s, want, s.readBlindly(c.dest), when)
}

// diskScenario is a fault, and whether the power is cut after it.
type diskScenario struct {
	fault           faultfs.Fault
	cut, namesStand bool
}

func TestFaultAtEveryFileSystemCall(t *testing.T) {
	// ShortWrite fails every other kind of call as Error does.
	scenarios := []diskScenario{
		{faultfs.ShortWrite, false, false}, {faultfs.Crash, false, false},
		{faultfs.Crash, true, false}, {faultfs.Crash, true, true},
	}
	if testing.Short() {
		scenarios = scenarios[:1]
	}
	for _, c := range changes {
		for _, sc := range scenarios {
			t.Run(fmt.Sprint(c.name, sc), func(t *testing.T) {
				t.Parallel()
				for n, hit := 0, true; hit; n++ {
					// Only the job under test needs to sync, and it does so in the model.
					s := onDisk(t)
					s.config.FS = faultfs.New(s.base)
					c.prepare(s)
					fsys := faultfs.New(s.base)
					fsys.NoExchange, s.config.FS = !c.oneStep, fsys
					fsys.FailAt(n, sc.fault)
					err := s.try(pairs("b3 c4"), c.dest, c.opts)
					if hit = fsys.Hit() != ""; !hit {
						require.NoError(t, err)
						require.Greater(t, n, 8)
					}
					if sc.cut {
						fsys.PowerCut(sc.namesStand)
					}
					s.config.FS = faultfs.New(s.base)
					one := c
					one.oneStep = c.oneStep && !strings.HasPrefix(fsys.Hit(), "exchange") // the probe fails, so it goes in place
					one.check(s, err, sc.fault == faultfs.Crash, fsys.Hit())
					require.NotRegexp(t, `ursus|\.tmp`, s.names(), fsys.Hit())
				}
			})
		}
	}
}

func TestFaultInTheScratchFile(t *testing.T) {
	for n, seen := 0, map[string]bool{}; !seen["read"]; n++ {
		s := onDisk(t)
		fsys := faultfs.New(s.base)
		s.config.FS = fsys
		fsys.FailAt(n, faultfs.ShortWrite)
		err := s.try(noise(100, 20), "d", bridge.WithSplitBuffer(byKey(bridge.Create), 1))
		op, path, _ := strings.Cut(fsys.Hit(), " ")
		require.NotEmpty(t, op, "the scratch file was never read")
		if strings.HasSuffix(path, ".spill") && op != "remove" {
			seen[op] = true
			require.ErrorContains(t, err, "no space left")
			require.Empty(t, s.names())
		}
	}
}
