package sql

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/engine"
	"github.com/ursusbridge/ursusbridge/internal/engine/shortcut"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

// statements reads a file with a statement on each line.
func statements(path string) []string {
	return slices.DeleteFunc(strings.Split(string(testenv.Must(os.ReadFile(path))), "\n"), func(line string) bool {
		return line == "" || strings.HasPrefix(line, "--")
	})
}

// TestWrittenQueries runs each file in both engines. A statement that starts with ! must fail in both, and
// any other must give the same names, types and rows.
func TestWrittenQueries(t *testing.T) {
	setup := statements("testdata/tables.sql")
	for _, path := range testenv.Must(filepath.Glob("testdata/duckdb/*.sql")) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			script := slices.Concat(setup, statements(path))
			fails := make([]bool, len(script))
			for i := range script {
				script[i], fails[i] = strings.CutPrefix(script[i], "! ")
			}
			want := duckDB(t, script)
			onDisk := map[string]string{"uri": t.TempDir(), "ursus.batch_rows": "2", "ursus.spill_bytes": "1"}
			for _, options := range []map[string]string{nil, onDisk, withoutShortcuts} {
				s := connect(t, options)
				for i, sql := range script {
					got := s.run(sql)
					if d := differs(sql, got, want[i]); d != "" {
						t.Errorf("%s\nwith the options %v: %s", sql, options, d)
					} else if fails[i] != (got.Err != "") {
						t.Errorf("%s\nboth engines agree, but the file does not: %.200s", sql, got.Err)
					}
				}
				if t.Failed() {
					return
				}
			}
		})
	}
}

func TestTPCH(t *testing.T) {
	dir := t.TempDir()
	testenv.Python(t, "-c", `import os, subprocess, sys
tool = os.path.join(os.path.dirname(sys.executable), "tpchgen-cli")
subprocess.run([tool, "parquet", "-s", "0.01", "--output-dir", sys.argv[1]], check=True, capture_output=True)`, dir)
	var script []string
	for table := range strings.FieldsSeq("customer lineitem nation orders part partsupp region supplier") {
		script = append(script, fmt.Sprintf("CREATE VIEW %s AS FROM '%s'", table, filepath.Join(dir, table+".parquet")))
	}
	views := len(script)
	paths := testenv.Must(filepath.Glob("tpch/q*.sql"))
	if len(paths) != 22 {
		t.Fatalf("found %d queries", len(paths))
	}
	for _, path := range paths {
		script = append(script, string(testenv.Must(os.ReadFile(path))))
	}
	// At this scale no part is both of that brand and in that box, so one more query gives Q17's plan rows.
	q17 := script[views+16]
	script = append(script, strings.Replace(q17, "AND p_container = 'MED BOX'", "", 1))
	want := duckDB(t, script)
	// Without these four, the queries would test every combination of their tables' rows.
	const needed = shortcut.Factoring | shortcut.FilterPushdown | shortcut.JoinOrder | shortcut.JoinKeys
	for name, options := range map[string]map[string]string{
		"default":       configurations["default"],
		"one thread":    configurations["one thread"],
		"spilling":      configurations["spilling"],
		"few shortcuts": {engine.OptionDisabled: (shortcut.All &^ needed).String()},
	} {
		t.Run(name, func(t *testing.T) {
			s := connect(t, options)
			for i, sql := range script {
				if d := differs(sql, s.mustRun(sql), want[i]); d != "" {
					t.Errorf("%s\n%s", sql, d)
				}
			}
		})
	}
}
