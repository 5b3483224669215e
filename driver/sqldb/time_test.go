package sqldb_test

import (
	"database/sql"
	"fmt"
	"testing"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

func moments() []time.Time {
	oslo := testenv.Must(time.LoadLocation("Europe/Oslo"))
	return []time.Time{
		time.Unix(1700000000, 123456789).UTC(),
		time.Date(2024, 1, 1, 0, 0, 0, 0, oslo),
		time.Date(2024, 7, 1, 0, 30, 0, 999999999, oslo),
		time.Date(1969, 12, 31, 23, 59, 59, 999999999, time.FixedZone("", -11*3600)),
		time.Date(1880, 1, 1, 0, 0, 1, 1, time.FixedZone("", 43*60+17)),
	}
}

// Each column type keeps this much of a time.Time.
var keptBy = map[string]func(time.Time) time.Time{
	"TIMESTAMP_S":  func(t time.Time) time.Time { return t.Truncate(time.Second) },
	"TIMESTAMP_MS": func(t time.Time) time.Time { return t.Truncate(time.Millisecond) },
	"TIMESTAMP":    func(t time.Time) time.Time { return t.Truncate(time.Microsecond) },
	"TIMESTAMPTZ":  func(t time.Time) time.Time { return t.Truncate(time.Microsecond) },
	"TIMESTAMP_NS": func(t time.Time) time.Time { return t },
	"DATE":         func(t time.Time) time.Time { return time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC) },
	"TIME_S":       func(t time.Time) time.Time { return clockOf(t).Truncate(time.Second) },
	"TIME":         func(t time.Time) time.Time { return clockOf(t).Truncate(time.Microsecond) },
	"TIME_NS":      clockOf,
}

func clockOf(t time.Time) time.Time {
	return time.Date(1970, 1, 1, t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), time.UTC)
}

func affected(db *sql.DB, query string, args ...any) int64 {
	return testenv.Must(testenv.Must(db.Exec(query, args...)).RowsAffected())
}

// findsAgain checks that the one row of t compares as equal to the argument that it was stored from.
func findsAgain(t *testing.T, db *sql.DB, what string, arg any) {
	t.Helper()
	for condition, want := range map[string]int64{
		"x = $1": 1, "$1 = x": 1, "x IN ($1, $1, NULL)": 1, "x BETWEEN $1 AND $1": 1, "$1 BETWEEN x AND x": 1,
		"x IS NOT DISTINCT FROM $1": 1, "$1 IN (SELECT x FROM t)": 1, "CASE x WHEN $1 THEN true END": 1,
		"x <> $1": 0, "x < $1": 0, "x > $1": 0,
	} {
		same(t, what+": "+condition, one(db, "SELECT count(*) FROM t WHERE "+condition, arg), want)
	}
	same(t, what+": UPDATE", affected(db, "UPDATE t SET x = coalesce($1, x) WHERE x = $1", arg), int64(1))
	same(t, what+": DELETE", affected(db, "DELETE FROM t WHERE x = ?", arg), int64(1))
}

func TestATimeFindsTheRowThatItWasStoredAs(t *testing.T) {
	for _, dsn := range []string{"", "?ursus.time_zone=America/Lima"} {
		db := open(t, dsn)
		for sqlType, kept := range keptBy {
			testenv.Must(db.Exec("CREATE OR REPLACE TABLE t (x " + sqlType + ")"))
			for _, moment := range moments() {
				for _, insert := range []string{"VALUES (?)", "SELECT ? WHERE NOT EXISTS (FROM t)"} {
					what := fmt.Sprint(sqlType, " ", moment, " ", insert)
					testenv.Must(db.Exec("INSERT INTO t "+insert, moment))
					same(t, what, one(db, "FROM t").(time.Time).UTC(), kept(moment).UTC())
					findsAgain(t, db, what, moment)
				}
			}
		}
	}
}

func TestADurationFindsTheRowThatItWasStoredAs(t *testing.T) {
	db := open(t, "")
	for _, sqlType := range []string{"DURATION_S", "DURATION", "DURATION_NS", "INTERVAL"} {
		testenv.Must(db.Exec("CREATE OR REPLACE TABLE t (x " + sqlType + ")"))
		for _, span := range []time.Duration{1234567891, -1} {
			testenv.Must(db.Exec("INSERT INTO t VALUES (?)", span))
			findsAgain(t, db, fmt.Sprint(sqlType, " ", span), span)
		}
	}
}

func TestEachUseOfATimeHasItsOwnType(t *testing.T) {
	db, midnight := open(t, ""), moments()[1]
	testenv.Must(db.Exec("CREATE TABLE t (d DATE, s TIMESTAMP)"))
	testenv.Must(db.Exec("INSERT INTO t VALUES ($1, $1)", sql.NullTime{Time: midnight, Valid: true}))
	same(t, "stored", one(db, "SELECT d || ' ' || s FROM t"), "2024-01-01 2023-12-31 23:00:00")
	same(t, "cast", one(db, "SELECT ?::DATE::VARCHAR", &midnight), "2024-01-01")
	same(t, "computed", one(db, "SELECT s - INTERVAL 1 HOUR = ? - INTERVAL 1 HOUR FROM t", midnight), true)

	// Nanoseconds reach only to 2262, and the column is not cast to them.
	testenv.Must(db.Exec("UPDATE t SET s = '9999-12-31'"))
	same(t, "far", one(db, "SELECT s > ? FROM t", moments()[0]), true)
}
