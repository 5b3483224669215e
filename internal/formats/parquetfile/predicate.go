package parquetfile

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// Ops gives the Parquet reader's name for each test.
var Ops = map[source.Op]parquetio.Op{
	source.Eq:      parquetio.Eq,
	source.Lt:      parquetio.Lt,
	source.Le:      parquetio.Le,
	source.Gt:      parquetio.Gt,
	source.Ge:      parquetio.Ge,
	source.IsNull:  parquetio.IsNull,
	source.NotNull: parquetio.NotNull,
}

// Predicate returns a bound on the column at path as the Parquet reader takes it, for a file that stores the
// column under its own type. A bound is only a hint, so one that has no such form is passed over.
func Predicate(fields []column.Field, path source.Path, bound source.Bound) (_ parquetio.Predicate, ok bool) {
	t := path.Type(fields)
	if path[0] == source.RowID || t.IsNested() {
		return parquetio.Predicate{}, false
	}
	predicate := parquetio.Predicate{Column: path.Names(fields), Op: Ops[bound.Op]}
	if bound.Op == source.IsNull || bound.Op == source.NotNull {
		return predicate, true
	}
	if t.IsCarried() { // The engine may order its storage in another way than the file orders its values.
		return parquetio.Predicate{}, false
	}
	values := &column.Batch{Cols: []*column.Vector{bound.Values}, Len: bound.Values.Len}
	records, err := column.NewExporter([]column.Field{{Type: t}}, column.UTF8).Records(values)
	if err != nil || len(records) != 1 {
		return parquetio.Predicate{}, false
	}
	predicate.Values = records[0].Column(0)
	return predicate, true
}

// Matching returns the row groups that a request's bounds leave, and the bounds as the reader takes them.
func (p *File) Matching(req source.Request) (groups []int, where []parquetio.Predicate) {
	groups = slices.Clone(p.groups)
	for _, bound := range req.Bounds {
		if p.isIndex(req.Columns[bound.Column]) {
			groups = slices.DeleteFunc(groups, func(g int) bool { return !p.index.mayMatch(g, bound) })
		} else if predicate, ok := p.predicate(req.Columns[bound.Column], bound); ok {
			where = append(where, predicate)
		}
	}
	if file := p.Footer(); file != nil { // else the reader of each row group finds that it has no wanted row
		groups = slices.DeleteFunc(groups, func(g int) bool { return !file.MayMatch(g, where) })
	}
	return groups, where
}

// predicate is Predicate for a file of any writer, whose column may have a namesake or be stored as another type.
func (p *File) predicate(path source.Path, bound source.Bound) (parquetio.Predicate, bool) {
	t := path.Type(p.fields)
	hasNamesake := len(p.schema.FieldIndices(p.fields[path[0]].Name)) > 1
	if t.Kind == column.Null || t.IsAnnotated() && !t.IsUUID() && !t.IsJSON() || hasNamesake {
		return parquetio.Predicate{}, false
	}
	predicate, ok := Predicate(p.fields, path, bound)
	if ok && predicate.Values != nil {
		ok = sameStorage(predicate.Values.DataType(), p.schema, predicate.Column)
	}
	return predicate, ok
}

// sameStorage reports whether values of dt compare with the file's column as they are. A float16 or a date64 does not.
func sameStorage(dt arrow.DataType, schema *arrow.Schema, path []string) bool {
	stored := schema.Field(schema.FieldIndices(path[0])[0]).Type
	for _, name := range path[1:] {
		f, _ := arrowbuf.Storage(stored).(*arrow.StructType).FieldByName(name)
		stored = f.Type
	}
	stored, dt = arrowbuf.Storage(stored), arrowbuf.Storage(dt)
	return stored.ID() == dt.ID() || arrow.IsDecimal(stored.ID()) && stored.ID() != arrow.DECIMAL256
}
