package store

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/storage/faultfs"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

func ok(err error) {
	if err != nil {
		panic(err)
	}
}

var tables = []string{"a", "b"}

// step commits one more row, numbered by its position, to each of two tables. Every eighth merges files.
// It also replaces the view v, if there is one.
func step(s *Store) error {
	ctx := context.Background()
	t, err := s.Catalog().Begin()
	if err != nil {
		return err
	}
	defer t.Release()
	for _, name := range tables {
		fields := []column.Field{{Name: "n", Type: column.Of(column.Int64)}}
		if t.Get("main", name) == nil {
			t.Create(&catalog.Entry{Kind: plan.Table, Schema: "main", Name: name, Fields: fields})
		}
		table := t.Get("main", name)
		w := t.NewWriter(ctx, table, 1)
		ok(w.Write(&column.Batch{Cols: []*column.Vector{column.Scalar(fields[0].Type, table.Rows())}, Len: 1}))
		segments := testenv.Must(w.Finish())
		w.Close()
		if err := t.Append(ctx, table, segments, 1); err != nil {
			return err
		}
	}
	if t.Get("main", "v") != nil {
		createView(t, "v", "FROM a")
	}
	return t.Commit(ctx, 1)
}

func createView(txn *catalog.Txn, name, query string) {
	fields := []column.Field{{Name: "n", Type: column.Of(column.Int64)}}
	txn.Create(&catalog.Entry{Kind: plan.View, Schema: "main", Name: name, Fields: fields, SQL: query})
}

// addView adds the view that each later step replaces, and another that fills a log.
func addView(s *Store) {
	txn := testenv.Must(s.Catalog().Begin())
	defer txn.Release()
	createView(txn, "v", "FROM a")
	createView(txn, "wide", strings.Repeat(" ", shortLog))
	ok(txn.Commit(context.Background(), 1))
}

// shortLog is room for a few lines.
const shortLog = 2000

// steps reads every row, and returns how many whole steps there are.
func steps(t *testing.T, s *Store) int {
	t.Helper()
	txn := testenv.Must(s.Catalog().Begin())
	defer txn.Release()
	var counts [2]int
	for i, name := range tables {
		if txn.Get("main", name) == nil {
			continue
		}
		for _, segment := range txn.Get("main", name).Segments {
			for _, n := range column.Values[int64](testenv.Must(segment.Read(t.Context(), []int{0}))[0]) {
				if n != int64(counts[i]) {
					t.Fatalf("row %d of %s is %d", counts[i], name, n)
				}
				counts[i]++
			}
		}
	}
	if counts[0] != counts[1] {
		t.Fatalf("a partial commit: the tables have %v rows", counts)
	}
	return counts[0]
}

// reopened returns the steps that a directory holds, and checks that it takes another and keeps no stray file.
func reopened(t *testing.T, dir string) int {
	t.Helper()
	s := testenv.Must(Open(dir, Options{FS: faultfs.New(filepath.Dir(dir))})) // which only pretends to sync
	defer s.Close()
	n := steps(t, s)
	ok(step(s))
	files := testenv.Must(os.ReadDir(filepath.Join(dir, dataDir)))
	if len(files) != len(s.listed) || steps(t, s) != n+1 {
		t.Fatalf("%d files on disk, %d in the manifest", len(files), len(s.listed))
	}
	if logs := logsIn(dir); len(logs) != len(s.writer.logs) {
		t.Fatalf("the logs on disk are %q, and the manifest names %v", logs, s.writer.logs)
	}
	return n
}

// scenario is a commit that meets a fault.
type scenario struct {
	before  int                // the steps that an earlier opening has made
	logged  bool               // the catalog is kept in logs
	prepare func(s *Store) int // if set, the fault comes after this, which returns the steps that it makes
}

var scenarios = map[string]scenario{
	"creating":  {},
	"merging":   {before: 7},
	"a new log": {before: 1, logged: true},
	"appending to a log": {before: 1, logged: true, prepare: func(s *Store) int {
		ok(step(s))
		return 1
	}},
	"replacing a view": {before: 1, logged: true, prepare: func(s *Store) int {
		addView(s)
		return 0
	}},
	"starting to log": {before: 1, prepare: func(s *Store) int {
		s.writer.maxListed = 0
		return 0
	}},
	"ceasing to log": {before: 1, logged: true, prepare: func(s *Store) int {
		s.writer.maxListed = maxListedBytes
		return 0
	}},
	"replacing the logs": {before: 2, logged: true, prepare: func(s *Store) int {
		s.writer.mustRewrite = true
		return 0
	}},
}

func (sc scenario) open(dir string, opts Options) (*Store, error) {
	s, err := Open(dir, opts)
	if err == nil && sc.logged {
		s.writer.maxListed = 0
		s.writer.fullLog = shortLog
	}
	return s, err
}

