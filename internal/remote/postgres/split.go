package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/sqltext"
)

const (
	// firstVersionWithRangeScans is the first that reads a range of pages without reading the whole table.
	firstVersionWithRangeScans = 14

	minSplitPages = 256  // A smaller table is read sooner than more connections open.
	partPages     = 1024 // The rows of so many pages fit in a connection's read-ahead.
	minRangePages = 32   // Each range plans all of a table's partitions again.

	// joinTimeout is how long a further connection gets to open. A pooler with none to spare would let it wait.
	joinTimeout = 3 * time.Second
)

// parts is a query as several, whose rows follow each other.
type parts interface {
	count() int
	sql(part int) string
}

type wholeQuery string

func (wholeQuery) count() int       { return 1 }
func (q wholeQuery) sql(int) string { return string(q) }

// pageRanges divides a scan by the pages in which the rows lie. Under one snapshot, a row is visible in one place.
type pageRanges struct {
	scan        tableScan
	pages, step int64
	// partitions lists the OIDs of the tables that hold the rows, unless that is just the named table. A range covers
	// the same pages of each. One that is attached meanwhile must stay out, or only its later pages would be read.
	partitions string
}

func (r *pageRanges) count() int { return int((r.pages + r.step - 1) / r.step) }

func (r *pageRanges) sql(part int) string {
	first := int64(part) * r.step
	conditions := []string{fmt.Sprintf("ctid >= '(%d,0)'", first)}
	if part < r.count()-1 {
		conditions = append(conditions, fmt.Sprintf("ctid < '(%d,0)'", first+r.step))
	}
	table := "ONLY " + r.scan.table
	if r.partitions != "" {
		table = r.scan.table
		conditions = append(conditions, "tableoid = ANY ("+sqltext.Literal(r.partitions)+")")
	}
	if r.scan.condition != "" {
		conditions = append(conditions, "("+r.scan.condition+")")
	}
	return fmt.Sprintf("SELECT %s FROM %s %s WHERE %s", r.scan.list, table, r.scan.alias,
		strings.Join(conditions, " AND "))
}

// split returns the ranges of a query, or nil unless it is sure that they give the same rows, and sooner.
func (s *Session) split(ctx context.Context, q *query) (*pageRanges, error) {
	if s.options.Connections == 1 || s.majorVersion() < firstVersionWithRangeScans {
		return nil, nil
	}
	scan, ok := q.statement.asTableScan()
	if !ok || !q.plan.onlyScans || len(q.plan.tables) == 0 || q.statement.hasClockLiteral() {
		return nil, nil
	}
	ranges, err := s.measure(ctx, scan, q.plan.tables)
	if err != nil || ranges == nil {
		return nil, err
	}
	same, err := s.sameInEverySession(ctx, q.plan)
	if err != nil || !same {
		return nil, err
	}
	return ranges, nil
}

// measureTables gives a row only if the named relation is no view, if all of its rows lie in ordinary tables, and if
// the user may read ctid, for which a grant on some columns is not enough.
const measureTables = `
	SELECT pg_catalog.max(pages), pg_catalog.sum(pages),
		NULLIF(pg_catalog.array_agg(leaf.oid), ARRAY[named.oid])
	FROM pg_catalog.pg_class named,
		pg_catalog.json_to_recordset($2) AS planned("Schema" name, "Relation Name" name)
		JOIN pg_catalog.pg_namespace n ON n.nspname = planned."Schema"
		JOIN pg_catalog.pg_class leaf ON leaf.relnamespace = n.oid AND leaf.relname = planned."Relation Name"
		JOIN pg_catalog.pg_am am ON am.oid = leaf.relam AND am.amname = 'heap',
		LATERAL (SELECT pg_catalog.pg_relation_size(leaf.oid) / pg_catalog.current_setting('block_size')::int) p(pages)
	WHERE named.oid = pg_catalog.to_regclass($1) AND named.relkind IN ('r', 'm', 'p') AND leaf.relpersistence <> 't'
		AND pg_catalog.has_table_privilege(named.oid, 'SELECT')
		AND pg_catalog.has_function_privilege('pg_catalog.pg_export_snapshot()', 'EXECUTE')
	GROUP BY named.oid HAVING pg_catalog.count(*) = pg_catalog.json_array_length($2)`

