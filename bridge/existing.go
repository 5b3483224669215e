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
	"github.com/ursusbridge/ursusbridge/internal/export/fit"
	"github.com/ursusbridge/ursusbridge/internal/export/hive"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/filetype"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// member is one file of the plain dataset that a job adds to.
type member struct {
	storage.Entry
	name   string  // below the destination
	footer *footer // shared with the files that agree with it
}

// footer is what an existing file says of its dataset. Another program's has no Keys: it does not record their types.
type footer struct {
	signature
	fields           []column.Field // with the partition columns that it describes, in their places
	empty            bool
	parquetIntervals bool // it has Parquet's own INTERVAL
}

// readMembers lists a locked dataset, and reads its footers. Of our files with one fingerprint it reads only one.
func readMembers(ctx context.Context, access storage.Access, dest string) ([]member, error) {
	files, err := access.LockedMembers(ctx, dest, filetype.Parquet)
	if err != nil {
		return nil, err
	}
	type family struct {
		fingerprint string
		depth       int
	}
	members := make([]member, len(files))
	models := make([]*member, len(files)) // whose footer each one has
	firsts := map[family]*member{}
	var toRead []*member
	for i, file := range files {
		m := &members[i]
		*m = member{Entry: file, name: storage.NameBelow(dest, file)}
		kin := family{storage.FingerprintOf(m.name), strings.Count(m.name, "/")}
		if kin.fingerprint == "" || firsts[kin] == nil {
			firsts[kin] = m
			toRead = append(toRead, m)
		}
		models[i] = firsts[kin]
	}
	var distinct sync.Map
	err = storage.Each(ctx, storage.CallsAtOnce, toRead, func(_ context.Context, m *member) error {
		f, err := readFooter(ctx, access, dest, *m)
		if err != nil {
			return err
		}
		shared, _ := distinct.LoadOrStore(fmt.Sprintf("%q %q %t %t", f.Keys, f.Columns, f.empty, f.parquetIntervals), f)
		m.footer = shared.(*footer)
		return nil
	})
	for i, model := range models {
		members[i].footer = model.footer
	}
	return members, err
}

func readFooter(ctx context.Context, access storage.Access, dest string, m member) (*footer, error) {
	stored, err := access.Open(ctx, m.Path)
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	f, err := parquetio.Open(stored, stored.Size(), parquetio.OpenOptions{Name: m.Path})
	if err != nil {
		return nil, err
	}
	stated, err := hive.Decode(f.Metadata()[hive.MetadataKey])
	if err != nil {
		return nil, err
	}
	// The destination may be one partition of a larger dataset, whose outer columns are not ours to check.
	stated = stated[max(len(stated)-len(hive.Split(m.name)), 0):]
	var keyFields []arrow.Field
	for _, c := range stated {
		keyFields = append(keyFields, c.Field)
	}
	keys, err := column.FromArrow(arrow.NewSchema(keyFields, nil))
	if err != nil {
		return nil, err
	}
	fields, err := column.FromArrow(f.Schema())
	if err != nil {
		return nil, mismatchError(dest, m.name, err)
	}
	fields = column.Categorize(fields, f.Schema(), func(leaf int) arrow.ArrayData {
		values, failure := parquetprivate.Categories(f, leaf)
		err = cmp.Or(err, failure)
		return values
	})
	return &footer{
		signature:        signature{Keys: describe(keys), Columns: describe(fields)},
		fields:           withKeys(column.WithoutUnusedCategories(fields), keys, stated),
		empty:            f.NumRows() == 0,
		parquetIntervals: parquetprivate.ParquetIntervals(f),
	}, err
}

// withKeys puts the partition columns that a file does not hold where its footer says they belong.
func withKeys(fields, keys []column.Field, stated []hive.Column) []column.Field {
	byPosition := column.Sequence(0, len(keys))
	slices.SortFunc(byPosition, func(a, b int32) int { return cmp.Compare(stated[a].Position, stated[b].Position) })
	for _, i := range byPosition {
		if fit.IndexOf(fields, keys[i].Name) < 0 {
			fields = slices.Insert(fields, min(stated[i].Position, len(fields)), keys[i])
		}
	}
	return fields
}

