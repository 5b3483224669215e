package store

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/storage/faultfs"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

func logsIn(dir string) []string {
	return testenv.Must(filepath.Glob(filepath.Join(dir, "manifest.*.log")))
}

// openLogged opens a directory that keeps even a small catalog in logs, and only pretends to sync.
func openLogged(dir string) *Store {
	return testenv.Must(scenario{logged: true}.open(dir, Options{FS: faultfs.New(filepath.Dir(dir))}))
}

// commit runs f in a transaction.
func commit(t *testing.T, s *Store, f func(*catalog.Txn)) {
	txn := testenv.Must(s.Catalog().Begin())
	defer txn.Release()
	f(txn)
	ok(txn.Commit(t.Context(), 1))
}

func createTable(txn *catalog.Txn, name string) {
	fields := []column.Field{{Name: "c", Type: column.Of(column.Categorical)}}
	txn.Create(&catalog.Entry{Kind: plan.Table, Schema: "main", Name: name, Fields: fields})
}

// appendCategory adds a row with a new value to a table, and lists the value as an ingest would.
func appendCategory(t *testing.T, txn *catalog.Txn, name, value string) {
	table := *txn.Get("main", name)
	listed := table.Fields[0].Type.Categories.Union(column.CategoriesOf(value))
	typ := &column.Type{Kind: column.Categorical, Categories: listed}
	table.Fields = []column.Field{{Name: "c", Type: typ}}
	w := txn.NewWriter(t.Context(), &table, 1)
	defer w.Close()
	ok(w.Write(&column.Batch{Cols: []*column.Vector{column.Strings(typ, value)}, Len: 1}))
	ok(txn.Append(t.Context(), &table, testenv.Must(w.Finish()), 1))
}

func deleteRows(t *testing.T, txn *catalog.Txn, name string, ids []int64) {
	editor := txn.NewEditor(t.Context(), txn.Get("main", name), nil, 1)
	rows := column.New(column.Of(column.Int64), ids, nil)
	ok(editor.Write(&column.Batch{Cols: []*column.Vector{rows}, Len: rows.Len}))
	testenv.Must(editor.Finish())
}

// contents returns the values of each table that a transaction sees, and checks that its categories are just those.
func contents(t *testing.T, txn *catalog.Txn) map[string][]string {
	t.Helper()
	tables := map[string][]string{}
	for _, e := range txn.Entries()[1:] {
		var values []string
		for _, segment := range e.Segments {
			values = appendTexts(values, testenv.Must(segment.Read(t.Context(), []int{0}))[0])
		}
		if listed := appendTexts(nil, e.Fields[0].Type.Categories.Values()); !slices.Equal(listed, values) {
			t.Fatalf("%s holds %q, and lists %q", e.Name, values, listed)
		}
		tables[e.Name] = values
	}
	return tables
}

// catalogText returns the manifest and the logs, with their schemas decoded.
func catalogText(dir string) (text []byte) {
	for _, name := range append(logsIn(dir), filepath.Join(dir, manifestName)) {
		raw := testenv.Must(os.ReadFile(name))
		text = append(text, raw...)
		for _, rest := range bytes.Split(raw, []byte(`"arrow_schema":"`))[1:] {
			encoded, _, _ := bytes.Cut(rest, []byte(`"`))
			text = append(text, testenv.Must(base64.StdEncoding.DecodeString(string(encoded)))...)
		}
	}
	return text
}