func TestAFaultAtEveryCall(t *testing.T) {
	for name, sc := range scenarios {
		template := filepath.Join(t.TempDir(), "db")
		s := testenv.Must(sc.open(template, Options{}))
		for range sc.before {
			ok(step(s))
		}
		ok(s.Close())
		for fault, sequels := range map[faultfs.Fault][]string{
			faultfs.Error: {"go on", "power cut"}, faultfs.ShortWrite: {"reopen"},
			faultfs.Crash: {"reopen", "power cut", "power cut that keeps names"},
		} {
			for _, then := range sequels {
				t.Run(fmt.Sprint(name, "/", fault, "/", then), func(t *testing.T) {
					t.Parallel()
					calls := 0
					for failOnce(t, template, sc, calls, fault, then) {
						calls++
					}
					if calls < 20 {
						t.Fatalf("only %d calls were tried", calls)
					}
				})
			}
		}
	}
}

// failOnce opens, commits and closes with a fault at one call. It reports whether that call was reached.
func failOnce(t *testing.T, template string, sc scenario, call int, fault faultfs.Fault, then string) bool {
	root := testenv.Must(filepath.EvalSymlinks(t.TempDir()))
	dir := filepath.Join(root, "db")
	if sc.before > 0 {
		ok(os.CopyFS(dir, os.DirFS(template)))
	}
	fsys := faultfs.New(root)
	if sc.prepare == nil {
		fsys.FailAt(call, fault)
	}
	acknowledged, inDoubt := sc.before, false
	s, err := sc.open(dir, Options{FS: fsys})
	if err == nil {
		if sc.prepare != nil {
			acknowledged += sc.prepare(s)
			fsys.FailAt(call, fault)
		}
		if err = step(s); err == nil {
			acknowledged++
		}
		inDoubt = err != nil && strings.Contains(err.Error(), "may be there")
		if then == "go on" && fsys.Hit() != "" && fault != faultfs.Crash {
			ok(step(s))
			if acknowledged++; steps(t, s) != acknowledged {
				t.Fatalf("after %s, the open database has %d commits, not %d", fsys.Hit(), steps(t, s), acknowledged)
			}
		}
		_ = s.Close()
	}
	if err != nil && errs.KindOf(err) != errs.IO {
		t.Fatalf("after %s, the error is not of the kind IO: %v", fsys.Hit(), err)
	}
	hit := fsys.Hit()
	if strings.HasPrefix(then, "power cut") {
		fsys.PowerCut(then != "power cut")
	}
	if got := reopened(t, dir); got != acknowledged && (!inDoubt || got != acknowledged+1) {
		t.Fatalf("after %s (%v), there are %d commits, and %d were acknowledged", hit, err, got, acknowledged)
	}
	return hit != ""
}

const writerDir = "URSUSBRIDGE_TEST_WRITER"

// TestMain doubles as a writer that prints a line for each commit, until it is killed. It goes back and forth
// between a manifest that lists the catalog and logs.
func TestMain(m *testing.M) {
	if dir := os.Getenv(writerDir); dir != "" {
		const fewFiles = 1500 // the bytes of a catalog whose tables have just been merged
		s := testenv.Must(Open(dir, Options{}))
		s.writer.maxListed = fewFiles
		for {
			ok(step(s))
			fmt.Println()
		}
	}
	m.Run()
}

func TestAWriterIsKilledAtRandom(t *testing.T) {
	dir, have, rnd := filepath.Join(t.TempDir(), "db"), 0, rand.New(rand.NewPCG(1, 2))
	for range 12 {
		writer := exec.CommandContext(t.Context(), testenv.Must(os.Executable()))
		writer.Env, writer.Stderr = append(os.Environ(), writerDir+"="+dir), os.Stderr
		commits := bufio.NewScanner(testenv.Must(writer.StdoutPipe()))
		ok(writer.Start())
		if !commits.Scan() {
			t.Fatal("the writer did not commit")
		}
		const locked = "another process has it open for writing"
		if _, err := Open(dir, Options{}); err == nil || !strings.Contains(err.Error(), locked) {
			t.Fatalf("a second writer got %v", err)
		}
		reader, seen := testenv.Must(Open(dir, Options{ReadOnly: true})), have+1
		for range 1 + rnd.IntN(10) {
			time.Sleep(time.Duration(rnd.IntN(4000)) * time.Microsecond)
			if now := steps(t, reader); now < seen {
				t.Fatalf("a reader saw %d commits after %d", now, seen)
			} else {
				seen = now
			}
		}
		ok(errors.Join(reader.Close(), writer.Process.Kill()))
		for have++; commits.Scan(); {
			have++
		}
		_ = writer.Wait()
		got := reopened(t, dir)
		if got < max(have, seen) || got > have+1 {
			t.Fatalf("%d commits are there; %d were acknowledged and %d were seen", got, have, seen)
		}
		have = got + 1
	}
}
