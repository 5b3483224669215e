package iceberg

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	ice "github.com/apache/iceberg-go"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/fit"
	"github.com/ursusbridge/ursusbridge/internal/lake"
)

// plan is what a job makes of a table's definition. It is the lake.Layout.Plan.
type plan struct {
	base         *metadata // blank for a new table
	version      int
	schema       *schema
	lastColumnID int
	spec         *ice.PartitionSpec
}

// Plan implements lake.Target.
func (t *target) Plan(ctx context.Context, r lake.Request) (*lake.Layout, error) {
	p := &plan{base: t.table}
	if t.table != nil && t.table.properties["encryption.key-id"] != "" {
		return nil, errEncrypted(t.name)
	}
	columns, err := t.columnsAfter(r)
	if err != nil {
		return nil, err
	}
	p.version = usualVersion
	if t.table != nil {
		p.version = t.table.version
	} else if needsRichVersion(column.StructOf(columns...)) {
		p.version = richVersion
	}
	if err := p.chooseSchema(columns); err != nil {
		return nil, err
	}
	if err := p.chooseSpec(r); err != nil {
		return nil, err
	}
	if t.table == nil {
		p.base, err = t.home.stage(ctx, p)
	} else {
		err = p.checkUsedColumns()
	}
	if err != nil {
		return nil, err
	}
	return p.layout()
}

// columnsAfter returns the table's columns after a job. Those that it keeps have their IDs.
func (t *target) columnsAfter(r lake.Request) ([]column.Field, error) {
	var have []column.Field
	version := newestVersion
	if t.table != nil {
		have = columnsOf(t.view.fields)
		version = t.table.version
	}
	columns, err := r.Columns(have, rulesFor(version))
	if err != nil || t.table != nil && r.Operation != lake.Overwrite {
		return columns, err
	}
	for i := range columns {
		c := &columns[i]
		at := fit.IndexOf(have, c.Name)
		switch {
		case at < 0:
		case promotes(have[at].Type, c.Type):
			c.Meta = have[at].Meta
		case len(t.table.spec.FieldsBySourceID(lake.IDOf(have[at]))) > 0:
			// The table's specs go on naming this column, so it stays as it is and the new values must fit it.
			*c = have[at]
		}
		if t.declaresNulls {
			c.NotNull = r.Source[i].NotNull
		}
	}
	return columns, nil
}

// chooseSchema takes a schema that the table has, if one has these columns, or else the next ID.
func (p *plan) chooseSchema(columns []column.Field) error {
	w := schemaWriter{old: p.base}
	var known []*schema
	var identifiers []int
	if p.base != nil {
		w.lastID = p.base.lastColumnID
		known = append([]*schema{p.base.schema}, p.base.schemas...)
		identifiers = p.base.schema.IdentifierFieldIDs
	}
	fields, err := w.fields(columns)
	if err != nil {
		return err
	}
	p.lastColumnID = w.lastID
	p.schema, err = parseSchema([]byte(toJSON(ice.NewSchemaWithIdentifiers(0, identifiers, fields...))))
	if err != nil {
		return errs.New(errs.Unsupported, "these columns cannot be those of an Iceberg table: %w", err)
	}
	nextID := 0
	for _, s := range known {
		if s.Equals(p.schema.Schema) {
			p.schema = s
			return nil
		}
		nextID = max(nextID, s.ID+1)
	}
	p.schema.ID = nextID
	// The new schema is stored from here, so its defaults must be the exact ones.
	p.schema.Schema = ice.NewSchemaWithIdentifiers(nextID, identifiers, fields...)
	return nil
}

func (p *plan) chooseSpec(r lake.Request) error {
	if p.base != nil && len(r.PartitionBy) == 0 {
		p.spec = p.base.spec
		return nil
	}
	fields, err := parsePartitioning(r.PartitionBy, p.schema.Schema)
	if err != nil {
		return err
	}
	if p.base != nil {
		have := strings.Join(partitionWords(p.base.spec, p.base.schema.Schema), ", ")
		switch {
		case slices.EqualFunc(activeFields(p.base.spec), fields, sameSource):
			p.spec = p.base.spec
			return nil
		case r.Operation != lake.Overwrite:
			return errs.New(errs.Invalid, "the table is partitioned by (%s), which only an overwrite can change", have)
		case p.version == 1:
			return errs.New(errs.Unsupported, "changing the partitioning of a table of Iceberg's version 1 is not supported")
		}
	}
	p.spec, err = specWith(fields, p.schema.Schema, p.base)
	return err
}

// checkUsedColumns refuses a schema that breaks the table's partitioning, its sort order or its identifier.
func (p *plan) checkUsedColumns() error {
	if p.schema == p.base.schema {
		return nil
	}
	uses, err := p.sortedColumns()
	if err != nil {
		return err
	}
	for _, id := range p.base.schema.IdentifierFieldIDs {
		uses[id] = "identifies the table's rows"
	}
	for _, field := range activeFields(p.spec) {
		uses[field.SourceID()] = "partitions the table"
	}
	for _, id := range sortedKeys(uses) {
		if _, isKept := p.schema.FindTypeByID(id); !isKept {
			name, _ := p.base.schema.FindColumnName(id)
			return errs.New(errs.Invalid, "column %q %s, so it cannot be dropped or take another type", name, uses[id])
		}
	}
	return p.checkPartitionedDates()
}

