package exec

import (
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/engine/shortcut"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// joinKey is one key column of a small join table. It travels to the scans as a runtime filter, but tests no row:
// a source with an index looks the values up.
type joinKey struct {
	table  *joinTable // the keys of one table line up row by row
	values *column.Vector
}

func (joinKey) Ends() *column.Vector { return nil }

func (joinKey) Keep(v *column.Vector, rows []int32) []int32 {
	if rows == nil {
		return column.Sequence(0, v.Len)
	}
	return rows
}

// keyFilters returns the table's keys for the scans below the left input.
func (t *joinTable) keyFilters() (filters []runtimeFilter) {
	if !t.needsMatch() || t.rows.Len > plan.MaxLookupKeys {
		return nil
	}
	for k, key := range t.Keys {
		values := t.rows.Cols[t.right.keys[k]]
		nullMatches := key.NullsEqual && values.NullCount() > 0
		if col, values := keyColumn(key.Left, values); col != nil && !nullMatches {
			filters = append(filters, runtimeFilter{col: col, set: joinKey{t, values}})
		}
	}
	return filters
}

// keyColumn returns the column that a key is, or nil, and the key's values in that column's type. It sees through the
// cast by which an INTEGER is joined to a BIGINT. A value that does not fit wraps, which at worst finds a row in vain.
func keyColumn(key expr.Expr, values *column.Vector) (*expr.Col, *column.Vector) {
	cast, ok := key.(*expr.Call)
	if !ok || cast.Fn.Name != "cast" || cast.Type().Kind != column.Int64 {
		col, _ := key.(*expr.Col)
		return col, values
	}
	col, ok := cast.Args[0].(*expr.Col)
	if !ok || col.T.Kind != column.Int32 {
		return nil, nil
	}
	values = values.Plain()
	return col, column.New(col.T, kernel.Convert[int32](column.Values[int64](values)), values.Valid)
}

// wantedKeys returns the values that a scan's equalities and the joins above it allow, and its other runtime filters.
func wantedKeys(n *plan.Scan, filters []runtimeFilter) (wanted []plan.KeyValues, others []runtimeFilter) {
	isField := func(path source.Path) bool { return len(path) == 1 && path[0] != source.RowID }
	for _, b := range n.Bounds {
		if path := n.Paths[b.Column]; b.Op == source.Eq && isField(path) {
			wanted = append(wanted, plan.KeyValues{Fields: path, Values: []*column.Vector{b.Values}})
		}
	}
	places := map[*joinTable]int{} // in wanted
	for _, f := range filters {
		key, ok := f.set.(joinKey)
		if !ok {
			others = append(others, f)
			continue
		}
		path := n.Paths[layoutOf(n.Cols).at(f.col)]
		if !isField(path) {
			continue
		}
		if _, placed := places[key.table]; !placed {
			places[key.table] = len(wanted)
			wanted = append(wanted, plan.KeyValues{})
		}
		list := &wanted[places[key.table]]
		list.Fields = append(list.Fields, path[0])
		list.Values = append(list.Values, key.values)
	}
	return wanted, others
}

// scanSource starts a scan, through the source's indexes if it has any.
func (t *task) scanSource(src source.Source, req source.Request, wanted []plan.KeyValues) (source.Scan, error) {
	indexed, ok := src.(plan.Indexed)
	if !ok || t.Disabled.Has(shortcut.Indexes) {
		return src.Scan(t.ctx, req)
	}
	scan, searched, err := indexed.ScanKeys(t.ctx, req, wanted)
	t.stats.search(searched)
	return scan, err
}