func mismatchError(dest, name string, why error) error {
	return errs.New(errs.KindOf(why), "cannot add to %s, whose file %s does not match: %w", dest, name, why)
}

// conventionsOf describes a dataset of at least one file.
func conventionsOf(dest string, members []member, merge bool) (*conventions, error) {
	first := members[0]
	c := &conventions{First: first.name, Columns: first.footer.fields, Keys: keysOf(first.name)}
	c.Placeholder = len(members) == 1 && first.footer.empty && !strings.Contains(first.name, "/")
	isStored := func(key string) bool { return indexOfName(first.footer.Columns, key) >= 0 }
	c.KeysInFiles = slices.ContainsFunc(c.Keys, isStored)
	c.ParquetIntervals = first.footer.parquetIntervals && !c.Placeholder
	seen := map[*footer]bool{first.footer: true}
	for _, m := range members {
		if seen[m.footer] {
			continue
		}
		seen[m.footer] = true
		merged, err := datasetRules(merge).Merge(c.Columns, m.footer.fields)
		if err != nil {
			return nil, mismatchError(dest, m.name, err)
		}
		c.Columns = merged
	}
	return c, nil
}

// checkMembers refuses to add files of a shape to a dataset that has other partition columns anywhere or, unless it is
// to be merged, other columns.
func (d *dataset) checkMembers(s *shape) error {
	want := s.signature()
	keys, err := hive.Decode(want.Stated)
	if err != nil {
		return err
	}
	matched := map[*footer]bool{}
	for _, m := range d.members {
		why := cmp.Or(differentKeys(keysOf(m.name), want.Keys), d.differentValues(m.name, s, keys))
		if why == "" && !matched[m.footer] && !d.opts.MergeSchema {
			why = m.footer.misfit(want)
			matched[m.footer] = true
		}
		if why != "" {
			return mismatchError(d.dest, m.name, errs.New(errs.Invalid, "%s", why))
		}
	}
	return nil
}

// misfit says where a file's columns first differ from those of new files, or nothing.
func (f *footer) misfit(want signature) string {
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

// isOutdated reports whether a file must be written again, for other readers to read it together with new files.
func (f *footer) isOutdated(want signature) bool {
	getsItsType := func(c typedName) bool {
		at := indexOfName(want.Columns, c.Name)
		return c.Type == nullType && at >= 0 && want.Columns[at].Type != nullType
	}
	return f.misfit(want) != "" || slices.ContainsFunc(f.Columns, getsItsType)
}

// differentValues checks that a path's values fit the partition columns. To be replaced, a partition must also be
// spelled as we would spell it, or its old rows would stay beside the new.
func (d *datasetLayout) differentValues(path string, s *shape, keys []hive.Column) string {
	replacing := d.opts.Mode == ReplacePartitions
	values := hive.Split(path)
	for i, v := range values[:min(len(values), len(keys))] {
		parsed, err := hive.Parse(keys[i].Field.Type, []hive.Value{v})
		if err != nil {
			return err.Error()
		}
		if v.Doubtful() && (replacing || slices.Contains(s.upsertKeys, s.keys[i])) {
			return fmt.Sprintf("%s=%s may be a null or a text, so it cannot be replaced: overwrite the dataset", v.Key, v.Text)
		}
		if !replacing {
			continue
		}
		if ours, err := hive.Format(v.Key, parsed, 0); err == nil && ours != v {
			return fmt.Sprintf("partition column %q is spelled %q there and %q here: export it as text in that spelling",
				v.Key, v.Text, ours.Text)
		}
	}
	return ""
}

// keysOf returns the partition columns on a file's path.
func keysOf(path string) (keys []string) {
	for _, v := range hive.Split(path) {
		keys = append(keys, v.Key)
	}
	return keys
}

func differentKeys(there []string, keys []typedName) string {
	var here []string
	for _, k := range keys {
		here = append(here, k.Name)
	}
	if slices.EqualFunc(there, here, strings.EqualFold) {
		return ""
	}
	return fmt.Sprintf("the partition columns are %q there and %q here", there, here)
}
