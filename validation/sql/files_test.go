package sql

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

func TestADirectoryStandsWhereATableMay(t *testing.T) {
	t.Chdir(t.TempDir())
	s := connect(t, nil)
	s.mustRun("COPY (SELECT i, i % 2 AS k FROM range(4) t(i)) TO 'lake' (FORMAT parquet, PARTITION_BY (k))")
	for short, long := range map[string]string{
		"DESCRIBE 'lake'":        "DESCRIBE FROM 'lake'",
		"DESC 'lake'":            "DESCRIBE FROM 'lake'",
		"SHOW 'lake'":            "DESCRIBE FROM 'lake'",
		"DESCRIBE TABLE 'lake'":  "DESCRIBE FROM 'lake'",
		"FROM (DESCRIBE 'lake')": "DESCRIBE FROM 'lake'",
		"SUMMARIZE 'lake'":       "SUMMARIZE FROM 'lake'",
		"SUMMARIZE TABLE 'lake'": "SUMMARIZE FROM 'lake'",
		"TABLE 'lake'":           "FROM 'lake'",
		"FROM l: 'lake'":         "FROM 'lake'",
		"COPY 'lake' TO 'one.parquet'; FROM 'one.parquet'": "FROM 'lake'",
	} {
		if d := differs(short, s.run(short), s.mustRun(long)); d != "" {
			t.Errorf("%s\n%s", short, d)
		}
	}
	if got := s.run("DESCRIBE lake"); got.Err == "" {
		t.Error("a bare name was taken for a directory")
	}
}

func TestFieldsThatShareANameKeepTheirValues(t *testing.T) {
	dir := t.TempDir()
	testenv.Python(t, "-c", `import sys, pyarrow as pa, pyarrow.feather, pyarrow.parquet
s = pa.StructArray.from_arrays([pa.array([n]) for n in (1, 2, 3)], names=["a", "A", "a"])
pyarrow.parquet.write_table(pa.table({"s": s}), sys.argv[1] + "/f.parquet")
pyarrow.feather.write_feather(pa.table({"s": s}), sys.argv[1] + "/f.arrow")`, dir)
	s := connect(t, nil)
	for _, name := range []string{"f.parquet", "f.arrow"} {
		for _, query := range []string{
			"SELECT unnest(s) FROM '%s'",
			"SELECT s.* FROM '%s'",
			"SELECT unnest([s], recursive := true) FROM '%s' WHERE struct_extract_at(s, 3) = 3",
		} {
			query = fmt.Sprintf(query, filepath.Join(dir, name))
			if got := fmt.Sprint(s.mustRun(query).Rows); got != "[[1 2 3]]" {
				t.Errorf("%s gave %s", query, got)
			}
		}
	}
}
