package bridge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/export/hive"
)

// checkPartitions refuses to add files of a shape to a dataset whose files, which have these names, lie in partitions
// with other columns or with values that do not fit.
func (l *datasetLayout) checkPartitions(names []string, s *shape) error {
	want := s.signature()
	keys, err := hive.Decode(want.Stated)
	if err != nil {
		return err
	}
	check := partitionCheck{shape: s, keys: keys, replacing: l.opts.Mode == ReplacePartitions}
	for _, key := range want.Keys {
		check.keyNames = append(check.keyNames, key.Name)
	}
	// Values are much faster to parse together. Only a failure needs to know whose they are.
	const namesAtOnce = 1024
	for some := range slices.Chunk(names, namesAtOnce) {
		if check.misfit(some) == "" {
			continue
		}
		for _, name := range some {
			if why := check.misfit([]string{name}); why != "" {
				return mismatchError(l.dest, name, errs.New(errs.Invalid, "%s", why))
			}
		}
	}
	return nil
}

// partitionCheck compares the directories of existing files with the partition columns of a shape.
type partitionCheck struct {
	shape     *shape
	keyNames  []string
	keys      []hive.Column
	replacing bool
}

// misfit says what is wrong with the directories of some file, or nothing.
func (c partitionCheck) misfit(names []string) string {
	columns := make([][]hive.Value, len(c.keyNames))
	for i := range columns {
		columns[i] = make([]hive.Value, 0, len(names))
	}
	var values []hive.Value
	isKey := func(v hive.Value, key string) bool { return strings.EqualFold(v.Key, key) }
	for _, name := range names {
		values = slices.AppendSeq(values[:0], hive.Values(name))
		if !slices.EqualFunc(values, c.keyNames, isKey) {
			return differentKeys(keysOf(name), c.keyNames)
		}
		for i, v := range values {
			columns[i] = append(columns[i], v)
		}
	}
	for i, values := range columns[:min(len(columns), len(c.keys))] {
		if why := c.differentValues(i, values); why != "" {
			return why
		}
	}
	return ""
}

// differentValues checks that values fit a partition column. To be replaced, a partition must also be spelled as we
// would spell it, or its old rows would stay beside the new.
func (c partitionCheck) differentValues(key int, values []hive.Value) string {
	parsed, err := hive.Parse(c.keys[key].Field.Type, values)
	if err != nil {
		return err.Error()
	}
	losesRows := c.replacing || slices.Contains(c.shape.upsertKeys, c.shape.keys[key])
	for row, v := range values {
		if v.Doubtful() && losesRows {
			return fmt.Sprintf("%s=%s may be a null or a text, so it cannot be replaced: overwrite the dataset", v.Key, v.Text)
		}
		if !c.replacing {
			continue
		}
		if ours, err := hive.Format(v.Key, parsed, row); err == nil && ours != v {
			return fmt.Sprintf("partition column %q is spelled %q there and %q here: export it as text in that spelling",
				v.Key, v.Text, ours.Text)
		}
	}
	return ""
}

// keysOf returns the partition columns on a file's path.
func keysOf(path string) (keys []string) {
	for v := range hive.Values(path) {
		keys = append(keys, v.Key)
	}
	return keys
}

func differentKeys(there, here []string) string {
	if slices.EqualFunc(there, here, strings.EqualFold) {
		return ""
	}
	return fmt.Sprintf("the partition columns are %q there and %q here", there, here)
}

// respelled sends new files to the directories that their partitions have among the files with these names.
func (l *datasetLayout) respelled(parts []part, names []string) []part {
	dirs := make([]string, len(parts))
	for i, p := range parts {
		dirs[i] = p.Dir
	}
	for i, dir := range hive.Respell(dirs, names, l.opts.Mode == ReplacePartitions) {
		parts[i].Dir = dir
	}
	return parts
}
