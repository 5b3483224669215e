package sql

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/filetype"
)

// from binds one item of a FROM clause.
func (b *binder) from(ref ast.TableRef, env *queryEnv) (r *relation) {
	b.enter(ref)
	var sample *ast.SampleOptions
	switch t := ref.(type) {
	case nil, *ast.EmptyTableRef:
		r = &relation{node: oneRow()}
	case *ast.BaseTableRef:
		r = b.table(t, env)
		sample = t.Sample
	case *ast.SubqueryRef:
		name := plan.Name{Table: cmp.Or(t.Alias, unnamedSubquery)}
		r = b.query(t.Subquery.Node, env).named(t, name, t.ColumnNameAlias)
		sample = t.Sample
	case *ast.ExpressionListRef:
		r = b.values(t, env).named(t, plan.Name{Table: t.Alias}, nil)
		sample = t.Sample
	case *ast.TableFunctionRef:
		r = b.tableFunction(t, env)
		sample = t.Sample
	case *ast.JoinRef:
		r = b.join(t, env)
		sample = t.Sample
	case *ast.ShowRef:
		r = b.show(t, env)
	case *ast.PivotRef:
		r = b.pivotRef(t, env)
		sample = t.Sample
	default:
		panic(unsupported(t, nodeName(t, "Ref")))
	}
	r.node = b.sample(r.node, sample)
	b.leave()
	return r
}

const unnamedSubquery = "unnamed_subquery"

func tableName(t *ast.BaseTableRef) plan.Name {
	refuseIf(t.At != nil, t, "AT")
	refuseIf(t.Qualification != nil, t, "a nested schema")
	return plan.Name{Catalog: t.CatalogName, Schema: t.SchemaName, Table: t.TableName}
}

func qualifiedName(n plan.Name) string {
	parts := []string{n.Catalog, n.Schema, n.Table}
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ".")
}

// table binds a name as a CTE, a table or view, or a file, in that order.
func (b *binder) table(t *ast.BaseTableRef, env *queryEnv) (r *relation) {
	name := tableName(t)
	if name.Schema == "" {
		r = b.readCTE(t, env)
	}
	if r == nil {
		found, err := b.Catalog.Lookup(b.ctx, name)
		check(t, err)
		switch {
		case found != nil && found.Source != nil:
			name = found.Name
			r = b.scan(name.Table, found.Source)
			for i := range r.entries {
				r.entries[i].origin = origin{found, i}
			}
		case found != nil:
			name = found.Name
			r = b.view(t, found)
		case fold(name.Schema) == "information_schema":
			r = b.informationSchema(t, name)
		case isFile(name) || b.quoted(t):
			written := qualifiedName(name)
			stem, _, _ := strings.Cut(path.Base(storage.Shown(written)), ".")
			name = plan.Name{Table: cmp.Or(stem, storage.Shown(written))}
			r = b.files(t, "", []string{written}, nil)
		default:
			b.noTable(t, name)
		}
	}
	if t.Alias != "" {
		name = plan.Name{Table: t.Alias}
	}
	return r.named(t, name, t.ColumnNameAlias)
}

// quoted reports whether a name was written as a string, such as 'sales' for a directory or '-' for standard input.
func (b *binder) quoted(t *ast.BaseTableRef) bool {
	return b.script.startsWith(t, '\'') || b.script.paths[t.TableName]
}

// startsWith reports whether a node's text starts with a character.
func (s *Script) startsWith(node ast.Node, char byte) bool {
	at := node.Pos()
	return at >= 0 && at < len(s.text) && s.text[at] == char
}

// isFile reports whether a name that no table has is meant as a path.
func isFile(name plan.Name) bool {
	if name.Schema == "" {
		return strings.ContainsAny(name.Table, `./\*`)
	}
	return filetype.OfName("." + name.Table).Readable() // such as flights.parquet without quotes
}

// noTable fails for a table that does not exist.
func (b *binder) noTable(at ast.Node, name plan.Name) {
	var names []string
	for _, n := range b.Catalog.Names() {
		names = append(names, n.Table)
	}
	names = slices.DeleteFunc(names, func(n string) bool { return strings.EqualFold(n, name.Table) })
	hint := suggest(name.Table, names)
	if attached := b.attachedCatalogs(); len(attached) > 0 && name.Schema == "" {
		hint = cmp.Or(hint, "; a table of an attached catalog is written as "+attached[0]+"."+name.Table)
	}
	fail(at, errs.NotFound, "table %q does not exist%s", qualifiedName(name), hint)
}

// scan plans the reading of all of a source's columns.
func (b *binder) scan(name string, src source.Source) *relation {
	fields := src.Fields()
	b.charge(nil, len(fields)/listedColumnsPerWork)
	scan := &plan.Scan{Name: name, Source: src, Output: len(fields), Limit: -1}
	r := &relation{node: scan, entries: make([]entry, len(fields))}
	scan.Cols = make([]*expr.Col, len(fields))
	scan.Paths = make([]source.Path, len(fields))
	for i, f := range fields {
		scan.Cols[i] = b.ids.New(f.Name, f.Type)
		scan.Paths[i] = source.Path{i}
		r.entries[i] = entry{Field: f, value: scan.Cols[i]}
	}
	return r
}

// files opens files through Env.Open, and scans them.
func (b *binder) files(at ast.Node, function string, paths []string, options map[string]*column.Vector) *relation {
	refuseIf(b.Open == nil, at, "reading files")
	src, err := b.Open(b.ctx, function, paths, options)
	check(at, err)
	name := storage.Shown(paths[0])
	if len(paths) > 1 {
		name += " and " + strconv.Itoa(len(paths)-1) + " more"
	}
	return b.scan(name, src)
}
