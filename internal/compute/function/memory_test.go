package function_test

import (
	"database/sql"
	"errors"
	"strings"
	"testing"

	"github.com/apache/arrow-adbc/go/adbc"
)

func smallDatabase(t *testing.T) *sql.DB {
	t.Helper()
	db, err := sql.Open("ursus", "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	if _, err := db.Exec("SET memory_limit = '8MB'"); err != nil {
		t.Fatal(err)
	}
	return db
}

// TestLargeResultsComeInPieces has queries whose one batch would take more than the limit and every allowance.
func TestLargeResultsComeInPieces(t *testing.T) {
	db := smallDatabase(t)
	// The large rows are where no sample of the batch is likely to look.
	const late = " FROM (SELECT i, if(i >= 8000 AND i < 8100, 1000000, 1) AS n FROM range(8192) t(i))"
	for query, want := range map[string]int64{
		"SELECT sum(strlen(repeat('x', n)))" + late:                                       100_008_092,
		"SELECT count(*)" + late + " WHERE strlen(lpad('', n::INT, 'x')) > 1":             100,
		"SELECT sum(strlen(TRY(repeat('x', n))))" + late:                                  100_008_092,
		"SELECT sum(len(range(n // 8)))" + late:                                           12_500_000,
		"SELECT sum(len(CASE WHEN i % 2 = 0 THEN range(4000) END)) FROM range(8192) t(i)": 4096 * 4000,
		"SELECT sum(len({a: range(2000), b: i}.a)) FROM range(8192) t(i)":                 8192 * 2000,
		"SELECT list_sum([strlen(repeat('x', 500000 + x)) for x in range(200)])":          100_019_900,

		"SELECT sum(list_sum([len(l) for x in l])) FROM (SELECT range(i) l FROM range(9000, 9002) t(i))": 162_018_001,
	} {
		var got int64
		if err := db.QueryRow("SELECT (" + query + ")::BIGINT").Scan(&got); err != nil || got != want {
			t.Errorf("%s gave %d, %v; want %d", query, got, err, want)
		}
	}
}

// TestRetriesKeepRowsTogether weighs each result by its row's number, so a result that lands in another row shows.
func TestRetriesKeepRowsTogether(t *testing.T) {
	db := smallDatabase(t)
	const create = `CREATE TABLE t (i BIGINT, n BIGINT, s VARCHAR, CHECK (strlen(repeat('x', n)) = n));
		INSERT INTO t SELECT i, if(i % 200 = 7, 3000000, i % 5), (['a', 'bb', NULL])[1 + i % 3] FROM range(2000) r(i)`
	if _, err := db.Exec(create); err != nil {
		t.Fatal(err)
	}
	for _, query := range []string{
		"SELECT sum(i * coalesce(SIZE, CASE WHEN i % 2 = 1 THEN SIZE END, -1)) FROM t",
		"SELECT sum(i) FROM t WHERE i % 2 = 1 AND SIZE > 3",
		"SELECT sum(i * TRY(SIZE + if(i % 7 = 0, 'q', '1')::INT)) FROM t",
		"SELECT sum(i * list_sum([x + SIZE for x in range(i % 4 + 1)])) FROM t",
		"SELECT sum(i * j) FROM t LEFT JOIN range(3) r(j) ON i % 3 = j AND SIZE + j > 4",
		"SELECT sum(i * place) FROM (SELECT i, row_number() OVER (ORDER BY SIZE, i) AS place FROM t)",
	} {
		answer := func(size string) (sum int64) {
			if err := db.QueryRow("SELECT (" + strings.ReplaceAll(query, "SIZE", size) + ")::BIGINT").Scan(&sum); err != nil {
				t.Fatalf("%s: %v", query, err)
			}
			return sum
		}
		if got, want := answer("strlen(repeat(s, n))"), answer("(strlen(s) * n)"); got != want {
			t.Errorf("%s gave %d; want %d", query, got, want)
		}
	}
}

func TestOneValuePastTheLimitIsRefused(t *testing.T) {
	db := smallDatabase(t)
	for expression, name := range map[string]string{
		"repeat('x', 200000000)":                                        "repeat",
		"TRY(repeat('x', 200000000 + i))":                               "repeat",
		"rpad('x', (200000000 + i)::INT, 'y')":                          "rpad",
		"range(20000000 + i)":                                           "range",
		"list_resize([i], 20000000)":                                    "list_resize",
		"printf('%10000000d', i)":                                       "printf",
		"[range(10000) for x in range(2000 + i)]":                       "list_apply",
		"damerau_levenshtein(repeat('a', 8000), repeat('b', 8000 + i))": "damerau_levenshtein",
	} {
		var got any
		err := db.QueryRow("SELECT hash(" + expression + ") > 0 FROM range(3) t(i)").Scan(&got)
		refusal, _ := errors.AsType[adbc.Error](err)
		named := strings.Contains(refusal.Msg, "in "+name+",") && strings.Contains(refusal.Msg, "ursus.memory_limit")
		if string(refusal.SqlState[:]) != "53200" || !named {
			t.Errorf("%s gave %v", expression, err)
		}
	}
}

func TestLongValuesAreCollected(t *testing.T) {
	const query = `SELECT (list(l ORDER BY i)[2] = range(200001) AND string_agg(s, '' ORDER BY i) = repeat('ab', 2000001))
		FROM (SELECT i, range(200000 + i) AS l, repeat('ab', 1000000 + i) AS s FROM range(2) t(i))`
	if got := engine(t)("UTC", "("+query+")", ""); got.Text == nil || *got.Text != "true" {
		t.Errorf("got %s", got)
	}
}
