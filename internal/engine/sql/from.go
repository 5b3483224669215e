package sql

import (
	"cmp"
	"encoding/binary"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"
	"github.com/zeebo/xxh3"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

func (b *binder) from(ref ast.TableRef, env *environ) (r *relation) {
	b.enter(ref)
	var sample *ast.SampleOptions
	switch t := ref.(type) {
	case nil, *ast.EmptyTableRef:
		r = &relation{node: oneRow()}
	case *ast.BaseTableRef:
		r, sample = b.table(t, env), t.Sample
	case *ast.SubqueryRef:
		name := plan.Name{Table: cmp.Or(t.Alias, unnamedSubquery)}
		r, sample = b.query(t.Subquery.Node, env).named(t, name, t.ColumnNameAlias), t.Sample
	case *ast.ExpressionListRef:
		r, sample = b.values(t, env).named(t, plan.Name{Table: t.Alias}, nil), t.Sample
	case *ast.TableFunctionRef:
		r, sample = b.tableFunction(t, env), t.Sample
	case *ast.JoinRef:
		r, sample = b.join(t, env), t.Sample
	case *ast.ShowRef:
		r = b.show(t, env)
	case *ast.PivotRef:
		r, sample = b.pivotRef(t, env), t.Sample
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

func spell(n plan.Name) string {
	return strings.Join(slices.DeleteFunc([]string{n.Catalog, n.Schema, n.Table}, func(s string) bool { return s == "" }), ".")
}

// table binds a name as a CTE, a table or view, or a file, in that order.
func (b *binder) table(t *ast.BaseTableRef, env *environ) (r *relation) {
	name := tableName(t)
	if name.Schema == "" {
		r = b.readCTE(t, env)
	}
	if r == nil {
		found, err := b.Catalog.Lookup(b.ctx, name)
		check(t, err)
		switch written := spell(name); {
		case found != nil && found.Source != nil:
			r, name = b.scan(found.Name.Table, found.Source), found.Name
			for i := range r.entries {
				r.entries[i].origin = origin{found, i}
			}
		case found != nil:
			r, name = b.view(t, found), found.Name
		case fold(name.Schema) == "information_schema":
			r = b.informationSchema(t, name)
		case isFile(name) || b.quoted(t):
			stem, _, _ := strings.Cut(path.Base(written), ".")
			r, name = b.files(t, "", []string{written}, nil), plan.Name{Table: cmp.Or(stem, written)}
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
	at := t.Pos()
	return at >= 0 && at < len(b.script.text) && b.script.text[at] == '\'' || b.script.paths[t.TableName]
}

// isFile reports whether a name that no table has is meant as a path.
func isFile(name plan.Name) bool {
	if name.Schema == "" {
		return strings.ContainsAny(name.Table, `./\*`)
	}
	return slices.Contains([]string{"parquet", "csv", "tsv", "arrow", "arrows", "feather"}, fold(name.Table))
}

func (b *binder) noTable(at ast.Node, name plan.Name) {
	var names []string
	for _, n := range b.Catalog.Names() {
		names = append(names, n.Table)
	}
	names = slices.DeleteFunc(names, func(n string) bool { return strings.EqualFold(n, name.Table) })
	fail(at, errs.NotFound, "table %q does not exist%s", spell(name), suggest(name.Table, names))
}

func (b *binder) scan(name string, src source.Source) *relation {
	fields := src.Fields()
	b.charge(nil, len(fields)/8)
	scan := &plan.Scan{Name: name, Source: src, Output: len(fields), Limit: -1}
	r := &relation{node: scan, entries: make([]entry, len(fields))}
	scan.Cols, scan.Paths = make([]*expr.Col, len(fields)), make([]source.Path, len(fields))
	for i, f := range fields {
		scan.Cols[i], scan.Paths[i] = b.ids.New(f.Name, f.Type), source.Path{i}
		r.entries[i] = entry{Field: f, value: scan.Cols[i]}
	}
	return r
}

func (b *binder) files(at ast.Node, function string, paths []string, options map[string]*column.Vector) *relation {
	refuseIf(b.Open == nil, at, "reading files")
	src, err := b.Open(b.ctx, function, paths, options)
	check(at, err)
	name := paths[0]
	if len(paths) > 1 {
		name += " and " + strconv.Itoa(len(paths)-1) + " more"
	}
	return b.scan(name, src)
}

func (b *binder) view(at ast.Node, view *Relation) *relation {
	s := b.views[view.Name]
	if s == nil {
		if b.views == nil {
			b.views = map[plan.Name]*shared{}
		}
		s = &shared{}
		b.views[view.Name] = s
		outer := b.Catalog
		b.Catalog = viewCatalog{outer, view.Name}
		b.stored(at, "in view "+strconv.Quote(view.Name.Table)+": ", view.SQL, func(node ast.QueryNode) {
			query := b.query(node, &environ{})
			if !strings.HasPrefix(view.SQL, namedByQuery) {
				nameAfter(view, query)
			}
			b.share(s, view.Name.Table, query)
		})
		b.Catalog = outer
	}
	if s.query == nil {
		fail(at, errs.Invalid, "view %q is defined in terms of itself", view.Name.Table)
	}
	return b.read(s)
}

// nameAfter gives the columns of a view's query the names that the view was created with.
func nameAfter(view *Relation, query *relation) {
	if len(query.entries) != len(view.Fields) {
		fail(nil, errs.Invalid, "its query had %d columns and now has %d, so it must be created again",
			len(view.Fields), len(query.entries))
	}
	for i, f := range view.Fields {
		query.entries[i].Name = f.Name
	}
}

// seeded gives each row a number in [0, 1) that depends only on the seed and the row's position.
func (b *binder) seeded(node plan.Node, seed uint64) (plan.Node, expr.Expr) {
	node, number := b.numbered(node, nil, nil)
	draw := func(args []*column.Vector, rows int) (*column.Vector, error) {
		draws := make([]float64, rows)
		var position [8]byte
		for i := range draws {
			binary.LittleEndian.PutUint64(position[:], uint64(column.At[int64](args[0], i)))
			draws[i] = float64(xxh3.HashSeed(position[:], seed)>>11) / (1 << 53)
		}
		return column.New(doubleType, draws, nil), nil
	}
	return node, b.closure(b.uniqueName("draw"), doubleType, number, []expr.Expr{number}, draw)
}

// sample plans USING SAMPLE and TABLESAMPLE.
func (b *binder) sample(node plan.Node, s *ast.SampleOptions) plan.Node {
	if s == nil {
		return node
	}
	method := fold(string(s.Method))
	if !slices.Contains([]string{"bernoulli", "reservoir", "system"}, method) {
		fail(s, errs.Invalid, "the method of a sample is bernoulli, reservoir or system, not %q", method)
	}
	size := s.SampleSize.Float64
	if s.SampleSize.Kind == ast.ValueInt64 {
		size = float64(s.SampleSize.Int64)
		for range s.SampleSize.Type.Scale {
			size /= 10
		}
	}
	refuseIf(s.SampleSize.Kind != ast.ValueInt64 && s.SampleSize.Kind != ast.ValueDouble, s, "this size of sample")
	draw := b.call(s, "random")
	if s.Seed >= 0 {
		node, draw = b.seeded(node, uint64(s.Seed))
	}
	share := plain(&expr.Const{Value: column.Scalar(doubleType, size/100)})
	if s.IsPercentage && method != "reservoir" {
		return plan.Where(node, b.call(s, "<", plain(draw), share))
	}
	key := plan.Binding{Col: b.column(draw), Expr: draw}
	node = &plan.Project{Input: node, Items: append(plan.Keep(node.Columns()), key)}
	if s.IsPercentage {
		return b.firstShare(s, node, key.Col, share)
	}
	return &plan.Limit{Input: &plan.Sort{Input: node, Keys: []plan.Order{{Expr: key.Col}}, Limit: -1}, Count: int64(min(size, 1<<61))}
}

// firstShare keeps an exact share of the rows, rounded to a whole number: those with the least keys.
func (b *binder) firstShare(at ast.Node, node plan.Node, key *expr.Col, share operand) plan.Node {
	node, number := b.numbered(node, nil, []plan.Order{{Expr: key}})
	total := plan.WindowCall{AggregateCall: b.builtin("count"), Unit: plan.Rows}
	total.Start, total.End = plan.Edge{Unbounded: true, Preceding: true}, plan.Edge{Unbounded: true}
	window := node.(*plan.Window)
	window.Calls = append(window.Calls, total)
	wanted := b.call(at, "round", plain(b.call(at, "*", plain(total.Col), share)))
	return plan.Where(window, b.call(at, "<=", plain(number), plain(wanted)))
}
