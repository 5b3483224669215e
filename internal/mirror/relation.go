package mirror

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/sqltext"
	"github.com/ursusbridge/ursusbridge/internal/remote/postgres"
)

// Name is a table's name, as the catalog has it.
type Name struct {
	Schema string `json:"schema"`
	Table  string `json:"table"`
}

func (n Name) String() string { return n.Schema + "." + n.Table }

func (n Name) sql() string { return sqltext.Name(n.Schema) + "." + sqltext.Name(n.Table) }

func (n Name) compare(other Name) int {
	return cmp.Or(cmp.Compare(n.Schema, other.Schema), cmp.Compare(n.Table, other.Table))
}

// These are values of pg_class.relkind, and the text of a boolean.
const (
	kindView         = "v"
	kindMaterialized = "m"
	kindForeign      = "f"
	kindPartitioned  = "p"

	sqlTrue = "t"
)

// relation is anything in the database that has rows.
type relation struct {
	Name
	oid  string
	kind string
	// root is the partitioned table whose rows include this one's, if there is one.
	root Name
	// isExtensionView is true of views such as pg_stat_statements, which describe the server and hold no data.
	isExtensionView bool
	mayReadAll      bool // The role may read every column, and with that xmin.
}

// isLockable reports whether LOCK TABLE takes the relation.
func (r relation) isLockable() bool {
	return r.mayReadAll && r.kind != kindMaterialized && r.kind != kindForeign
}

const listRelations = `
	SELECT n.nspname, c.relname, c.oid, c.relkind, root_schema.nspname, root.relname,
		c.relkind = 'v' AND EXISTS (
			SELECT FROM pg_catalog.pg_depend WHERE classid = c.tableoid AND objid = c.oid AND deptype = 'e'),
		pg_catalog.has_table_privilege(c.oid, 'SELECT')
	FROM pg_catalog.pg_class c
		JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
		LEFT JOIN pg_catalog.pg_class root
			ON root.oid = CASE WHEN c.relispartition THEN pg_catalog.pg_partition_root(c.oid) END
		LEFT JOIN pg_catalog.pg_namespace root_schema ON root_schema.oid = root.relnamespace
	WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
	ORDER BY n.nspname, c.relname`

func relationsOf(ctx context.Context, session *postgres.Session) ([]relation, error) {
	rows, err := session.Fetch(ctx, listRelations)
	relations := make([]relation, len(rows))
	for i, row := range rows {
		relations[i] = relation{
			Name:            Name{Schema: row[0], Table: row[1]},
			oid:             row[2],
			kind:            row[3],
			root:            Name{Schema: row[4], Table: row[5]},
			isExtensionView: row[6] == sqlTrue,
			mayReadAll:      row[7] == sqlTrue,
		}
	}
	return relations, err
}

// Selection chooses tables by patterns with *, ? and [a-z]. One with a dot also matches schema.table.
type Selection struct {
	// Tables, if there are any, leave out all tables that match none of them.
	Tables  []string
	Exclude []string
}

// Validate refuses a pattern that is empty or malformed.
func (s Selection) Validate() error {
	for _, pattern := range slices.Concat(s.Tables, s.Exclude) {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" {
			return errs.New(errs.Invalid, "%q is not a pattern such as orders, sales.* or log_202?", pattern)
		}
	}
	return nil
}

// takes reports whether a relation is to be synced. A partition or an extension's view must be asked for, unless it
// has a mirror, which would otherwise fall behind unnoticed.
func (s Selection) takes(r relation, isMirrored bool) bool {
	switch {
	case r.matchesAny(s.Exclude):
		return false
	case isMirrored:
	case r.isExtensionView:
		return slices.Contains(s.Tables, r.Table) || slices.Contains(s.Tables, r.String())
	case r.root != Name{}:
		return r.matchesAny(s.Tables) && !r.root.matchesAny(s.Tables)
	}
	return len(s.Tables) == 0 || r.matchesAny(s.Tables)
}

// checkMatches keeps a misspelt name from passing for a table that is being mirrored.
func (s Selection) checkMatches(names []Name) error {
	for _, pattern := range s.Tables {
		if !slices.ContainsFunc(names, func(n Name) bool { return n.matches(pattern) }) {
			return errs.New(errs.NotFound, "no table matches %q", pattern)
		}
	}
	return nil
}

func (n Name) matchesAny(patterns []string) bool { return slices.ContainsFunc(patterns, n.matches) }

func (n Name) matches(pattern string) bool {
	return matchText(pattern, n.Table) || strings.Contains(pattern, ".") && matchText(pattern, n.String())
}

// matchText is path.Match for text in which a slash means nothing. No name holds a zero byte.
func matchText(pattern, text string) bool {
	matched, _ := path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(text, "/", "\x00"))
	return matched
}
