package delta

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
	"github.com/ursusbridge/ursusbridge/internal/spell"
)

// The keys of a file's statistics. All but the first lead to an object that has the form of the schema.
const (
	rowsKey  = "numRecords"
	minKey   = "minValues"
	maxKey   = "maxValues"
	nullsKey = "nullCount"
)

// The sides of a range of values.
const (
	below = -1
	above = 1
)

// lookup returns what statistics in JSON have under one of the keys for a field.
func lookup(stats, key string, path lake.Path) gjson.Result {
	for _, f := range path {
		key += "." + gjson.Escape(physicalName(f))
	}
	return gjson.Get(stats, key)
}

// statedBound returns a bound as it is written, or nil.
func statedBound(stats, key string, path lake.Path) *column.Vector {
	bound := lookup(stats, key, path)
	switch bound.Type {
	case gjson.String:
		return parseValue(path.Leaf().Type, bound.Str)
	case gjson.Number, gjson.True, gjson.False:
		return parseValue(path.Leaf().Type, bound.Raw)
	}
	return nil
}

// statsOf returns what is certain about a field of a file that has some rows.
func (s *schema) statsOf(stats string, rows int64, path lake.Path) (out lake.Stats) {
	f := path.Leaf()
	if nulls := lookup(stats, nullsKey, path); nulls.Type == gjson.Number {
		out.NoNulls = nulls.Int() == 0
		out.AllNulls = nulls.Int() == rows
	}
	// The shortest digits of a FLOAT are another number once the column has been widened.
	if f.Type.Kind == column.Float64 && s.metadataOf(f)[typeChangesKey] != nil {
		return out
	}
	out.Min = loosened(statedBound(stats, minKey, path), below)
	out.Max = loosened(statedBound(stats, maxKey, path), above)
	return out
}

// loosened moves a bound outward by as much as writers are known to round it inward.
func loosened(bound *column.Vector, side int64) *column.Vector {
	if bound == nil {
		return nil
	}
	t := bound.Type
	switch {
	case t.Kind == column.Timestamp: // It is cut to milliseconds.
		micros := column.At[int64](bound, 0)
		moved := micros + side*(time.Millisecond.Microseconds()-1)
		if (moved > micros) != (side == above) {
			return nil
		}
		return column.Scalar(t, moved)
	case t.Kind == column.String && side == above:
		// It may be only a prefix. Some Spark versions add U+FFFD to that, which sorts below an emoji.
		return column.Strings(t, strings.TrimSuffix(bound.Text(0), "\ufffd")+"\xff")
	case t.Kind == column.Decimal: // delta-rs writes it by way of a double.
		const exactDigits = 14
		value := column.At[int128.Int](bound, 0)
		margin, _ := int128.Shift(value, -exactDigits)
		if int64(int128.Cmp(margin, int128.Int{})) == -side {
			margin = int128.Neg(margin)
		}
		moved, _ := int128.Add(value, margin) // 128 bits hold more than one and a half times the largest decimal.
		return column.Scalar(t, moved)
	}
	return bound
}

// put sets a value at a path, and makes the objects that lead to it.
func put(tree object, path []string, value any) {
	for _, name := range path[:len(path)-1] {
		if tree[name] == nil {
			tree[name] = object{}
		}
		tree = tree[name].(object)
	}
	tree[path[len(path)-1]] = value
}

// indexed lists the fields whose statistics the table's properties ask for.
func (s *schema) indexed(m *metadata) []lake.Path {
	const sparkDefault = 32
	limit := m.number("delta.dataSkippingNumIndexedCols", sparkDefault)
	chosen, areChosen := m.Configuration["delta.dataSkippingStatsColumns"]
	names := strings.Split(strings.ToLower(strings.ReplaceAll(chosen, "`", "")), ",")
	var paths []lake.Path
	eachField(s.fields, nil, func(path lake.Path) {
		if f := path.Leaf(); f.Type.Kind == column.Struct && !f.Type.IsVariant() || slices.Contains(s.partition, f) {
			return
		}
		covers := func(name string) bool {
			return strings.HasPrefix(strings.ToLower(path.String())+".", strings.TrimSpace(name)+".")
		}
		if areChosen && slices.ContainsFunc(names, covers) || !areChosen && (limit < 0 || int64(len(paths)) < limit) {
			paths = append(paths, path)
		}
	})
	return slices.DeleteFunc(paths, func(path lake.Path) bool { return path.Leaf().Type.IsNested() })
}

func physicalPath(path lake.Path) []string {
	names := make([]string, len(path))
	for i, f := range path {
		names[i] = physicalName(f)
	}
	return names
}

// encodeStats returns the statistics of a new file for some of its fields.
func encodeStats(file lake.DataFile, indexed []lake.Path) (string, error) {
	leaves := map[string]*lake.LeafStats{}
	for i, leaf := range file.Leaves {
		leaves[strings.Join(leaf.Path, "\x00")] = &file.Leaves[i]
	}
	stats := struct {
		Rows  int64  `json:"numRecords"`
		Min   object `json:"minValues"`
		Max   object `json:"maxValues"`
		Nulls object `json:"nullCount"`
	}{file.Rows, object{}, object{}, object{}}
	for _, path := range indexed {
		leaf := leaves[strings.Join(physicalPath(path), "\x00")]
		if leaf == nil {
			continue
		}
		put(stats.Nulls, leaf.Path, leaf.Nulls)
		low, high := boundJSON(leaf.Min, 0, below), boundJSON(leaf.Max, 0, above)
		if low != nil && high != nil {
			put(stats.Min, leaf.Path, low)
			put(stats.Max, leaf.Path, high)
		}
	}
	text, err := json.Marshal(stats)
	return string(text), err
}

