package bridge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/hive"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// footer is what an existing file says of its dataset. Another program's has no Keys: it does not record their types.
type footer struct {
	signature
	empty            bool
	parquetIntervals bool // it has Parquet's own INTERVAL
}

// readExisting reads the footer of every file in the destination. Files that agree share one description.
func (j *Job) readExisting(ctx context.Context) error {
	files, err := j.caller.Access.DestinationMembers(ctx, j.dest)
	if err != nil || len(files) == 0 {
		return err
	}
	positions := make([]int, len(files))
	for i, file := range files {
		positions[i] = i
		j.names = append(j.names, storage.NameBelow(j.dest, file))
	}
	j.existing = make([]*footer, len(files))
	var distinct sync.Map
	err = storage.Each(ctx, storage.CallsAtOnce, positions, func(_ context.Context, i int) error {
		f, err := j.readFooter(ctx, files[i])
		if err != nil {
			return err
		}
		shared, _ := distinct.LoadOrStore(fmt.Sprintf("%q %q %t %t", f.Keys, f.Columns, f.empty, f.parquetIntervals), f)
		j.existing[i] = shared.(*footer)
		return nil
	})
	if err != nil {
		return err
	}
	// Readers take a dataset's columns from its first file.
	isStored := func(v hive.Value) bool { return indexOfName(j.existing[0].Columns, v.Key) >= 0 }
	j.keysInFiles = slices.ContainsFunc(hive.Split(j.names[0]), isStored)
	j.parquetIntervals = j.existing[0].parquetIntervals && !j.hasOnlyPlaceholder()
	return nil
}

func (j *Job) readFooter(ctx context.Context, file storage.Entry) (*footer, error) {
	name := storage.NameBelow(j.dest, file)
	stored, err := j.caller.Access.Open(ctx, file.Path)
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	f, err := parquetio.Open(stored, stored.Size(), parquetio.OpenOptions{Name: file.Path})
	if err != nil {
		return nil, err
	}
	columns, err := hive.Decode(f.Metadata()[hive.MetadataKey])
	if err != nil {
		return nil, err
	}
	// The destination may be one partition of a larger dataset, whose outer columns are not ours to check.
	var stated []arrow.Field
	for _, c := range columns[max(len(columns)-len(hive.Split(name)), 0):] {
		stated = append(stated, c.Field)
	}
	keys, err := column.FromArrow(arrow.NewSchema(stated, nil))
	if err != nil {
		return nil, err
	}
	fields, err := column.FromArrow(f.Schema())
	if err != nil {
		return nil, errs.New(errs.KindOf(err), "cannot add to %s, whose file %s does not match: %w", j.dest, name, err)
	}
	fields = column.Categorize(fields, f.Schema(), func(leaf int) arrow.ArrayData {
		values, failure := parquetprivate.Categories(f, leaf)
		err = cmp.Or(err, failure)
		return values
	})
	return &footer{
		signature:        signature{Keys: describe(keys), Columns: describe(fields)},
		empty:            f.NumRows() == 0,
		parquetIntervals: parquetprivate.ParquetIntervals(f),
	}, err
}

// hasOnlyPlaceholder reports whether the dataset is just the file without rows that an empty export leaves.
func (j *Job) hasOnlyPlaceholder() bool {
	return len(j.names) == 1 && j.existing[0].empty && !strings.Contains(j.names[0], "/")
}

// checkExisting refuses to add to a dataset of another shape. If the dataset holds only the file without rows that an
// empty export leaves, it returns that file as the placeholder, which the first rows replace.
func (j *Job) checkExisting(want signature) (placeholder []string, err error) {
	keys, err := hive.Decode(want.Stated)
	if err != nil {
		return nil, err
	}
	if j.hasOnlyPlaceholder() {
		placeholder = j.names
	}
	for i, name := range j.names {
		have := j.existing[i]
		var why string
		if placeholder != nil {
			why = have.missingKey(want.Keys)
		} else {
			why = differentKeys(name, want.Keys)
		}
		if why == "" {
			why = cmp.Or(have.difference(want), differentValues(name, keys, j.mode == ReplacePartitions))
		}
		if why != "" {
			return nil, errs.New(errs.Invalid, "cannot add to %s, whose file %s does not match: %s", j.dest, name, why)
		}
	}
	return placeholder, nil
}

// missingKey checks a placeholder, which has no directories and so stores the partition columns with the others.
func (f *footer) missingKey(keys []typedName) string {
	for _, key := range keys {
		if indexOfName(f.Columns, key.Name) < 0 {
			return "a partition column is missing there"
		}
	}
	return ""
}

func (f *footer) difference(want signature) string {
	if why := difference(f.Keys, want.Keys); why != "" && len(f.Keys) > 0 {
		return "partition " + why
	}
	var others []typedName
	for _, c := range f.Columns {
		at := indexOfName(want.Keys, c.Name)
		if at < 0 {
			others = append(others, c)
		} else if !c.fits(want.Keys[at]) {
			return fmt.Sprintf("partition column %q is %s there and %s here", c.Name, c.Type, want.Keys[at].Type)
		}
	}
	return difference(others, want.Columns)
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
			return fmt.Sprintf("partition column %q is spelled %q there and %q here: export it as text in that spelling",
				v.Key, v.Text, ours.Text)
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
