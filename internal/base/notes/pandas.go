package notes

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

const (
	pandasKey = "pandas"
	// pandasFileKey is in a result whose pandasKey leaves out an index or labels. It holds what a file's pandasKey
	// would, so that they come back when the result is exported or ingested.
	pandasFileKey = "ursus:pandas"

	// maxAxisBytes bounds the description of a frame's labels, since every column's note repeats it.
	maxAxisBytes = 2048
)

// pandasFrame is the part of pandas's key that describes columns.
type pandasFrame struct {
	Index   []json.RawMessage `json:"index_columns"` // each is the name of a field, or a range
	Axis    json.RawMessage   `json:"column_indexes"`
	Columns []pandasColumn    `json:"columns"`
}

type pandasColumn struct {
	Label    json.RawMessage `json:"name"`
	Field    string          `json:"field_name"`
	Kind     string          `json:"pandas_type"`
	DType    string          `json:"numpy_type"`
	Metadata any             `json:"metadata"`
}

// pandasFacts is a note. It has only what the Arrow field does not say, so most columns have none. All else in a
// column's entry, such as a zone or a count of categories, is worked out again or left out.
type pandasFacts struct {
	DType string `json:"dtype,omitempty"` // an extension dtype, such as Int64
	Level int    `json:"level,omitempty"` // its place in the index, from 1

	// Label and Axis hold for as long as the column is named Field.
	Field string          `json:"field,omitempty"`
	Label json.RawMessage `json:"label,omitempty"` // where pandas calls the column something else
	Axis  json.RawMessage `json:"axis,omitempty"`  // where the frame's labels are not just text
}

var emptyList = json.RawMessage("[]")

func splitPandas(keys map[string]string) map[string]string {
	var frame pandasFrame
	if !decode(cmp.Or(keys[pandasFileKey], keys[pandasKey]), &frame) {
		return nil
	}
	levels := map[string]int{}
	for i, level := range frame.Index {
		var name string
		if decode(string(level), &name) {
			levels[name] = i + 1
		}
	}
	hasAxis := !isPlainAxis(frame.Axis) && len(frame.Axis) <= maxAxisBytes
	byName := map[string]string{}
	for _, c := range frame.Columns {
		var label string
		decode(string(c.Label), &label)
		name := cmp.Or(c.Field, label) // early versions wrote no field_name
		facts := pandasFacts{Level: levels[name]}
		if extensionDType.MatchString(c.DType) {
			facts.DType = c.DType
		}
		isLabelled := hasAxis && facts.Level == 0
		if isLabelled {
			facts.Axis = frame.Axis
		}
		if isLabelled || facts.Level > 0 && label != name {
			facts.Field = name
			facts.Label = c.Label
		}
		if facts.DType != "" || facts.Level > 0 || isLabelled {
			byName[name] = string(encode(facts))
		}
	}
	return byName
}

// isPlainAxis reports whether a frame's labels are text, in one level that has no name.
func isPlainAxis(axis json.RawMessage) bool {
	var levels []struct {
		Name any
		Kind string `json:"pandas_type"`
	}
	if !decode(string(axis), &levels) || len(levels) == 0 {
		return true
	}
	isText := levels[0].Kind == "unicode" || levels[0].Kind == "string"
	return len(levels) == 1 && levels[0].Name == nil && isText
}

// pandasFactsOf returns the facts that still hold for each field, and whether there are any.
func pandasFactsOf(fields []arrow.Field) (all []pandasFacts, found bool) {
	all = make([]pandasFacts, len(fields))
	for i, f := range fields {
		var facts pandasFacts
		if !noteOf(f, pandasNote, &facts) {
			continue
		}
		if !dtypeFits(facts.DType, f) {
			facts.DType = ""
		}
		if facts.Field != f.Name {
			facts.Label = nil
			facts.Axis = nil
		}
		all[i] = facts
		found = true
	}
	return all, found
}

// flatFrame describes fields as columns under their own names.
func flatFrame(fields []arrow.Field, facts []pandasFacts) pandasFrame {
	frame := pandasFrame{Index: []json.RawMessage{}, Axis: emptyList, Columns: make([]pandasColumn, len(fields))}
	for i, f := range fields {
		frame.Columns[i] = pandasColumnOf(f)
		frame.Columns[i].DType = cmp.Or(facts[i].DType, frame.Columns[i].DType)
	}
	return frame
}

// fullFrame is flatFrame with the index and the labels.
func fullFrame(fields []arrow.Field, facts []pandasFacts) pandasFrame {
	frame := flatFrame(fields, facts)
	index, others := indexColumns(facts)
	labelled := index
	for _, i := range index {
		frame.Index = append(frame.Index, encode(fields[i].Name))
	}
	// pandas parses every label by the axis, so one label from elsewhere would make the file unreadable.
	if len(others) > 0 {
		axis := facts[others[0]].Axis
		differs := func(i int) bool { return !bytes.Equal(facts[i].Axis, axis) }
		if axis != nil && !slices.ContainsFunc(others, differs) {
			frame.Axis = axis
			labelled = slices.Concat(index, others)
		}
	}
	for _, i := range labelled {
		if facts[i].Label != nil {
			frame.Columns[i].Label = facts[i].Label
		}
	}
	return frame
}

// indexColumns returns the positions of the index's levels, and of the other columns. Of two columns for one level,
// the first has it. There is no index if it would leave the frame without columns.
func indexColumns(facts []pandasFacts) (index, others []int) {
	byLevel := map[int]int{}
	for i, f := range facts {
		if _, taken := byLevel[f.Level]; f.Level > 0 && !taken {
			byLevel[f.Level] = i
		} else {
			others = append(others, i)
		}
	}
	for _, level := range slices.Sorted(maps.Keys(byLevel)) {
		index = append(index, byLevel[level])
	}
	if others == nil {
		return nil, index
	}
	return index, others
}

func joinPandasForClient(keys map[string]string, fields []arrow.Field) {
	facts, found := pandasFactsOf(fields)
	if !found {
		return
	}
	if slices.ContainsFunc(facts, func(f pandasFacts) bool { return f.DType != "" }) {
		keys[pandasKey] = string(encode(flatFrame(fields, facts)))
	}
	if slices.ContainsFunc(facts, func(f pandasFacts) bool { return f.Level > 0 || f.Axis != nil }) {
		keys[pandasFileKey] = string(encode(fullFrame(fields, facts)))
	}
}

// joinPandasForFile keeps what an existing key says of the frame as a whole: its attributes, and an index that is
// a range.
func joinPandasForFile(keys map[string]string, fields []arrow.Field) {
	facts, found := pandasFactsOf(fields)
	var given pandasFrame
	if !decode(keys[pandasKey], &given) && !found {
		return
	}
	frame := fullFrame(fields, facts)
	if len(frame.Index) == 0 && given.rangeIndex() != nil {
		frame.Index = given.Index
	}
	if given.Axis != nil && isPlainAxis(given.Axis) && isPlainAxis(frame.Axis) {
		frame.Axis = given.Axis
	}
	members := parseObject(keys[pandasKey])
	maps.Copy(members, parseObject(string(encode(frame))))
	keys[pandasKey] = string(encode(members))
}
