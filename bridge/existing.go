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
)

// member is one file of the plain dataset that a job adds to.
type member struct {
	storage.Listed
	footer *footer // shared with the files that agree with it
}

// footer is what an existing file says of its dataset. Another program's has no Keys: it does not record their types.
type footer struct {
	signature
	fields           []column.Field // with the partition columns that it describes, in their places
	empty            bool
	parquetIntervals bool // it has Parquet's own INTERVAL
}

// readMembers reads the footers of a dataset's files. Of the sealed files with one fingerprint it reads only one.
func readMembers(ctx context.Context, access storage.Access, dest string, files []storage.Listed) ([]member, error) {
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
		m.Listed = file
		kin := family{file.SealedFingerprint(), strings.Count(file.Name, "/")}
		if kin.fingerprint == "" || firsts[kin] == nil {
			firsts[kin] = m
			toRead = append(toRead, m)
		}
		models[i] = firsts[kin]
	}
	var distinct sync.Map
	err := storage.Each(ctx, storage.CallsAtOnce, toRead, func(_ context.Context, m *member) error {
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

// errPolarsIntegers keeps a dataset from getting both forms of one column, which no other program could read.
var errPolarsIntegers = errs.New(errs.Invalid,
	"it has the 128-bit integers of Polars, which we write as decimals: overwrite the dataset with its own rows first")

func readFooter(ctx context.Context, access storage.Access, dest string, m member) (*footer, error) {
	path := storage.Join(dest, m.Name)
	stored, err := access.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	f, claim, err := openParquet(ctx, stored, path)
	defer claim.Release()
	if err != nil {
		return nil, err
	}
	if parquetprivate.Inspect(f).HasPolarsIntegers() {
		return nil, mismatchError(dest, m.Name, errPolarsIntegers)
	}
	stated, err := hive.Decode(f.Metadata()[hive.MetadataKey])
	if err != nil {
		return nil, err
	}
	// The destination may be one partition of a larger dataset, whose outer columns are not ours to check.
	stated = stated[max(len(stated)-len(hive.Split(m.Name)), 0):]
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
		return nil, mismatchError(dest, m.Name, err)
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
	c := &conventions{First: first.Name, Columns: first.footer.fields, Keys: keysOf(first.Name)}
	c.Placeholder = len(members) == 1 && first.footer.empty && !strings.Contains(first.Name, "/")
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
			return nil, mismatchError(dest, m.Name, err)
		}
		c.Columns = merged
	}
	return c, nil
}

// checkMembers refuses to add files of a shape to a dataset that has other partition columns anywhere or, unless it is
// to be merged, other columns.
func (d *dataset) checkMembers(s *shape) error {
	if err := d.checkPartitions(d.names, s); err != nil || d.opts.MergeSchema {
		return err
	}
	want := s.signature()
	matched := map[*footer]bool{}
	for _, m := range d.members {
		if matched[m.footer] {
			continue
		}
		if why := m.footer.misfit(want); why != "" {
			return mismatchError(d.dest, m.Name, errs.New(errs.Invalid, "%s", why))
		}
		matched[m.footer] = true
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
