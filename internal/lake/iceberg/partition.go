package iceberg

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	ice "github.com/apache/iceberg-go"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/lake"
)

func isIdentity(f ice.PartitionField) bool { return f.Transform.Equals(ice.IdentityTransform{}) }

func isVoid(f ice.PartitionField) bool { return f.Transform.Equals(ice.VoidTransform{}) }

// partitionWords spells a spec as parsePartitioning reads it.
func partitionWords(spec *ice.PartitionSpec, s *ice.Schema) (words []string) {
	for _, field := range spec.Fields() {
		source, _ := s.FindColumnName(field.SourceID())
		name, width, hasWidth := strings.Cut(strings.TrimSuffix(field.Transform.String(), "]"), "[")
		switch {
		case isVoid(field):
		case isIdentity(field):
			words = append(words, source)
		case hasWidth:
			words = append(words, fmt.Sprintf("%s(%s, %s)", name, width, source))
		default:
			words = append(words, fmt.Sprintf("%s(%s)", name, source))
		}
	}
	return words
}

// transformCall matches day(ts) and bucket(16, id), also in Spark's plural.
var transformCall = regexp.MustCompile(
	`(?is)^(?:(year|month|day|hour|identity)s?\s*\(|(bucket|truncate)\s*\(\s*([0-9]+)\s*,)\s*(.+?)\s*\)$`)

// unfinishedCall matches the first half of a call that a list of names has cut at its comma.
var unfinishedCall = regexp.MustCompile(`(?i)^\s*(bucket|truncate)\s*\([^)]*$`)

// parsePartitioning returns fields that have only their source and their transform.
func parsePartitioning(words []string, s *ice.Schema) (fields []ice.PartitionField, err error) {
	for i := 0; i < len(words); i++ {
		word := words[i]
		if unfinishedCall.MatchString(word) && i+1 < len(words) {
			i++
			word += "," + words[i]
		}
		field, err := parsePartitionField(word, s)
		if err != nil {
			return nil, err
		}
		fields = append(fields, field)
	}
	return fields, nil
}

func parsePartitionField(word string, s *ice.Schema) (field ice.PartitionField, err error) {
	find := func(name string) (ice.NestedField, bool) {
		if source, found := s.FindFieldByName(name); found {
			return source, true
		}
		return s.FindFieldByNameCaseInsensitive(name)
	}
	transform := "identity"
	source, found := find(word)
	if call := transformCall.FindStringSubmatch(strings.TrimSpace(word)); !found && call != nil {
		source, found = find(call[4])
		transform = call[1]
		if transform == "" {
			transform = call[2] + "[" + call[3] + "]"
		}
	}
	if !found {
		return field, errs.New(errs.Invalid, "cannot partition by %q, which is neither a column nor year(column), "+
			"month, day, hour, bucket(N, column) or truncate(N, column)", word)
	}
	field.SourceIDs = []int{source.ID}
	field.Transform, err = ice.ParseTransform(strings.ToLower(transform))
	if err != nil {
		return field, errs.New(errs.Invalid, "cannot partition by %q: %w", word, err)
	}
	if !field.Transform.CanTransform(source.Type) {
		return field, errs.New(errs.Invalid, "cannot partition by %q: column %q has Iceberg's type %s",
			word, source.Name, source.Type)
	}
	return field, nil
}

func sameSource(a, b ice.PartitionField) bool {
	return slices.Equal(a.SourceIDs, b.SourceIDs) && a.Transform.Equals(b.Transform)
}

// activeFields leaves out the void fields, which stand for dropped ones.
func activeFields(spec *ice.PartitionSpec) (fields []ice.PartitionField) {
	for _, field := range spec.Fields() {
		if !isVoid(field) {
			fields = append(fields, field)
		}
	}
	return fields
}

