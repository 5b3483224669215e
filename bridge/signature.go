package bridge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/hive"
	"github.com/ursusbridge/ursusbridge/internal/storage"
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

// fits is equality, except that a file without values cannot tell their type, or their categories.
func (a typedName) fits(b typedName) bool {
	const enum = "ENUM("
	return a.Name == b.Name && (a.Type == b.Type || a.Type == "NULL" ||
		strings.HasPrefix(a.Type, enum) && strings.HasPrefix(b.Type, enum) && (a.Type == enum+")" || b.Type == enum+")"))
}

// difference says where two lists of columns first differ, or nothing.
func difference(there, here []typedName) string {
	at := func(list []typedName, i int) string {
		if i >= len(list) {
			return "missing"
		}
		return fmt.Sprintf("%q %.1000s", list[i].Name, list[i].Type)
	}
	for i := range max(len(there), len(here)) {
		if i >= min(len(there), len(here)) || !there[i].fits(here[i]) {
			return fmt.Sprintf("column %d is %s there and %s here", i+1, at(there, i), at(here, i))
		}
	}
	return ""
}

// checkExisting refuses to add to a dataset of another shape. It returns the file that stands for an empty result,
// if that is all the dataset holds.
func (j *Job) checkExisting(want signature) (placeholder []string, err error) {
	keys, err := hive.Decode(want.Stated)
	if err != nil {
		return nil, err
	}
	for i, name := range j.names {
		have, why := j.existing[i], ""
		if len(j.names) == 1 && have.empty && !strings.Contains(name, "/") {
			if placeholder = j.names; slices.ContainsFunc(want.Keys, func(k typedName) bool {
				return !slices.ContainsFunc(have.Columns, func(c typedName) bool { return c.Name == k.Name })
			}) {
				why = "a partition column is missing there"
			}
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

// footer is what an existing file says of its dataset. Another program's has no Keys: it does not record their types.
type footer struct {
	signature
	empty bool
}

func (f *footer) difference(want signature) string {
	if why := difference(f.Keys, want.Keys); why != "" && len(f.Keys) > 0 {
		return "partition " + why
	}
	var others []typedName
	for _, c := range f.Columns {
		at := slices.IndexFunc(want.Keys, func(k typedName) bool { return k.Name == c.Name })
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

// footersAtOnce hides the latency of a disk or of S3.
const footersAtOnce = 16

// readExisting reads every file's footer. Files that agree share one description.
func (j *Job) readExisting(ctx context.Context) error {
	files, err := j.caller.Access.DestinationMembers(ctx, j.dest)
	if err != nil {
		return err
	}
	for _, file := range files {
		j.names = append(j.names, storage.NameBelow(j.dest, file))
	}
	j.existing = make([]*footer, len(j.names))
	var distinct sync.Map
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(footersAtOnce)
	for i := 0; i < len(j.names) && failed.Err() == nil; i++ {
		group.Go(func() (err error) {
			defer errs.Recover(&err)
			f, err := j.readFooter(ctx, files[i])
			if err == nil {
				shared, _ := distinct.LoadOrStore(fmt.Sprintf("%q %q %t", f.Keys, f.Columns, f.empty), f)
				j.existing[i] = shared.(*footer)
			}
			return err
		})
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil || len(j.names) == 0 {
		return err
	}
	// Readers take a dataset's columns from its first file.
	j.keysInFiles = slices.ContainsFunc(hive.Split(j.names[0]), func(v hive.Value) bool {
		return slices.ContainsFunc(j.existing[0].Columns, func(c typedName) bool { return c.Name == v.Key })
	})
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
	return &footer{signature{Keys: describe(keys), Columns: describe(fields)}, f.NumRows() == 0}, err
}
