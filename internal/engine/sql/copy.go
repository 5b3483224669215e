package sql

import (
	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/storage/filetype"
	"github.com/ursusbridge/ursusbridge/seams"
)

func (b *binder) copy(info *ast.CopyInfo) plan.Statement {
	path := info.FilePath
	if info.FilePathExpr != nil {
		path = b.word(info.FilePathExpr, "the path of COPY")
	}
	if info.IsFrom {
		return b.copyFrom(info, path)
	}
	query := info.Query
	if query == nil {
		query = selectCopied(info)
	}
	result := b.leaving(b.query(query, &queryEnv{}).named(info, plan.Name{}, nil))
	out := &plan.Copy{Query: result, Dest: path, Options: map[string][]string{}}
	if info.FormatExplicit {
		out.Options["format"] = []string{info.Format}
	}
	for _, o := range info.Options {
		out.Options[fold(o.Name)] = b.optionTexts(info, o)
	}
	return out
}

// selectCopied returns the query that COPY table (columns) TO stands for.
func selectCopied(info *ast.CopyInfo) ast.QueryNode {
	table := &ast.BaseTableRef{CatalogName: info.Catalog, SchemaName: info.Schema, TableName: info.Table}
	table.SetSpan(info.Span)
	query := &ast.SelectNode{FromTable: table}
	for _, name := range info.Columns {
		ref := &ast.ColumnRefExpression{ColumnNames: []string{name}}
		ref.SetSpan(info.Span)
		query.SelectList = append(query.SelectList, ref)
	}
	if query.SelectList == nil {
		query.SelectList = []ast.Expr{&ast.StarExpression{}}
	}
	return query
}

// optionTexts spells an option's values. A list gives its elements, and a struct its names and values in turn.
func (b *binder) optionTexts(at ast.Node, o ast.GenericOption) (list []string) {
	add := func(v *column.Vector, row int) {
		if v.IsNull(row) {
			fail(at, errs.Invalid, "the option %s cannot be NULL", o.Name)
		}
		value := b.cast(at, &expr.Const{Value: v.Slice(row, row+1)}, textType, false)
		list = append(list, string(b.evaluate(at, value, o.Name).Bytes(0)))
	}
	for _, v := range o.Values {
		add(parsedValue(v), 0)
	}
	items := rowItems(o.Expr)
	if call, ok := o.Expr.(*ast.FunctionExpression); ok && call.FunctionName == "list_value" {
		items = arguments(call.Arguments)
	}
	for _, item := range items {
		list = append(list, b.word(item, o.Name))
	}
	if o.Expr == nil || items != nil {
		return list
	}
	v := b.constant(o.Expr, nil, o.Name)
	switch {
	case v.IsNull(0) && b.describing():
	case v.Type.Kind == column.Struct:
		for i, f := range v.Type.Fields {
			list = append(list, f.Name)
			add(v.Field(i), 0)
		}
	case v.Type.Kind == column.List:
		list = texts(o.Expr, v)
	default:
		add(v, 0)
	}
	return list
}

// parsedValue converts a constant that the parser has already evaluated.
func parsedValue(v ast.Value) *column.Vector {
	switch v.Kind {
	case ast.ValueBool:
		return column.BoolScalar(v.Bool)
	case ast.ValueString:
		return text(v.Str).Value
	case ast.ValueDouble:
		return column.Scalar(doubleType, v.Float64)
	case ast.ValueInt64:
		if v.Type.ID == "DECIMAL" {
			t := column.DecimalOf(int32(v.Type.Width), int32(v.Type.Scale))
			signBits := v.Int64 >> 63
			return column.Scalar(t, seams.Int128{Hi: signBits, Lo: uint64(v.Int64)})
		}
		return bigint(v.Int64).Value
	case ast.ValueHugeint:
		t := column.DecimalOf(maxDecimalDigits, int32(v.Type.Scale))
		return column.Scalar(t, seams.Int128{Hi: v.Hugeint.Upper, Lo: v.Hugeint.Lower})
	}
	return column.Nulls(nullType, 1)
}

// copyFrom binds COPY ... FROM as an INSERT from the file.
func (b *binder) copyFrom(info *ast.CopyInfo, path string) plan.Statement {
	table := b.insertTarget(info, plan.Name{Catalog: info.Catalog, Schema: info.Schema, Table: info.Table})
	function := "" // the reader; with none, Env.Open chooses one for the file
	options := map[string]*column.Vector{}
	if info.FormatExplicit {
		function = readers["read_"+fold(info.Format)]
		refuseIf(function == "", info, "the format "+info.Format)
	}
	for _, o := range info.Options {
		v := column.BoolScalar(true)
		if o.Expr != nil {
			v = b.constant(o.Expr, nil, o.Name)
		} else if len(o.Values) > 0 {
			v = parsedValue(o.Values[0])
		}
		options[fold(o.Name)] = v
	}
	// Without FORMAT, the parser puts the file's ending there. TPC-H's generators end their CSV files in .tbl.
	endsLikeCSV := filetype.OfName("."+info.Format) == filetype.CSV || fold(info.Format) == "tbl"
	if !info.FormatExplicit && endsLikeCSV {
		function = filetype.CSV.Function()
	}
	if !info.FormatExplicit && filetype.OfName(path) == filetype.JSON {
		function = filetype.JSON.Function()
	}
	// The table says what the types are. A guess from the text would turn 1.10 into 1.1 on its way to a VARCHAR.
	positions := b.positionsOf(info, table, info.Columns)
	isText := function == filetype.CSV.Function() || function == filetype.JSON.Function()
	if isText && options["columns"] == nil {
		var fields []column.Field
		for _, i := range positions {
			fields = append(fields, column.Field{Name: table.fields()[i].Name, Type: table.fields()[i].Type})
		}
		options["columns"] = column.Nulls(column.StructOf(fields...), 1)
	}
	return b.insertRows(info, table, positions, b.files(info, function, []string{path}, options))
}
