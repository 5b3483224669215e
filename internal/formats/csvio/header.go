package csvio

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// hasHeader reports whether the first record is all names, has a name or a date above a column of other values,
// or names its columns by year.
func (t table) hasHeader() bool {
	if !t[0].has(field.isTyped) || t.isHeadedByYears() {
		return true
	}
	for k := range t[0].fields {
		if unlike, like := t.compareBelow(k); unlike > 0 && like == 0 {
			return true
		}
	}
	return false
}

// hasEvidentHeader reports whether the first record could hardly be a row: it holds no values but dates, UUIDs and
// years, and stands above a column that is mostly values.
func (t table) hasEvidentHeader() bool {
	if t.isHeadedByYears() {
		return true
	}
	if t[0].has(func(f field) bool { return f.forms()&^asName != 0 && !isYear(f) }) {
		return false
	}
	for k := range t[0].fields {
		if unlike, like := t.compareBelow(k); unlike > 2*like {
			return true
		}
	}
	return false
}

// hasPossibleHeader reports whether the first record is distinct names, none of which comes again in its column.
func (t table) hasPossibleHeader() bool {
	seen := map[string]bool{}
	for k, name := range t[0].fields {
		if name.isBlank() {
			continue
		}
		repeats := slices.ContainsFunc(t[1:], func(r record) bool {
			return k < len(r.fields) && r.fields[k].text == name.text
		})
		if name.isTyped() || seen[name.text] || repeats {
			return false
		}
		seen[name.text] = true
	}
	return true
}

// compareBelow counts the values of column k that are of another kind than the name or date above them, and the rest.
func (t table) compareBelow(k int) (unlike, like int) {
	name := t[0].fields[k]
	own := name.forms()
	if own&^asName != 0 || isMissing(trim([]byte(name.text))) {
		return 0, 0
	}
	if own&asDate != 0 { // Dates are of one kind, whatever their order.
		own = asDate
	}
	for _, r := range t[1:] {
		if k >= len(r.fields) || isMissing(trim([]byte(r.fields[k].text))) {
			continue
		}
		below := r.fields[k].forms()
		if below != 0 && below&own == 0 {
			unlike++
		} else {
			like++
		}
	}
	return unlike, like
}

// quotesOnlyHeader reports whether every field of the first record is quoted, while the rows have only the quotes
// that they need. That sets the first record apart as a header, whatever it holds.
func (t table) quotesOnlyHeader() bool {
	return t.quotesWholeHeader(',') && t[0].has(field.hasNeedlessQuotes)
}

// quotesWholeHeader is like quotesOnlyHeader for any delimiter, but also holds if every name needs its quotes.
func (t table) quotesWholeHeader(delimiter byte) bool {
	isBare := func(f field) bool { return !f.quoted }
	isNeedless := func(f field) bool { return f.hasNeedlessQuotes() && strings.IndexByte(f.text, delimiter) < 0 }
	return !t[0].has(isBare) && !slices.ContainsFunc(t[1:], func(r record) bool { return r.has(isNeedless) })
}

func (t table) hasNeedlessQuotes() bool {
	return slices.ContainsFunc(t, func(r record) bool { return r.has(field.hasNeedlessQuotes) })
}

func (t table) isHeadedByYears() bool {
	return len(t) > 1 && t[0].isRunOfYears() && !slices.ContainsFunc(t[1:], record.valuesAreYears)
}

func yearOf(f field) int {
	year, _ := strconv.Atoi(strings.TrimSpace(f.text))
	return year
}

func isYear(f field) bool {
	const earliest, latest = 1800, 2100
	year := yearOf(f)
	return earliest <= year && year <= latest
}

// valuesAreYears reports whether the record has years, and besides them only text.
func (r record) valuesAreYears() bool {
	return r.has(isYear) && !r.has(func(f field) bool { return !isYear(f) && f.isTyped() })
}

// isRunOfYears reports whether the record's values, of which it has several, are years that rise or fall by one step.
func (r record) isRunOfYears() bool {
	var years []int
	for _, f := range r.fields {
		if isYear(f) {
			years = append(years, yearOf(f))
		}
	}
	if len(years) < 2 || !r.valuesAreYears() {
		return false
	}
	step := years[1] - years[0]
	if len(years) == 2 {
		return step == 1 || step == -1
	}
	for i := 2; i < len(years); i++ {
		if years[i]-years[i-1] != step {
			return false
		}
	}
	return step != 0
}

// uniqueNames names the unnamed columns, and numbers those whose name is taken in any letter case.
func uniqueNames(names []string) []string {
	digits := len(strconv.Itoa(len(names) - 1))
	nextNumber := map[string]int{} // for each name that is taken
	for i, name := range names {
		name = strings.TrimSpace(name)
		if name == "" {
			name = fmt.Sprintf("column%0*d", digits, i)
		}
		base, key := name, strings.ToLower(name)
		for nextNumber[strings.ToLower(name)] > 0 {
			name = fmt.Sprintf("%s_%d", base, nextNumber[key])
			nextNumber[key]++
		}
		names[i] = name
		nextNumber[strings.ToLower(name)] = 1
	}
	return names
}
