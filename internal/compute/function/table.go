package function

import (
	"slices"
	"strings"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// Short names for what every entry mentions.
type (
	vector = column.Vector
	typ    = column.Type
)

// entry is one row of the table, and of docs/functions.md.
type entry struct {
	names     string // the name, then its aliases
	example   string // an expression; an aggregate's reads the columns that the docs list
	doc       string
	overloads []overload
}

// def makes an entry. Every entry is laid out alike: its names and its example, its meaning, then an overload a line.
func def(names, example, doc string, overloads ...overload) entry {
	return entry{names: names, example: example, doc: doc, overloads: overloads}
}

func (e *entry) name() string { return firstName(e.names) }

func firstName(names string) string {
	name, _, _ := strings.Cut(names, ", ")
	return name
}

// section is a heading of docs/functions.md, with its entries.
type section struct {
	title   string
	entries []entry
}

func sections() []section {
	return []section{
		{"Arithmetic", arithmetic()},
		{"Comparisons and nulls", comparisons()},
		{"Mathematics", maths()},
		{"Text", texts()},
		{"Patterns", patterns()},
		{"Encodings and utilities", encodings()},
		{"UUIDs", uuids()},
		{"Dates and times", slices.Concat(dateParts(), dates(), intervalMakers())},
		{"Lists", slices.Concat(lists(), listAggregates())},
		{"Structs and maps", structsAndMaps()},
		{"JSON", jsonFunctions()},
		{"VARIANT", variantFunctions()},
		{"Aggregates", slices.Concat(aggregates(), pickers(), collectors(), statistics())},
	}
}

var (
	indexOnce sync.Once
	index     map[string]*entry
)

// lookup builds the table on first use, so that a program that runs no SQL does not pay for it.
func lookup(name string) *entry {
	indexOnce.Do(func() {
		index = map[string]*entry{}
		for _, s := range sections() {
			for i, e := range s.entries {
				for name := range strings.SplitSeq(e.names, ", ") {
					index[name] = &s.entries[i]
				}
			}
		}
	})
	return index[strings.ToLower(name)]
}

// IsAggregate reports whether name is an aggregate function.
func IsAggregate(name string) bool {
	e := lookup(name)
	return e != nil && e.overloads[0].accumulate != nil
}
