package mirror

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/sqltext"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/fit"
	"github.com/ursusbridge/ursusbridge/internal/remote/postgres"
)

// maxKeyColumns is the most that an upsert takes.
const maxKeyColumns = 16

// table is a relation as the snapshot defines it.
type table struct {
	relation
	fields      []column.Field
	expressions []string // that select the fields
	key         []int    // positions in fields
	leaves      []leaf
	// definition is a digest of all that decides the mirror's values besides the rows themselves.
	definition string

	// untracked says why the rows that the role sees may change without a new xmin, if they may.
	untracked string
	// keyless says why the key cannot serve, if it cannot.
	keyless string
}

// leaf is a relation that stores rows of a table: the table itself, a partition or a child.
type leaf struct {
	oid   string
	pages uint64
	// version changes when the leaf is truncated, rewritten or replaced, or gets other columns.
	version string
}

// describeTable reads a relation's definition. It selects as text what the mirror's format has no type for.
func describeTable(ctx context.Context, snap *snapshot, rel relation, format bridge.Format) (*table, error) {
	t := &table{relation: rel}
	t.untracked = whyUntracked(rel, snap)
	if err := t.findLeaves(ctx, snap.session); err != nil {
		return nil, err
	}
	columns, err := t.findColumns(ctx, snap.session)
	if err != nil {
		return nil, err
	}
	types, err := t.findTypes(ctx, snap)
	if err != nil {
		return nil, err
	}
	if err := t.findFields(ctx, snap.session, format); err != nil {
		return nil, err
	}
	t.keyless = t.whyKeyless()
	described := make([]string, len(t.fields))
	for i, f := range t.fields {
		described[i] = f.Type.String()
	}
	t.definition = digest(columns, types, described)
	return t, nil
}

func whyUntracked(rel relation, snap *snapshot) string {
	switch {
	case rel.kind == kindView:
		return "it is a view"
	case rel.kind == kindForeign:
		return "it is a foreign table"
	case !rel.mayReadAll:
		return "the role may read only some of its columns"
	case rel.kind != kindMaterialized && !snap.isLocked(rel):
		return "it could not be locked before the snapshot"
	}
	return ""
}

// listLeaves leaves out a partition that is being detached, as queries do. to_jsonb reads what old servers lack.
const listLeaves = `
	WITH RECURSIVE tree(oid) AS (
		SELECT $1::pg_catalog.oid
		UNION
		SELECT inhrelid FROM tree JOIN pg_catalog.pg_inherits i ON inhparent = tree.oid
		WHERE pg_catalog.to_jsonb(i) ->> 'inhdetachpending' IS DISTINCT FROM 'true')
	SELECT c.oid, pg_catalog.pg_relation_size(c.oid) / pg_catalog.current_setting('block_size')::int,
		am.amname = 'heap', c.relfilenode,
		ARRAY(SELECT ROW(attnum, attname, atttypid, atttypmod) FROM pg_catalog.pg_attribute
			WHERE attrelid = c.oid AND attnum > 0 ORDER BY attnum)
	FROM tree JOIN pg_catalog.pg_class c USING (oid) LEFT JOIN pg_catalog.pg_am am ON am.oid = c.relam
	WHERE c.relkind <> 'p' AND c.relpersistence <> 't' ORDER BY c.oid`

func (t *table) findLeaves(ctx context.Context, session *postgres.Session) error {
	rows, err := session.Fetch(ctx, listLeaves, t.oid)
	for _, row := range rows {
		pages := postgres.Integer[uint64](row[1])
		t.leaves = append(t.leaves, leaf{oid: row[0], pages: pages, version: digest(row[0], row[3:])})
		if isHeap := row[2] == sqlTrue; !isHeap {
			t.untracked = cmp.Or(t.untracked, "its rows are not all in ordinary tables")
		}
	}
	return err
}

// listColumns gives the columns that the role may read. A column that is dropped and added again has a new attnum.
const listColumns = `
	SELECT attname, pg_catalog.array_position(pk.conkey, attnum), pg_catalog.row_security_active(attrelid),
		attnum, atttypid, atttypmod,
		(SELECT adbin FROM pg_catalog.pg_attrdef WHERE adrelid = attrelid AND adnum = attnum AND attgenerated = 'v')
	FROM pg_catalog.pg_attribute LEFT JOIN pg_catalog.pg_constraint pk ON conrelid = attrelid AND contype = 'p'
	WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped AND pg_catalog.has_column_privilege(attrelid, attnum, 'SELECT')
	ORDER BY attnum`

// findColumns sets the expressions and the key, and returns what the catalog says of the columns.
func (t *table) findColumns(ctx context.Context, session *postgres.Session) ([][]string, error) {
	rows, err := session.Fetch(ctx, listColumns, t.oid)
	switch {
	case err != nil:
		return nil, err
	case len(rows) == 0 && t.mayReadAll:
		return nil, errs.New(errs.Unsupported, "it has no columns")
	case len(rows) == 0:
		return nil, errs.New(errs.Denied, "the role may not read it: grant it SELECT, or exclude the table")
	}
	for i, row := range rows {
		t.expressions = append(t.expressions, sqltext.Name(row[0]))
		if row[1] != "" {
			t.key = append(t.key, i)
		}
	}
	slices.SortFunc(t.key, func(a, b int) int {
		return cmp.Compare(postgres.Integer[uint64](rows[a][1]), postgres.Integer[uint64](rows[b][1]))
	})
	if rows[0][2] == sqlTrue {
		t.untracked = cmp.Or(t.untracked, "row security decides which rows the role sees")
	}
	return rows, nil
}

