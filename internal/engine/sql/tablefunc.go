package sql

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/formats/files"
	"github.com/ursusbridge/ursusbridge/internal/formats/footer"
	"github.com/ursusbridge/ursusbridge/internal/storage/filetype"
)

// readers maps the functions that read files to the names that Env.Open knows them by.
var readers = func() map[string]string {
	names := map[string]string{"parquet_scan": filetype.Parquet.Function(), "read_csv_auto": filetype.CSV.Function()}
	for _, name := range []string{"read_json_auto", "read_ndjson", "read_ndjson_auto"} {
		names[name] = filetype.JSON.Function()
	}
	for _, name := range filetype.Functions() {
		names[name] = name
	}
	for name := range files.TableFunctions {
		names[name] = name
	}
	for _, name := range footer.Functions() {
		names[name] = name
	}
	return names
}()

func (b *binder) tableFunction(t *ast.TableFunctionRef, env *queryEnv) *relation {
	call, ok := t.Function.(*ast.FunctionExpression)
	refuseIf(!ok || call.Schema != "" && fold(call.Schema) != "main", t, "this table function")
	name := fold(call.FunctionName)
	sc := b.scope(env, noInput, "the arguments of a table function")
	var r *relation
	var list expr.Expr
	switch {
	case readers[name] != "":
		r = b.readFiles(t, call, readers[name])
	case name == "remote_query":
		r = b.remoteQuery(t, call)
	case name == "unnest":
		list = b.unnestArgument(t, sc.arguments(call.Arguments))
	case name == "range" || name == "generate_series":
		args := sc.arguments(call.Arguments)
		if slices.ContainsFunc(args, func(a operand) bool { return !plan.IsConst(a.Expr) }) {
			list = b.call(t, name, args...)
		} else {
			r = b.scan(name, b.series(t, name, args))
		}
	default:
		known := append(filetype.Functions(), "delta_scan", "generate_series", "iceberg_scan", "range", "unnest")
		known = append(known, "remote_query")
		known = append(known, footer.Functions()...)
		fail(t, errs.Invalid, "table function %q does not exist%s", name, suggest(name, known))
	}
	if list != nil {
		r = b.unnestTable(t, name, list)
	} else if t.WithOrdinality {
		node, number := b.numbered(r.node, nil, nil)
		r.node = node
		r.entries = append(r.entries, entry{Field: column.Field{Name: "ordinality", Type: bigintType}, value: number})
	}
	hasOneColumn := readers[name] == "" && name != "remote_query"
	if hasOneColumn && t.Alias != "" && t.ColumnNameAlias == nil && !t.WithOrdinality {
		r.entries = append(r.entries, r.entries[0]) // the only column takes the table's name, and keeps its own
		r.entries[0].Name = t.Alias
		r.entries[1].secondName = true
	}
	return r.named(t, plan.Name{Table: cmp.Or(t.Alias, name)}, t.ColumnNameAlias)
}

// unnestTable makes a table of a list's elements.
func (b *binder) unnestTable(t *ast.TableFunctionRef, name string, list expr.Expr) *relation {
	input := b.project(oneRow(), list)
	list = input.Items[0].Col
	elements := plan.Binding{Col: b.ids.New(name, list.Type().Elem()), Expr: list}
	node := &plan.Unnest{Input: b.attach(input), Lists: []plan.Binding{elements}}
	if t.WithOrdinality {
		positions := b.call(t, "generate_series", plain(bigint(1)), plain(b.call(t, "len", plain(list))))
		node.Lists = append(node.Lists, plan.Binding{Col: b.ids.New("ordinality", bigintType), Expr: positions})
	}
	return relationOf(&plan.Project{Input: node, Items: plan.Keep(node.Columns()[1:])})
}

// readFiles binds a call such as read_csv('a.csv', header = true).
func (b *binder) readFiles(at ast.Node, call *ast.FunctionExpression, function string) *relation {
	var paths []string
	options := map[string]*column.Vector{}
	for i, arg := range call.Arguments {
		name, value := arg.Name, arg.Expr
		if c, ok := value.(*ast.ComparisonExpression); ok && name == "" && c.Type == ast.CompareEqual {
			if ref, ok := c.Left.(*ast.ColumnRefExpression); ok && len(ref.ColumnNames) == 1 {
				name, value = ref.ColumnNames[0], c.Right
			}
		}
		var v *column.Vector
		if ref, ok := value.(*ast.ColumnRefExpression); ok && len(ref.ColumnNames) == 1 {
			v = text(ref.ColumnNames[0]).Value // DuckDB takes a word in double quotes for a string here
		} else {
			v = b.constant(value, nil, function)
		}
		switch {
		case v.IsNull(0) && b.describing():
			fail(value, errs.Invalid, "the columns of %s are not known until its parameters are bound", function)
		case name == "" && i == 0:
			paths = texts(value, v)
		case name == "":
			fail(value, errs.Invalid, "%s takes its files first, as a string or a list, and then options by name",
				function)
		case options[fold(name)] != nil:
			fail(value, errs.Invalid, "the option %s is given twice", name)
		default:
			options[fold(name)] = b.fileOption(value, fold(name), v)
		}
	}
	if len(paths) == 0 {
		fail(at, errs.Invalid, "%s needs a file to read", function)
	}
	return b.files(at, function, paths, options)
}

// fileOption turns an option that maps column names to type names into a null of the struct that it describes.
func (b *binder) fileOption(at ast.Node, name string, v *column.Vector) *column.Vector {
	namesTypes := slices.Contains([]string{"types", "dtypes", "columns", "column_types"}, name)
	if !namesTypes || v.Type.Kind != column.Struct || v.IsNull(0) {
		return v
	}
	fields := slices.Clone(v.Type.Fields)
	for i := range fields {
		written := texts(at, v.Field(i))
		if len(written) != 1 {
			fail(at, errs.Invalid, "%s takes one type name for each column", name)
		}
		fields[i].Type = b.parseType(at, written[0])
	}
	return column.Nulls(column.StructOf(fields...), 1)
}

// parseType reads the name of a type from a string. The parser reads only whole statements, so the name is put into a
// cast, and the statement must then be that cast and nothing more.
func (b *binder) parseType(at ast.Node, name string) (t *column.Type) {
	b.bindStored(at, "in the type "+strconv.Quote(name)+": ", "SELECT CAST(NULL AS "+name+")", func(node ast.QueryNode) {
		var cast *ast.CastExpression
		if s, ok := node.(*ast.SelectNode); ok && len(s.SelectList) == 1 && b.script.Len() == 1 {
			cast, _ = s.SelectList[0].(*ast.CastExpression)
		}
		if cast == nil || cast.End() != len(b.script.text) || cast.Pos() != len("SELECT ") {
			fail(nil, errs.Invalid, "it is not a type name")
		}
		t = b.typeOf(cast.CastType, 0)
	})
	return t
}
