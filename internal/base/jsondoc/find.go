package jsondoc

import (
	"errors"
	"strings"

	"github.com/tidwall/gjson"
)

// Null is the text of JSON's null.
const Null = "null"

// Root returns a document's value, without the spaces around it. The other functions take such values.
func Root(document string) string { return strings.TrimSpace(document) }

// IsObject reports whether a value is an object.
func IsObject(value string) bool { return value[0] == '{' }

// IsArray reports whether a value is an array.
func IsArray(value string) bool { return value[0] == '[' }

// IsString reports whether a value is a string.
func IsString(value string) bool { return value[0] == '"' }

// IsNumber reports whether a value is a number.
func IsNumber(value string) bool { return value[0] == '-' || '0' <= value[0] && value[0] <= '9' }

// Unquote returns the characters of a string.
func Unquote(value string) string {
	if strings.IndexByte(value, '\\') < 0 {
		return value[1 : len(value)-1]
	}
	return gjson.Parse(value).Str
}

// Each visits the members of an object, or the elements of an array with empty keys, until visit returns false.
// Any other value has none.
func Each(value string, visit func(key, child string) bool) {
	if IsObject(value) || IsArray(value) {
		gjson.Result{Type: gjson.JSON, Raw: value}.ForEachRaw(visit)
	}
}

// Find returns the value that a path without wildcards leads to, or "" if there is none.
// progress is as for Extract.
func (p Path) Find(value string, progress func(bytes int)) string {
	for i := 0; i < len(p) && value != ""; i++ {
		value = p[i].child(value, progress)
	}
	return value
}

// child takes a step that is no wildcard. Of members that share a key, it takes the first.
func (s step) child(value string, progress func(bytes int)) (found string) {
	switch {
	case IsObject(value) && (s.kind == byKey || s.kind == byKeyOrIndex):
		Each(value, func(key, member string) bool {
			progress(len(member))
			if key == s.key {
				found = member
			}
			return found == ""
		})
	case IsArray(value) && (s.kind == byIndex || s.kind == byKeyOrIndex):
		toSkip := s.index
		if toSkip < 0 {
			Each(value, func(_, element string) bool {
				progress(len(element))
				toSkip++
				return true
			})
		}
		Each(value, func(_, element string) bool {
			progress(len(element))
			if toSkip == 0 {
				found = element
			}
			toSkip--
			return toSkip >= 0
		})
	}
	return found
}

var errRepeats = errors.New("the JSON path's recursive wildcards match the same values too many times")

// FindAll returns all the values that a path leads to. progress is as for Extract, and so is keep, which
// it calls before it holds one more value.
func (p Path) FindAll(root string, progress func(bytes int), keep func()) ([]string, error) {
	// A document has fewer values than bytes. Only one recursive wildcard after another can match more than that.
	const spareMatches = 1 << 12
	values := []string{root}
	for i, s := range p {
		var next []string
		for _, value := range values {
			next = s.appendMatches(next, value, i == len(p)-1, progress, keep)
			if len(next) > len(root)+spareMatches {
				return nil, errRepeats
			}
		}
		values = next
	}
	return values, nil
}

func (s step) appendMatches(matches []string, value string, isLast bool, progress func(int), keep func()) []string {
	collect := func(_, child string) bool {
		progress(len(child))
		keep()
		matches = append(matches, child)
		return true
	}
	switch {
	case s.kind == everyMember && IsObject(value), s.kind == everyElement && IsArray(value):
		Each(value, collect)
	case s.kind == everyDescendant:
		// The order is DuckDB's, level by level. The value itself counts only as the start of a further step.
		if !isLast {
			matches = append(matches, value)
		}
		visited := len(matches)
		Each(value, collect)
		for ; visited < len(matches); visited++ {
			Each(matches[visited], collect)
		}
	default:
		if child := s.child(value, progress); child != "" {
			progress(len(child))
			keep()
			matches = append(matches, child)
		}
	}
	return matches
}