func (s *Session) measure(ctx context.Context, scan tableScan, tables []tableName) (*pageRanges, error) {
	rows, err := s.Fetch(ctx, measureTables, scan.table, asJSON(tables))
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	longest, total := Integer[int64](rows[0][0]), Integer[int64](rows[0][1])
	if total < minSplitPages || longest <= minRangePages {
		return nil, nil
	}
	count := max(total/partPages+1, int64(s.options.Connections))
	step := max(longest/count+1, minRangePages)
	return &pageRanges{scan: scan, pages: longest, step: step, partitions: rows[0][2]}, nil
}

// findUnsafeFunctions looks for a function whose result may differ between sessions: one of the names in $1, or one
// behind a user's operator that the expressions in $2 hold, or behind any user's cast. STABLE is not enough, since
// now() is stable. The built-in functions in the list are stable only because they follow settings.
const findUnsafeFunctions = `
	SELECT 'found' FROM pg_catalog.pg_proc p
	WHERE provolatile <> 'i' AND (
		proname IN (SELECT pg_catalog.json_array_elements_text($1)) AND NOT (
			pronamespace = 'pg_catalog'::pg_catalog.regnamespace AND proname IN (
				'array_to_string', 'concat', 'concat_ws', 'date', 'date_part', 'date_trunc', 'extract', 'format', 'length',
				'numeric', 'time', 'timestamp', 'timestamptz', 'timezone', 'to_char', 'to_json', 'to_jsonb'))
		OR pronamespace <> 'pg_catalog'::pg_catalog.regnamespace AND p.oid IN (
			SELECT oprcode FROM pg_catalog.pg_operator WHERE pg_catalog.strpos($2, oprname) > 0
			UNION ALL
			SELECT castfunc FROM pg_catalog.pg_cast WHERE pg_catalog.strpos($2, '::') > 0))
	LIMIT 1`

func (s *Session) sameInEverySession(ctx context.Context, p *plan) (bool, error) {
	functions, readsClock := p.calls()
	if readsClock {
		return false, nil
	}
	found, err := s.fetchValue(ctx, findUnsafeFunctions, asJSON(functions), strings.Join(p.expressions, " "))
	return found == "", err
}

func asJSON[T string | tableName](list []T) string {
	text, _ := json.Marshal(list) // Text can always be encoded.
	return string(text)
}

// shareSnapshot opens more sessions on this one's snapshot. It leaves out those that fail, as at a limit on
// connections, or where a load balancer leads to another server.
func (s *Session) shareSnapshot(ctx context.Context, ranges *pageRanges) ([]*Session, error) {
	snapshot, err := s.exportSnapshot(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, joinTimeout)
	defer cancel()
	helpers := make([]*Session, min(s.options.Connections, ranges.count())-1)
	var joining sync.WaitGroup
	for i := range helpers {
		joining.Go(func() { helpers[i], _ = s.join(ctx, snapshot, ranges.sql(0)) })
	}
	joining.Wait()
	return slices.DeleteFunc(helpers, func(helper *Session) bool { return helper == nil }), nil
}

// join opens a session on an exported snapshot, and takes the locks that sql needs.
//
// It must not wait for the locks. An ALTER TABLE may be queued ahead of it, waiting for the first session, which would
// wait for this one in turn. The query can do without this session, which is better than to fail by the watchdog.
func (s *Session) join(ctx context.Context, snapshot, sql string) (_ *Session, err error) {
	defer errs.Recover(&err)
	helper, err := s.another(ctx)
	if err != nil {
		return nil, err
	}
	err = helper.setUp(ctx, beginOn(snapshot))
	if err == nil {
		err = helper.Exec(ctx, "SET LOCAL lock_timeout = '100ms'; EXPLAIN "+sql+"; SET LOCAL lock_timeout = 0")
	}
	if err != nil {
		helper.Close()
		return nil, err
	}
	return helper, nil
}