// listTypes gives every type that a value of the table is made of, with its labels or fields. Those can be renamed,
// added and dropped without touching a row.
const listTypes = `
	WITH RECURSIVE used(oid) AS (
		SELECT atttypid FROM pg_catalog.pg_attribute WHERE attrelid = $1 AND attnum > 0
		UNION
		SELECT part.oid FROM used JOIN pg_catalog.pg_type t USING (oid), LATERAL (
			VALUES (t.typbasetype), (t.typelem)
			UNION ALL
			SELECT atttypid FROM pg_catalog.pg_attribute WHERE attrelid = t.typrelid AND attnum > 0
			UNION ALL
			SELECT rngsubtype FROM pg_catalog.pg_range r
			WHERE t.typtype IN ('r', 'm') AND t.oid::text IN (rngtypid::text, pg_catalog.to_jsonb(r) ->> 'rngmultitypid')
		) part(oid))
	SELECT t.typnamespace = 'pg_catalog'::pg_catalog.regnamespace AND t.typname ~ '^(reg|aclitem)',
		t.typtype IN ('r', 'm'), t.oid,
		ARRAY(SELECT ROW(e.oid, enumlabel) FROM pg_catalog.pg_enum e WHERE enumtypid = t.oid ORDER BY enumsortorder),
		ARRAY(SELECT ROW(attnum, attname, atttypid, atttypmod) FROM pg_catalog.pg_attribute
			WHERE attrelid = t.typrelid AND attnum > 0 ORDER BY attnum)
	FROM used JOIN pg_catalog.pg_type t USING (oid) ORDER BY t.oid`

// findTypes returns what the catalog and the settings say of the columns' types.
func (t *table) findTypes(ctx context.Context, snap *snapshot) ([][]string, error) {
	rows, err := snap.session.Fetch(ctx, listTypes, t.oid)
	for i, row := range rows {
		if namesObjects := row[0] == sqlTrue; namesObjects {
			t.untracked = cmp.Or(t.untracked, "a column holds the names of other objects, which may be renamed")
		}
		if isRange := row[1] == sqlTrue; isRange {
			rows[i] = append(row, snap.server.textSettings)
		}
	}
	return rows, err
}

func (t *table) findFields(ctx context.Context, session *postgres.Session, format bridge.Format) (err error) {
	t.fields, err = session.Describe(ctx, t.query(t.selectList(), ""))
	casts := false
	for i, f := range t.fields {
		if lacksType(format, f.Type) {
			t.expressions[i] += "::text"
			casts = true
		}
	}
	if casts {
		t.fields, err = session.Describe(ctx, t.query(t.selectList(), ""))
	}
	return err
}

// lacksType reports whether a format cannot store a type, or one that is nested in it.
func lacksType(format bridge.Format, t *column.Type) bool {
	switch {
	case t.Kind == column.Interval || t.IsGeometry():
		return format != bridge.FormatParquet
	case t.Kind == column.Time:
		return format == bridge.FormatDelta
	}
	return slices.ContainsFunc(t.Fields, func(f column.Field) bool { return lacksType(format, f.Type) })
}

func (t *table) whyKeyless() string {
	switch {
	case len(t.key) == 0:
		return "it has no primary key"
	case t.kind != kindPartitioned && len(t.leaves) > 1:
		return "its primary key does not cover the tables that inherit from it"
	case len(t.key) > maxKeyColumns:
		return fmt.Sprintf("its primary key has more than %d columns", maxKeyColumns)
	}
	for _, at := range t.key {
		f := t.fields[at]
		others := slices.Delete(slices.Clone(t.fields), at, at+1)
		if f.Type.IsNested() || f.Type.IsGeometry() {
			return "its primary key holds an array, a composite or a geometry"
		}
		if fit.IndexOf(others, f.Name) >= 0 {
			return "a column of its primary key differs from another only in the case of its name"
		}
	}
	return ""
}

// selectList names the columns. A cast keeps the name of its column.
func (t *table) selectList() string { return strings.Join(t.expressions, ", ") }

// query returns the SQL for the rows that meet a condition, or for all if that is empty.
func (t *table) query(list, condition string) string {
	var conditions []string
	// No lock of ours keeps a partition or a child from being attached, and its rows would then be read.
	isItsOwnLeaf := len(t.leaves) == 1 && t.leaves[0].oid == t.oid
	if t.mayReadAll && !isItsOwnLeaf {
		conditions = append(conditions, inLeaves(t.leaves))
	}
	if condition != "" {
		conditions = append(conditions, "("+condition+")")
	}
	from := t.sql()
	if isItsOwnLeaf {
		from = "ONLY " + from
	}
	if len(conditions) == 0 {
		return "SELECT " + list + " FROM " + from
	}
	return "SELECT " + list + " FROM " + from + " WHERE " + strings.Join(conditions, " AND ")
}

func inLeaves(leaves []leaf) string {
	oids := make([]string, len(leaves))
	for i, l := range leaves {
		oids[i] = l.oid
	}
	return "tableoid = ANY ('{" + strings.Join(oids, ",") + "}')"
}

// digest sums up text, and lists of it.
func digest(parts ...any) string {
	const keptBytes = 8
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%x", sum[:keptBytes])
}