// boundJSON returns a row of a bound for encoding/json, or nil if the log has no such bound. What it has to round, it
// rounds outward, so that a reader may take it at its word.
func boundJSON(v *column.Vector, row int, side int) any {
	if v == nil || v.IsNull(row) {
		return nil
	}
	t := v.Type
	switch {
	case t.Kind == column.String:
		return textBound(v.Text(row), side)
	case t.IsFloat():
		if value := spell.FloatAt(v, row); !math.IsNaN(value) && !math.IsInf(value, 0) {
			return value
		}
	case t.Kind == column.Bool || t.IsNumeric():
		return json.RawMessage(formatExact(v, row))
	case t.Kind == column.Date || t.Kind == column.Timestamp:
		return momentBound(v, row, side)
	}
	return nil
}

func momentBound(v *column.Vector, row int, side int) any {
	moment, ok := momentOf(v, row)
	rounded := moment.Truncate(time.Millisecond)
	if side == above && rounded.Before(moment) {
		rounded = rounded.Add(time.Millisecond)
	}
	switch {
	case !ok || rounded.Year() > maxYear:
		return nil
	case v.Type.Kind == column.Date:
		return rounded.Format(time.DateOnly)
	case v.Type.Zone == "":
		return rounded.Format("2006-01-02T15:04:05.000")
	}
	return rounded.Format("2006-01-02T15:04:05.000Z")
}

// textBound cuts long text, which keeps the log small. An upper bound then ends in the next higher character.
func textBound(text string, side int) any {
	const maxCharacters = 32
	var kept []rune
	rest := text
	for rest != "" && len(kept) < maxCharacters {
		character, size := utf8.DecodeRuneInString(rest)
		if character == utf8.RuneError && size == 1 { // Parquet's own bound was cut inside a character.
			break
		}
		kept = append(kept, character)
		rest = rest[size:]
	}
	if rest == "" || side == below {
		return string(kept)
	}
	if bound, ok := lake.TextAbove(kept); ok {
		return bound
	}
	return nil
}

// statsFromStruct returns in JSON the statistics that a checkpoint has as a row of a struct.
func statsFromStruct(stats *column.Vector, row int) string {
	if stats.IsNull(row) {
		return ""
	}
	var convert func(v *column.Vector, side int) any
	convert = func(v *column.Vector, side int) any {
		if v.Type.Kind != column.Struct || v.Type.IsVariant() || v.IsNull(row) {
			return boundJSON(v, row, side)
		}
		tree := object{}
		for i, f := range v.Type.Fields {
			if v == stats && f.Name == maxKey {
				tree[f.Name] = convert(v.Kids[i], above)
			} else {
				tree[f.Name] = convert(v.Kids[i], side)
			}
		}
		maps.DeleteFunc(tree, func(_ string, value any) bool { return value == nil })
		return tree
	}
	text, _ := json.Marshal(convert(stats, below)) // It holds only what JSON has.
	return string(text)
}

// statsAsStruct is the reverse of statsFromStruct, with a row for each action.
func (s *schema) statsAsStruct(m *metadata, actions []action) *column.Vector {
	long := column.Of(column.Int64)
	collect := func(t *column.Type, value func(stats string) *column.Vector) *column.Vector {
		b := column.NewBuilder(t, len(actions))
		for _, a := range actions {
			var v *column.Vector
			if a.Add != nil {
				v = value(a.Add.Stats)
			}
			if v == nil {
				b.AppendNull()
			} else {
				b.AppendFrom(v, 0)
			}
		}
		return b.Finish()
	}
	out := column.NewNested(column.StructOf(), len(actions), nil, nil)
	addField := func(key string, path lake.Path, t *column.Type) {
		values := collect(t, func(stats string) *column.Vector {
			found := lookup(stats, key, path)
			if !found.Exists() || found.Type == gjson.Null {
				return nil
			}
			return parseValue(t, cmp.Or(found.Str, strings.Trim(found.Raw, `"`)))
		})
		out = withDescendant(out, append([]string{key}, physicalPath(path)...), values)
	}
	addField(rowsKey, nil, long)
	addField("tightBounds", nil, column.Of(column.Bool))
	for _, path := range s.indexed(m) {
		addField(nullsKey, path, long)
		if t := path.Leaf().Type; t.Kind != column.Bool && t.Kind != column.Blob && t.Kind != column.Null {
			addField(minKey, path, t)
			addField(maxKey, path, t)
		}
	}
	return out
}

// withDescendant is withKid at a path, and makes the structs that lead to it.
func withDescendant(v *column.Vector, path []string, leaf *column.Vector) *column.Vector {
	if len(path) == 0 {
		return leaf
	}
	kid := column.NewNested(column.StructOf(), v.Len, nil, nil)
	if at := kidNamed(v.Type, path[0]); at >= 0 {
		kid = v.Kids[at]
	}
	return withKid(v, path[0], withDescendant(kid, path[1:], leaf))
}