// A reader that follows the logs, a snapshot of long ago and a new opening must each see what a model has.
func TestLogsAgreeWithAModel(t *testing.T) {
	rnd := rand.New(rand.NewPCG(1, 2))
	dir := filepath.Join(testenv.Must(filepath.EvalSymlinks(t.TempDir())), "db")
	s := openLogged(dir)
	reader := testenv.Must(Open(dir, Options{ReadOnly: true}))
	defer reader.Close()
	model := map[string][]string{}
	held := map[*catalog.Txn]string{}
	check := func(txn *catalog.Txn, want string) {
		defer txn.Release()
		if got := fmt.Sprint(contents(t, txn)); got != want {
			t.Fatalf("the tables are\n%s\nwant\n%s", got, want)
		}
	}
	for round := range 300 {
		name := fmt.Sprint("t", rnd.IntN(4))
		values, exists := model[name]
		var gone []string
		commit(t, s, func(txn *catalog.Txn) {
			switch kind := rnd.IntN(20); {
			case !exists:
				createTable(txn, name)
				model[name] = nil
			case kind == 0:
				txn.Drop(txn.Get("main", name))
				delete(model, name)
				gone = values
			case kind < 3 && len(values) > 2:
				last := len(values) - 1
				deleteRows(t, txn, name, []int64{0, int64(last)})
				model[name] = values[1:last]
				gone = []string{values[0], values[last]}
			default:
				value := fmt.Sprintf("value %03d", round)
				appendCategory(t, txn, name, value)
				model[name] = append(values, value)
			}
		})
		for _, value := range gone {
			if bytes.Contains(catalogText(dir), []byte(value)) {
				t.Fatalf("round %d: %q is deleted, and still listed", round, value)
			}
		}
		if rnd.IntN(3) == 0 {
			check(testenv.Must(reader.Catalog().Begin()), fmt.Sprint(model))
		}
		if rnd.IntN(5) == 0 {
			held[testenv.Must(s.Catalog().Begin())] = fmt.Sprint(model)
		}
		reopen := round%50 == 49
		for txn, want := range held {
			if reopen || rnd.IntN(15) == 0 {
				check(txn, want)
				delete(held, txn)
			}
		}
		if reopen {
			if files := testenv.Must(os.ReadDir(filepath.Join(dir, dataDir))); len(files) != len(s.listed) {
				t.Fatalf("%d files on disk, %d in the manifest", len(files), len(s.listed))
			}
			ok(s.Close())
			s = openLogged(dir)
			check(testenv.Must(s.Catalog().Begin()), fmt.Sprint(model))
		}
	}
	ok(s.Close())
}

func TestACommitWritesWhatItChanges(t *testing.T) {
	const commits = 200
	for name, change := range map[string]func(txn *catalog.Txn, i int){
		"tables": func(txn *catalog.Txn, i int) { createTable(txn, fmt.Sprint("t", i)) },
		"categories": func(txn *catalog.Txn, i int) {
			if i == 0 {
				createTable(txn, "t")
			}
			appendCategory(t, txn, "t", fmt.Sprintf("%0300d", i))
		},
	} {
		dir := filepath.Join(testenv.Must(filepath.EvalSymlinks(t.TempDir())), "db")
		s := openLogged(dir)
		s.writer.fullLog = fullLogBytes
		sizes := map[string]int64{}
		for i := range commits {
			commit(t, s, func(txn *catalog.Txn) { change(txn, i) })
			for _, log := range s.writer.logs {
				sizes[log.Path] = log.Bytes
			}
		}
		ok(s.Close())
		var written int64
		for _, size := range sizes {
			written += size
		}
		if written < commits || written > 2000*commits {
			t.Errorf("%s: %d commits wrote %d bytes", name, commits, written)
		}
	}
}

func TestOpeningsDoNotPileUpLogs(t *testing.T) {
	const openings = 20
	dir := filepath.Join(testenv.Must(filepath.EvalSymlinks(t.TempDir())), "db")
	for i := range openings {
		s := openLogged(dir)
		s.writer.fullLog = fullLogBytes
		commit(t, s, func(txn *catalog.Txn) { createTable(txn, fmt.Sprint("t", i)) })
		ok(s.Close())
	}
	if logs, tables := logsIn(dir), testenv.Must(Inspect(dir)); len(logs) != 1 || len(tables) != openings {
		t.Fatalf("%d tables in %d logs", len(tables), len(logs))
	}
}

// Whatever a commit takes out of the catalog must leave the directory, and must not take all objects being written.
func TestWhatIsGoneLeavesTheLogsCheaply(t *testing.T) {
	const secret, others = "SECRET", 100
	secretTable := func(txn *catalog.Txn) {
		txn.Create(&catalog.Entry{
			Kind: plan.Table, Schema: "main", Name: "x", Fields: []column.Field{{Name: secret, Type: column.Of(column.Int64)}},
			Defaults: []string{secret}, Constraints: []string{secret},
		})
	}
	secretView := func(txn *catalog.Txn) { createView(txn, "x", secret) }
	drop := func(txn *catalog.Txn) { txn.Drop(txn.Get("main", "x")) }
	for name, c := range map[string]struct{ add, remove func(*catalog.Txn) }{
		"a dropped table":  {secretTable, drop},
		"a replaced table": {secretTable, func(txn *catalog.Txn) { createTable(txn, "x") }},
		"a dropped view":   {secretView, drop},
		"a replaced view":  {secretView, func(txn *catalog.Txn) { createView(txn, "x", "SELECT 1") }},
		"a deleted category": {
			func(txn *catalog.Txn) { appendCategory(t, txn, "t0", secret) },
			func(txn *catalog.Txn) { deleteRows(t, txn, "t0", []int64{0}) },
		},
	} {
		dir := filepath.Join(testenv.Must(filepath.EvalSymlinks(t.TempDir())), "db")
		s := openLogged(dir)
		commit(t, s, func(txn *catalog.Txn) {
			for i := range others {
				createTable(txn, fmt.Sprint("t", i))
			}
		})
		for _, reopen := range []bool{false, true} {
			commit(t, s, c.add)
			if reopen {
				ok(s.Close())
				s = openLogged(dir)
			}
			before, wasListed := logsIn(dir), bytes.Contains(catalogText(dir), []byte(secret))
			commit(t, s, c.remove)
			if isListed := bytes.Contains(catalogText(dir), []byte(secret)); !wasListed || isListed {
				t.Fatalf("%s: listed before: %v, and after: %v", name, wasListed, isListed)
			}
			written := slices.DeleteFunc(logsIn(dir), func(log string) bool { return slices.Contains(before, log) })
			if len(before) < 10 || len(written) > 3 {
				t.Fatalf("%s: %d logs were written, of %d", name, len(written), len(before))
			}
		}
		ok(s.Close())
	}
}