// specWith returns a spec of the fields: one that the table has, or else a new one. The table may be nil.
func specWith(fields []ice.PartitionField, s *ice.Schema, table *metadata) (*ice.PartitionSpec, error) {
	specID, lastFieldID := 0, ice.PartitionDataIDStart-1
	var known []ice.PartitionField
	if table != nil {
		lastFieldID = table.lastPartitionID
		for _, id := range sortedKeys(table.specs) {
			have := activeFields(table.specs[id])
			if slices.EqualFunc(have, fields, sameSource) {
				return table.specs[id], nil
			}
			known = append(known, have...)
			specID = id + 1
		}
	}
	options := []ice.PartitionOption{ice.WithSpecID(specID)}
	for _, field := range fields {
		name, err := ice.GeneratePartitionFieldName(s, field)
		if err != nil {
			return nil, err
		}
		if err := checkFilterable(field, name, s); err != nil {
			return nil, err
		}
		if at := slices.IndexFunc(known, func(k ice.PartitionField) bool { return sameSource(k, field) }); at >= 0 {
			field.FieldID = known[at].FieldID
		} else {
			lastFieldID++
			field.FieldID = lastFieldID
		}
		options = append(options, ice.AddPartitionFieldBySourceID(field.SourceID(), name, field.Transform, s, &field.FieldID))
	}
	spec, err := ice.NewPartitionSpecOpts(options...)
	return &spec, errs.Default(errs.Invalid, err)
}

// checkFilterable refuses a new partition field by which other engines would skip rows that a filter wants.
func checkFilterable(field ice.PartitionField, name string, s *ice.Schema) error {
	if !isIdentity(field) {
		return nil
	}
	const refusal = "cannot partition by the %s %q, since other engines' filters would skip rows: %s"
	source, _ := s.FindTypeByID(field.SourceID())
	switch source.(type) {
	case ice.UUIDType: // The Java library orders them as signed numbers.
		return errs.New(errs.Unsupported, refusal, "UUID", name, "use bucket(N, "+name+")")
	case ice.Float64Type: // PyIceberg rounds a manifest's doubles to floats as it reads them.
		return errs.New(errs.Unsupported, refusal, "DOUBLE", name, "cast it to a DECIMAL")
	}
	return nil
}

// resultType returns the type of a transform's values, or nil for one that is unknown or does not take the source.
func resultType(transform ice.Transform, source *column.Type) *column.Type {
	theirs := theirLeafType(source)
	if _, isUnknown := transform.(ice.UnknownTransform); isUnknown || theirs == nil || !transform.CanTransform(theirs) {
		return nil
	}
	return leafType(transform.ResultType(theirs), nil)
}

// layoutOf tells the bridge how to compute a spec's fields. Void ones are left out, since they split nothing.
func layoutOf(spec *ice.PartitionSpec, columns []*lake.Field) (layout []lake.PartitionField, err error) {
	for _, field := range activeFields(spec) {
		path := pathTo(columns, field.SourceID())
		var t *column.Type
		if path != nil && len(field.SourceIDs) == 1 {
			t = resultType(field.Transform, path.Leaf().Type)
		}
		if t == nil {
			return nil, errs.New(errs.Unsupported, "the partition field %q, with the transform %s, cannot be computed",
				field.Name, field.Transform)
		}
		out := lake.PartitionField{Name: field.Name, Source: slices.Index(columns, path[0]), Type: t}
		if len(path) > 1 || !isIdentity(field) {
			out.Transform = func(v *column.Vector) (*column.Vector, error) {
				for depth, inner := range path[1:] {
					v = v.Field(slices.Index(path[depth].Children, inner))
				}
				return transformed(field.Transform, v, t)
			}
		}
		layout = append(layout, out)
	}
	return layout, nil
}

// transformed applies a transform to each row. t is its result type.
func transformed(transform ice.Transform, v *column.Vector, t *column.Type) (*column.Vector, error) {
	v = v.Expand()
	out := column.NewBuilder(t, v.Len)
	for i := range v.Len {
		if v.IsNull(i) {
			out.AppendNull()
			continue
		}
		value := literalAt(v, i)
		result := transform.Apply(ice.Optional[ice.Literal]{Valid: true, Val: value})
		if !result.Valid || overflows(transform, value, result.Val) || !appendValue(out, t, result.Val) {
			return nil, errs.New(errs.Data, "the partition transform %s cannot take %s", transform, v.Format(i))
		}
	}
	return out.Finish(), nil
}

// overflows reports whether a transform's result left the range of its type, which iceberg-go does not notice.
func overflows(transform ice.Transform, value, result ice.Literal) bool {
	const microsPerHour = 3600e6
	switch transform.(type) {
	case ice.HourTransform:
		micros, isMicros := value.(ice.TimestampLiteral)
		return isMicros && math.Abs(float64(micros))/microsPerHour >= math.MaxInt32
	case ice.TruncateTransform:
		before, isInteger := plainValue(value).(int64)
		return isInteger && plainValue(result).(int64) > before
	}
	return false
}
