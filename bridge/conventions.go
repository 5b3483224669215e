package bridge

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/notes"
	"github.com/ursusbridge/ursusbridge/internal/base/pick"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/fit"
)

// conventions are what new files must have in common with those of a plain dataset. Other readers take a dataset's
// columns from its first file.
type conventions struct {
	First string `json:"first"` // the name of that file
	// Columns lacks the partition columns whose types no file records.
	Columns portableFields `json:"columns"`
	Keys    []string       `json:"keys"` // the partition columns

	// Placeholder says that the dataset is only the file without rows that an empty export leaves. That has no
	// directories, and holds the partition columns like any others.
	Placeholder      bool `json:"placeholder"`
	KeysInFiles      bool `json:"keys_in_files"`     // as in the files of Polars
	ParquetIntervals bool `json:"parquet_intervals"` // intervals are Parquet's own INTERVAL, as DuckDB writes them
}

// datasetRules say how the columns of a plain dataset may change. Its files are rewritten, so any type can widen.
// Without merging, only a column that has never had a value can still get its type or its categories.
func datasetRules(merge bool) fit.Rules {
	return fit.Rules{
		AddsNothing: !merge,
		Widens: func(from, _ *column.Type) bool {
			return merge || from.Kind == column.Null || from.Kind == column.Enum && from.Categories.Len() == 0
		},
	}
}

// columnsFor returns the columns that the dataset has once a source is added to it.
func (c *conventions) columnsFor(s *shape, merge bool) ([]column.Field, error) {
	have := slices.Clone(c.Columns)
	for _, at := range slices.Sorted(slices.Values(s.keys)) {
		key := s.fields[at]
		if fit.IndexOf(have, key.Name) >= 0 {
			continue
		}
		if c.Placeholder {
			return nil, errs.New(errs.Invalid, "the partition column %q is missing there", key.Name)
		}
		key.Name = c.Keys[slices.Index(s.keys, at)]
		have = slices.Insert(have, min(at, len(have)), key)
	}
	columns, err := datasetRules(merge).Merge(have, s.fields)
	if err != nil {
		return nil, err
	}
	for i, f := range columns {
		own := fit.IndexOf(s.fields, f.Name)
		switch {
		case own >= 0 && s.fields[own].Type.Equal(f.Type): // the source's has the order of its categories
			columns[i].Type = s.fields[own].Type
			columns[i].Meta = s.fields[own].Meta
		case i < len(have) && f.Type != have[i].Type:
			columns[i].Meta = notes.Without(column.Opened(f).Meta)
		}
	}
	return nullable(columns), nil
}

// nullable returns fields that allow nulls at every depth, as the rows of any file may need.
func nullable(fields []column.Field) []column.Field {
	fields = slices.Clone(fields)
	for i, f := range fields {
		fields[i].NotNull = false
		if f.Type.IsAnnotated() || !f.Type.IsNested() {
			continue
		}
		t := *f.Type
		t.Fields = nullable(t.Fields)
		fields[i].Type = &t
	}
	return fields
}

// apply converts a source to the dataset's columns, or refuses it.
func (c *conventions) apply(s *shape, opts Options) error {
	var keys []string
	for _, key := range pick.At(s.fields, s.keys) {
		keys = append(keys, key.Name)
	}
	if why := differentKeys(c.Keys, keys); why != "" && !c.Placeholder {
		return errs.New(errs.Invalid, "%s", why)
	}
	columns, err := c.columnsFor(s, opts.MergeSchema)
	if err != nil {
		return err
	}
	if opts.Compat == CompatSpark {
		if err := checkForSpark(columns, c.ParquetIntervals); err != nil {
			return err
		}
	}
	if err := s.findUpsertKeys(columns, opts.UpsertBy); err != nil {
		return err
	}
	isSame := func(a, b column.Field) bool { return a.Name == b.Name && a.Type.Equal(b.Type) }
	if slices.EqualFunc(s.fields, columns, isSame) {
		return nil
	}
	return adviseMerging(s.convert(columns, fit.Options{FillMissing: opts.MergeSchema}), opts)
}

// adviseMerging adds the way out to the refusal of a column that only one side has.
func adviseMerging(err error, opts Options) error {
	option := opts.caller().MergeSchema
	if !errors.Is(err, fit.ErrColumns) || opts.MergeSchema || option == "" {
		return err
	}
	return fmt.Errorf("%w; to add columns or leave them null, use %s", err, option)
}