// hookedFS calls a function before it opens a file for reading.
type hookedFS struct {
	localfs.FS
	before func(name string)
}

func (h hookedFS) Open(name string) (localfs.File, error) {
	h.before(name)
	return h.FS.Open(name)
}

func TestAReaderOvertakesAWriterThatReplacesLogs(t *testing.T) {
	dir := filepath.Join(testenv.Must(filepath.EvalSymlinks(t.TempDir())), "db")
	s := openLogged(dir)
	defer s.Close()
	commit(t, s, func(txn *catalog.Txn) {
		for i := range 100 {
			createTable(txn, fmt.Sprint("t", i))
		}
	})
	opened := 0
	replaceLastLog := func(string) {
		opened++
		if opened%5 == 0 { // sooner than a reader can open every log
			commit(t, s, func(txn *catalog.Txn) { createView(txn, "v", "SELECT 1") })
		}
	}
	reader, err := Open(dir, Options{ReadOnly: true, FS: hookedFS{localfs.OS, replaceLastLog}})
	if err != nil || len(reader.replay.objects) != 102 {
		t.Fatalf("after opening %d files: %v", opened, err)
	}
	ok(reader.Close())
}

func TestADamagedLogIsAnErrorAndATornTailIsNot(t *testing.T) {
	dir := filepath.Join(testenv.Must(filepath.EvalSymlinks(t.TempDir())), "db")
	s := openLogged(dir)
	s.writer.fullLog = shortLog / 2
	for range 3 {
		ok(step(s))
	}
	ok(s.Close())
	if len(s.writer.logs) < 2 {
		t.Fatalf("the logs are %v", s.writer.logs)
	}
	for _, log := range logsIn(dir) {
		good := testenv.Must(os.ReadFile(log))
		lastLine := bytes.LastIndexByte(good[:len(good)-1], '\n') + 1
		for name, bad := range map[string][]byte{
			"missing":      nil,
			"empty":        {},
			"a line short": good[:lastLine],
			"a byte short": good[:len(good)-1],
			"changed":      bytes.Replace(good, []byte(`"main"`), []byte(`"mean"`), 1),
		} {
			ok(os.Remove(log))
			if bad != nil {
				ok(os.WriteFile(log, bad, 0o666))
			}
			for _, readOnly := range []bool{false, true} {
				_, err := Open(dir, Options{ReadOnly: readOnly})
				if err == nil || errs.KindOf(err) == errs.Internal || !strings.Contains(err.Error(), filepath.Base(log)) {
					t.Fatalf("a log that is %s: %v", name, err)
				}
			}
			ok(os.WriteFile(log, append(slices.Clip(good), `{"put":{"kind":"schema","schema":"torn"}}`+"\n{"...), 0o666))
		}
	}
	if n := reopened(t, dir); n != 3 || bytes.Contains(catalogText(dir), []byte("torn")) {
		t.Fatalf("%d commits are there, in\n%s", n, catalogText(dir))
	}
}

func TestLogsFollowTheManifestsPermissions(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no modes")
	}
	dir := filepath.Join(testenv.Must(filepath.EvalSymlinks(t.TempDir())), "db")
	s := openLogged(dir)
	defer s.Close()
	ok(step(s))
	ok(os.Chmod(filepath.Join(dir, manifestName), 0o600))
	for range 2 {
		ok(step(s))
		for _, log := range logsIn(dir) {
			if mode := testenv.Must(os.Stat(log)).Mode(); mode != 0o600 {
				t.Fatalf("%s has the mode %s", log, mode)
			}
		}
	}
}
