package driver

import (
	"context"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/engine"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// int64Statistic is the type code of int64 in the union that holds a statistic's value.
const int64Statistic = 0

// GetStatistics gives row counts. Unless approximate is set it gives null counts too, for which it reads the tables.
func (c *connection) GetStatistics(
	ctx context.Context, catalog, dbSchema, table *string, approximate bool,
) (array.RecordReader, error) {
	return c.answer(adbc.GetStatisticsSchema, func(s *engine.Session) ([]row, error) {
		tree := objectTree{
			catalogMatches: like(catalog),
			schemaMatches:  like(dbSchema),
			depth:          adbc.ObjectDepthAll,
			listName:       "db_schema_statistics",
		}
		tableMatches := like(table)
		countNulls := func(n plan.Name) bool {
			return !approximate && tree.catalogMatches(n.Catalog) && tree.schemaMatches(n.Schema) && tableMatches(n.Table)
		}
		objects, err := s.Objects(ctx, countNulls)
		if err != nil {
			return nil, err
		}
		return tree.rows(objects, func(o engine.Object) []row {
			if !tableMatches(o.Name.Table) {
				return nil
			}
			return statisticRows(o)
		}), nil
	})
}

func statisticRows(o engine.Object) []row {
	var rows []row
	add := func(columnName any, key int, value int64) {
		rows = append(rows, row{
			"table_name":               o.Name.Table,
			"column_name":              columnName,
			"statistic_key":            key,
			"statistic_value":          []any{int64Statistic, value},
			"statistic_is_approximate": false,
		})
	}
	if o.Rows >= 0 {
		add(nil, adbc.StatisticRowCountKey, o.Rows)
	}
	for i, nulls := range o.Nulls {
		add(o.Fields[i].Name, adbc.StatisticNullCountKey, nulls)
	}
	return rows
}

// GetStatisticNames is empty, since only standard statistics are given.
func (c *connection) GetStatisticNames(context.Context) (array.RecordReader, error) {
	return c.answer(adbc.GetStatisticNamesSchema, func(*engine.Session) ([]row, error) { return nil, nil })
}
