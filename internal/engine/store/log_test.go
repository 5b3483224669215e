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
	dir := filepath.Join(testenv.Must(filepath.EvalSymlinks(t.TempDir())), "db")
	s := openLogged(dir)
	commit(t, s, func(txn *catalog.Txn) {
		for i := range 2 * maxLogs {
			createTable(txn, fmt.Sprint("old", i))
		}
	})
	for i := range maxLogs + 2 {
		ok(s.Close())
		s = openLogged(dir)
		commit(t, s, func(txn *catalog.Txn) { createTable(txn, fmt.Sprint("new", i)) })
	}
	defer s.Close()
	if logs, objects := logsIn(dir), s.current().state.Len(); len(logs) != 3 || objects != 3*maxLogs+3 {
		t.Fatalf("%d objects in %d logs", objects, len(logs))
	}
}

func TestADamagedLogIsAnErrorAndATornTailIsNot(t *testing.T) {
	dir := filepath.Join(testenv.Must(filepath.EvalSymlinks(t.TempDir())), "db")
	s := openLogged(dir)
	for range 3 {
		ok(step(s))
	}
	ok(s.Close())
	if len(s.writer.logs) != 2 {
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
			"changed":      bytes.Replace(good, []byte(`"rows":1`), []byte(`"rows":2`), 1),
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
			ok(os.WriteFile(log, append(slices.Clip(good), `{"drop":{"schema":"main","name":"a"}}`+"\n{"...), 0o666))
		}
	}
	if n := reopened(t, dir); n != 3 || bytes.Contains(catalogText(dir), []byte("drop")) {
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
