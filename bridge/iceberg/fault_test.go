package iceberg_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/storage/faultfs"
	"github.com/ursusbridge/ursusbridge/internal/storage/s3test"
)

// change is an export of "b3 c4" to a table that holds old.
type change struct {
	name     string
	opts     bridge.Options
	old, new string
}

var changes = []change{
	{"create", byKey(bridge.Create), absent, "b3 c4"},
	{"append", byKey(bridge.Append), "a1 b2", "a1 b2 b3 c4"},
	{"overwrite", byKey(bridge.Overwrite), "a1 b2", "b3 c4"},
	{"replace partitions", byKey(bridge.ReplacePartitions), "a1 b2", "a1 b3 c4"},
	{"upsert", upsert(), "a1 a3 c2", "a1 b3 c2 c4"},
}

func (c change) prepare(s site) {
	if c.old != absent {
		s.export(c.old, byKey(bridge.Create))
	}
}

// check compares the table with what the job reported, and then has another job build on it.
func (c change) check(s site, err error, died bool, when string) {
	s.Helper()
	got := s.read()
	switch {
	case err == nil:
		require.Equal(s, c.new, got, when)
	case died || errors.Is(err, bridge.ErrUncertain):
		require.Contains(s, []string{c.old, c.new}, got, when)
	case errors.Is(err, bridge.ErrPublished):
		require.Equal(s, c.new, got, when)
	default:
		require.Equal(s, c.old, got, "%s: %v", when, err)
	}
	s.export("z9", byKey(bridge.Append))
	require.Equal(s, strings.TrimPrefix(got+" z9", absent+" "), s.read(), when)
}

func TestFaultAtEveryFileSystemCall(t *testing.T) {
	type scenario struct {
		fault    faultfs.Fault
		powerCut bool
	}
	for _, c := range changes {
		scenarios := []scenario{{faultfs.ShortWrite, false}, {faultfs.Crash, true}}
		// Only a new table is published in more than one step, which a dead process could leave half done.
		if c.old == absent {
			scenarios = append(scenarios, scenario{faultfs.Crash, false})
		}
		for _, sc := range scenarios {
			t.Run(fmt.Sprint(c.name, sc), func(t *testing.T) {
				t.Parallel()
				for n, hit := 0, true; hit; n++ {
					s := onDisk(t)
					c.prepare(s)
					before := s.files()
					fsys := faultfs.New(filepath.Dir(s.root))
					s.config.FS = fsys
					fsys.FailAt(n, sc.fault)
					err := s.try(pairs("b3 c4"), c.opts)
					hit = fsys.Hit() != ""
					if !hit {
						require.NoError(t, err)
						require.Greater(t, n, 20)
					}
					if sc.powerCut {
						fsys.PowerCut(false)
					}
					s.config.FS = faultfs.New(filepath.Dir(s.root))
					if sc.fault != faultfs.Crash && err != nil && !errors.Is(err, bridge.ErrPublished) {
						require.Equal(t, before, s.files(), "left behind after %s", fsys.Hit())
					}
					c.check(s, err, sc.fault == faultfs.Crash, fsys.Hit())
				}
			})
		}
	}
}

// faultyStore fails one write of a job, each time that it is tried.
type faultyStore struct {
	mu      sync.Mutex
	fault   string
	left    int // the writes to let through first; negative while no job is under test
	hit     string
	delayed []func()
}

func (f *faultyStore) serve(w http.ResponseWriter, r *http.Request, store http.Handler) {
	body, _ := io.ReadAll(r.Body)
	r = r.Clone(context.Background())
	r.Body = io.NopCloser(bytes.NewReader(body))
	f.mu.Lock()
	defer f.mu.Unlock()
	if r.Method == http.MethodPut && f.hit == "" {
		if f.left == 0 {
			f.hit = r.URL.Path
		}
		f.left--
	}
	strikes := r.Method == http.MethodPut && r.URL.Path == f.hit
	switch {
	case f.fault == "lost reply, then an outage" && f.hit != "" && !strikes:
		s3test.Fail(w, http.StatusServiceUnavailable, "SlowDown")
	case !strikes || f.fault == "":
		store.ServeHTTP(w, r)
	case f.fault == "refusal":
		s3test.Fail(w, http.StatusBadRequest, "InvalidRequest")
	case f.fault == "late write":
		f.delayed = append(f.delayed, func() { s3test.Record(store, r) })
		w.WriteHeader(http.StatusGatewayTimeout)
	default:
		s3test.Record(store, r)
		s3test.Cut(w)
	}
}

// recover ends the fault, carries out the writes that were held up, and returns the path that was hit.
func (f *faultyStore) recover() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fault = ""
	f.left = -1
	for _, write := range f.delayed {
		write()
	}
	f.delayed = nil
	return f.hit
}

func (f *faultyStore) arm(fault string, n int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fault = fault
	f.left = n
	f.hit = ""
}

func TestFaultAtEveryS3Write(t *testing.T) {
	for _, c := range changes {
		for _, fault := range []string{"refusal", "lost reply", "lost reply, then an outage", "late write"} {
			t.Run(c.name+", "+fault, func(t *testing.T) {
				t.Parallel()
				store := &faultyStore{left: -1}
				config := s3test.Fake(t, store.serve)
				for n, hit := 0, "none yet"; hit != ""; n++ {
					s := site{t, config, fmt.Sprint("s3://lake/t", n)}
					c.prepare(s)
					store.arm(fault, n)
					err := s.try(pairs("b3 c4"), c.opts)
					hit = store.recover()
					if hit == "" || fault == "lost reply" {
						require.NoError(t, err, hit)
					}
					require.True(t, hit != "" || n > 4)
					c.check(s, err, false, hit)
				}
			})
		}
	}
}