// sortedColumns returns the IDs of the columns in the table's sort order, each with words for that use.
func (p *plan) sortedColumns() (map[int]string, error) {
	var defaultID int
	var orders []struct {
		ID     int `json:"order-id"`
		Fields []struct {
			SourceID int `json:"source-id"`
		} `json:"fields"`
	}
	doc := p.base.doc
	if err := cmp.Or(doc.decode("default-sort-order-id", &defaultID), doc.decode("sort-orders", &orders)); err != nil {
		return nil, damaged(p.base.path, err)
	}
	uses := map[int]string{}
	for _, order := range orders {
		for _, field := range order.Fields {
			if order.ID == defaultID && field.SourceID != 0 {
				uses[field.SourceID] = "is in the table's sort order"
			}
		}
	}
	return uses, nil
}

// checkPartitionedDates refuses to promote a date whose partition values would change with it.
func (p *plan) checkPartitionedDates() error {
	for _, spec := range p.base.specs {
		for _, field := range activeFields(spec) {
			before, _ := p.base.schema.FindTypeByID(field.SourceID())
			after, isKept := p.schema.FindFieldByID(field.SourceID())
			_, keepsValues := field.Transform.(ice.TimeTransform)
			if isKept && !keepsValues && (ice.DateType{}).Equals(before) && !before.Equals(after.Type) {
				return errs.New(errs.Invalid, "column %q partitions the table, so it must stay a DATE", after.Name)
			}
		}
	}
	return nil
}

func (p *plan) layout() (*lake.Layout, error) {
	fields, err := p.base.fieldsOf(p.schema)
	if err != nil {
		return nil, err
	}
	layout := &lake.Layout{
		Access:   p.base.access,
		DataDir:  plainPath(p.base.dataDir()),
		Columns:  columnsOf(fields),
		Defaults: map[int]*column.Vector{},
		Plan:     p,
	}
	layout.Stored = p.storedColumns(layout.Columns)
	layout.Check = func(b *column.Batch) error { return checkWidths(layout.Stored, b.Cols) }
	for i, f := range fields {
		value, err := p.schema.defaultOf(f, writeDefault)
		if err != nil {
			return nil, damaged(p.base.path, errs.New(errs.Data, "column %q: %w", f.Name, err))
		}
		if value != nil {
			layout.Defaults[i] = value
		}
	}
	layout.Partition, err = layoutOf(p.spec, fields)
	layout.PartitionOf = func(file *lake.File) []*column.Vector { return p.partitionOf(file, layout.Partition) }
	return layout, err
}

// storedColumns returns columns as files have them. A fixed type has its width there, and an unknown one no ID,
// since readers expect no values of it.
func (p *plan) storedColumns(columns []column.Field) []column.Field {
	stored := slices.Clone(columns)
	for i, c := range stored {
		declared, _ := p.schema.FindTypeByID(lake.IDOf(c))
		switch declared := declared.(type) {
		case ice.FixedType:
			stored[i].Type = &column.Type{Kind: column.Blob, Size: int32(declared.Len())}
		case ice.UnknownType:
			stored[i] = column.Field{Name: c.Name, Type: c.Type}
		default:
			if !c.Type.IsAnnotated() && c.Type.IsNested() {
				stored[i].Type = &column.Type{Kind: c.Type.Kind, Fields: p.storedColumns(c.Type.Fields)}
			}
		}
	}
	return stored
}

// checkWidths refuses a value of another length than its fixed type has.
func checkWidths(stored []column.Field, values []*column.Vector) error {
	for i, f := range stored {
		v := values[i]
		if !hasFixed(f) {
			continue
		}
		if f.Type.IsNested() {
			if err := checkWidths(f.Type.Fields, v.Expand().Compact().Kids); err != nil {
				return err
			}
			continue
		}
		for row := range v.Len {
			if !v.IsNull(row) && len(v.Bytes(row)) != int(f.Type.Size) {
				return errs.New(errs.Data, "%q takes exactly %d bytes, and a value has %d", f.Name, f.Type.Size, len(v.Bytes(row)))
			}
		}
	}
	return nil
}

func hasFixed(f column.Field) bool {
	isFixed := f.Type.Kind == column.Blob && f.Type.Size > 0
	return !f.Type.IsAnnotated() && (isFixed || slices.ContainsFunc(f.Type.Fields, hasFixed))
}

// partitionOf implements lake.Layout.PartitionOf. A file of an older spec has a partition too, if that spec has all
// the fields of the current one.
func (p *plan) partitionOf(file *lake.File, layout []lake.PartitionField) []*column.Vector {
	stored := file.Entry.(*fileEntry).DataFile()
	values := stored.Partition()
	partition := make([]*column.Vector, len(layout))
	for i, field := range activeFields(p.spec) {
		value, isStated := values[field.FieldID]
		if !isStated {
			return nil
		}
		partition[i] = scalarOf(layout[i].Type, value)
		if partition[i] == nil {
			return nil
		}
	}
	return partition
}

func sortedKeys[V any](m map[int]V) []int { return slices.Sorted(maps.Keys(m)) }
