package function

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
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

func def(names, example, doc string, overloads ...overload) entry {
	return entry{names, example, doc, overloads}
}

func (e *entry) name() string {
	name, _, _ := strings.Cut(e.names, ", ")
	return name
}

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
		{"Dates and times", slices.Concat(dateParts(), dates())},
		{"Lists", slices.Concat(lists(), listAggregates())},
		{"Structs and maps", structsAndMaps()},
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

func unknownFunction(name string) error {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(index)), func(n string) bool {
		return n[0] < 'a' || n[0] > 'z' || strings.Contains(n, " ")
	})
	if near := Nearest(name, names); near != "" {
		return errs.New(errs.Invalid, "unknown function %.80q; did you mean %q?", name, near)
	}
	return errs.New(errs.Invalid, "unknown function %.80q", name)
}

// Nearest returns the candidate that name is most likely a misspelling of, or "" if none is close.
func Nearest(name string, candidates []string) string {
	const longest = 128
	if len(name) > longest {
		return ""
	}
	name = strings.ToLower(name)
	best, bestScore := "", 2*(len(name)/2+1)+1
	for _, c := range candidates {
		if len(c) > longest {
			continue
		}
		lower := strings.ToLower(c)
		distance := editDistance([]rune(name), []rune(lower), true)
		score := 2 * distance
		if min(len(name), len(c)) >= 3 && (strings.Contains(lower, name) || strings.Contains(name, lower) && 3*len(c) > len(name)) {
			score = min(score-1, 5)
		}
		if score < bestScore && distance < max(len(name), len(c)) {
			best, bestScore = c, score
		}
	}
	return best
}

// editDistance counts the characters to insert, delete or change, and optionally the neighbours to swap.
func editDistance(a, b []rune, swaps bool) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range len(b) {
			row[j+1] = min(row[j]+1, old[j+1]+1, old[j]+int(column.Bit(a[i] != b[j])))
			if swaps && i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
