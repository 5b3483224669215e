package bridge

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/errs"
	"github.com/ursusbridge/ursusbridge/internal/hive"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// signature is what the files of one dataset must agree on. Layouts and nullability are not part of it.
type signature struct {
	Keys    []typedName `json:"keys"`
	Columns []typedName `json:"columns"`
	Stated  string      `json:"stated"` // the keys, as a footer records them
}

type typedName struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

func describe(fields []column.Field) []typedName {
	names := make([]typedName, len(fields))
	for i, f := range fields {
		names[i] = typedName{f.Name, f.Type.String()}
	}
	return names
}

func describeArrow(fields []arrow.Field) ([]typedName, error) {
	mapped, err := column.FromArrow(arrow.NewSchema(fields, nil))
	return describe(mapped), err
}

// difference says where two lists of columns first differ, or nothing.
func difference(there, here []typedName) string {
	at := func(list []typedName, i int) string {
		if i >= len(list) {
			return "missing"
		}
		return fmt.Sprintf("%q %s", list[i].Name, list[i].Type)
	}
	for i := range max(len(there), len(here)) {
		if at(there, i) != at(here, i) {
			return fmt.Sprintf("column %d is %s there and %s here", i+1, at(there, i), at(here, i))
		}
	}
	return ""
}

// checkExisting refuses to add to a dataset of another shape. It returns the file that stands for an empty result,
// if that is all the dataset holds. It reads every path, and the footers of the first file and the last.
func (j *Job) checkExisting(ctx context.Context, want signature) (placeholder []string, err error) {
	names := j.dataset.Existing()
	if j.mode < Append || len(names) == 0 {
		return nil, nil
	}
	mismatch := func(name, why string) error {
		return errs.New(errs.Invalid, "cannot add to %s, whose file %s does not match: %s", j.dest, name, why)
	}
	for _, name := range slices.Compact([]string{names[0], names[len(names)-1]}) {
		have, rows, err := j.readSignature(ctx, name)
		if err != nil {
			return nil, err
		}
		if len(names) == 1 && rows == 0 && !strings.Contains(name, "/") {
			var keys []typedName
			have.Columns = slices.DeleteFunc(have.Columns, func(c typedName) bool {
				isKey := slices.Contains(want.Keys, c)
				if isKey {
					keys = append(keys, c)
				}
				return isKey
			})
			if placeholder = names; len(keys) != len(want.Keys) {
				return nil, mismatch(name, "a partition column is missing there, or has another type")
			}
		} else if why := differentKeys(name, want.Keys); why != "" {
			return nil, mismatch(name, why)
		}
		if why := difference(have.Keys, want.Keys); why != "" && len(have.Keys) > 0 {
			return nil, mismatch(name, "partition "+why)
		}
		if why := difference(have.Columns, want.Columns); why != "" {
			return nil, mismatch(name, why)
		}
	}
	keys, err := hive.Decode(want.Stated)
	if err != nil || placeholder != nil {
		return placeholder, err
	}
	for _, name := range names {
		why := differentKeys(name, want.Keys)
		if why == "" {
			why = differentValues(name, keys, j.mode == ReplacePartitions)
		}
		if why != "" {
			return nil, mismatch(name, why)
		}
	}
	return nil, nil
}

// differentValues checks that a path's values fit the partition columns. To be replaced, a partition must also be
// spelled as we would spell it, or its old rows would stay beside the new.
func differentValues(path string, keys []hive.Column, replacing bool) string {
	values := hive.Split(path)
	for i, v := range values[:min(len(values), len(keys))] {
		parsed, err := hive.Parse(keys[i].Field.Type, []hive.Value{v})
		if err != nil {
			return err.Error()
		}
		if !replacing {
			continue
		}
		if v.Doubtful() {
			return fmt.Sprintf("%s=%s may be a null or a text, so it cannot be replaced: overwrite the dataset", v.Key, v.Text)
		}
		if ours, err := hive.Format(v.Key, parsed, 0); err == nil && ours != v {
			return fmt.Sprintf("partition column %q is spelled %q there and %q here: export it as text in that spelling", v.Key, v.Text, ours.Text)
		}
	}
	return ""
}

func differentKeys(path string, keys []typedName) string {
	var there, here []string
	for _, v := range hive.Split(path) {
		there = append(there, v.Key)
	}
	for _, k := range keys {
		here = append(here, k.Name)
	}
	if slices.Equal(there, here) {
		return ""
	}
	return fmt.Sprintf("the partition columns are %q there and %q here", there, here)
}

// readSignature has no keys for another program's file, which does not record their types.
func (j *Job) readSignature(ctx context.Context, name string) (s signature, rows int64, err error) {
	stored, err := j.dataset.OpenExisting(ctx, name)
	if err != nil {
		return s, 0, err
	}
	defer stored.Close()
	f, err := parquetio.Open(stored, stored.Size(), parquetio.OpenOptions{Name: strings.TrimSuffix(j.dest, "/") + "/" + name})
	if err != nil {
		return s, 0, err
	}
	columns, err := hive.Decode(f.Metadata()[hive.MetadataKey])
	if err != nil {
		return s, 0, err
	}
	// The destination may be one partition of a larger dataset, whose outer columns are not ours to check.
	var keys []arrow.Field
	for _, c := range columns[max(len(columns)-len(hive.Split(name)), 0):] {
		keys = append(keys, c.Field)
	}
	if s.Keys, err = describeArrow(keys); err == nil {
		s.Columns, err = describeArrow(f.Schema().Fields())
	}
	return s, f.NumRows(), err
}
