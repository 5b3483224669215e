package files

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/hive"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
)

// pathOptions say which columns a file's path gives.
type pathOptions struct {
	hive     *bool  // whether to read key=value directories; nil detects
	filename string // the name of a column of paths, if one is wanted
}

func (p *pathOptions) options() fileio.Options {
	return fileio.Options{
		"hive_partitioning": func(o *fileio.Option) { p.hive = new(o.Flag()) },
		"filename": func(o *fileio.Option) {
			if o.IsText() {
				p.filename = o.Text()
			} else if o.Flag() {
				p.filename = "filename"
			}
		},
	}
}

// addPathColumns adds the key=value directories, and the column of file names. A file that we partitioned
// states its keys, with their types and places. For other files, detect says whether to look.
func addPathColumns(members []*member, opts pathOptions, detect bool) error {
	foreign := make([][]hive.Value, len(members)) // the directories of each file that states no keys
	decoded := map[string][]hive.Column{}         // by the footer entry that states them
	for i, m := range members {
		var stated string
		if p := m.parquet(); p != nil {
			stated, _ = p.Metadata().GetValue(hive.MetadataKey)
		}
		switch {
		case opts.hive != nil && !*opts.hive:
		case stated != "":
			if err := m.addStated(stated, decoded); err != nil {
				return fileio.Named(m.Path, err)
			}
		case detect || opts.hive != nil:
			foreign[i] = hive.Split(m.Path)
		}
	}
	types := keyTypes(foreign, decoded)
	for i, m := range members {
		if err := m.addForeign(foreign[i], types); err != nil {
			return fileio.Named(m.Path, err)
		}
		if err := m.addFilename(opts.filename); err != nil {
			return err
		}
	}
	return nil
}

// keyTypes chooses a type for each key in the directories of other programs' files.
func keyTypes(foreign [][]hive.Value, decoded map[string][]hive.Column) map[string]arrow.DataType {
	byKey := map[string][]hive.Value{}
	for _, values := range foreign {
		for _, v := range values {
			byKey[v.Key] = append(byKey[v.Key], v)
		}
	}
	types := map[string]arrow.DataType{}
	for key, values := range byKey {
		types[key] = hive.Infer(values)
	}
	// Where we have added to another program's dataset, our files know the type.
	for _, stated := range slices.Sorted(maps.Keys(decoded)) {
		for _, key := range decoded[stated] {
			if _, err := hive.Parse(key.Field.Type, byKey[key.Field.Name]); err == nil {
				types[key.Field.Name] = key.Field.Type
			}
		}
	}
	return types
}

// addForeign adds the directories of another program's file as its last columns. Of a repeated key, the innermost wins.
func (m *member) addForeign(values []hive.Value, types map[string]arrow.DataType) error {
	for i, v := range values {
		if slices.ContainsFunc(values[i+1:], func(inner hive.Value) bool { return inner.Key == v.Key }) {
			continue
		}
		if v.Doubtful() && types[v.Key].ID() == arrow.STRING && !m.spellsNullBare() {
			v.Null = false
		}
		if err := m.addKey(arrow.Field{Name: v.Key, Type: types[v.Key]}, v, len(m.columns)); err != nil {
			return err
		}
	}
	return nil
}

// spellsNullBare reports whether the file's writer names a null's directory key=NULL.
func (m *member) spellsNullBare() bool {
	p := m.parquet()
	return p != nil && oldDuckDB.MatchString(p.CreatedBy())
}

var oldDuckDB = regexp.MustCompile(`^DuckDB($| version v?[01]\.)`)

func (m *member) addFilename(name string) error {
	if name == "" {
		return nil
	}
	if m.has(name) {
		return errs.New(errs.Invalid, "%s has a column %q: give the filename option another name", m.Path, name)
	}
	t := column.Of(column.String)
	value := column.Strings(t, strings.ToValidUTF8(m.Path, "\ufffd"))
	m.columns = append(m.columns, memberColumn{Field: column.Field{Name: name, Type: t}, value: value})
	return nil
}

// addStated adds the partition columns that a footer states, each at its place. decoded saves decoding an entry again.
func (m *member) addStated(stated string, decoded map[string][]hive.Column) error {
	if decoded[stated] == nil {
		keys, err := hive.Decode(stated)
		if err != nil {
			return err
		}
		slices.SortFunc(keys, func(a, b hive.Column) int { return a.Position - b.Position })
		decoded[stated] = keys
	}
	values := hive.Split(m.Path)
	slices.Reverse(values)
	for _, key := range decoded[stated] {
		// A file that was moved out of its directories has lost the column.
		if at := slices.IndexFunc(values, func(v hive.Value) bool { return v.Key == key.Field.Name }); at >= 0 {
			if err := m.addKey(key.Field, values[at], key.Position); err != nil {
				return err
			}
		}
	}
	return nil
}

// addKey inserts a partition column, unless the file stores that column too.
func (m *member) addKey(f arrow.Field, v hive.Value, position int) error {
	if m.has(f.Name) {
		return nil
	}
	fields, err := column.FromArrow(arrow.NewSchema([]arrow.Field{f}, nil))
	if err != nil {
		return err
	}
	parsed, err := hive.Parse(f.Type, []hive.Value{v})
	if err != nil {
		return err
	}
	value, err := new(column.Importer).Vector(parsed.Data(), fields[0].Type)
	m.columns = slices.Insert(m.columns, min(position, len(m.columns)), memberColumn{Field: fields[0], value: value})
	return err
}
