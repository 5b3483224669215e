package jsondoc

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Path leads from a document to values inside it. The empty path leads to the document itself.
type Path []step

type step struct {
	kind  stepKind
	key   string
	index int64 // A negative one counts from the end.
}

type stepKind uint8

const (
	byKey        stepKind = iota // .key
	byIndex                      // [0], [-1] or [#-1]
	byKeyOrIndex                 // a JSON pointer's /0
	pastEnd                      // [#], where there is never a value

	// The rest are the wildcards.
	everyMember     // .*
	everyElement    // [*]
	everyDescendant // .** or the first dot of ..key
)

// IndexPath is the path to an element of an array.
func IndexPath(index int64) Path { return Path{{kind: byIndex, index: index}} }

// HasWildcard reports whether the path may lead to several values.
func (p Path) HasWildcard() bool {
	return slices.ContainsFunc(p, func(s step) bool { return s.kind >= everyMember })
}

// ParsePath reads DuckDB's JSONPath if text starts with $, and a JSON pointer if it is empty or starts with a slash.
// Any other text is one key.
func ParsePath(text string) (Path, error) {
	if text == "" || text[0] == '/' {
		return parsePointer(text), nil
	}
	if text[0] != '$' {
		return Path{{kind: byKey, key: text}}, nil
	}
	var path Path
	for rest := text[1:]; rest != ""; {
		next, length := parseStep(rest)
		if length == 0 {
			return nil, fmt.Errorf("the JSON path %.100q has an error at %.20q", text, rest)
		}
		path = append(path, next)
		rest = rest[length:]
	}
	return path, nil
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// parsePointer follows RFC 6901.
func parsePointer(text string) (path Path) {
	for _, token := range strings.Split(text, "/")[1:] {
		next := step{kind: byKey, key: pointerEscapes.Replace(token)}
		index, isNumber := parseDigits(token)
		if isNumber && (token == "0" || token[0] != '0') {
			next.kind = byKeyOrIndex
			next.index = index
		}
		path = append(path, next)
	}
	return path
}

func parseDigits(text string) (int64, bool) {
	number, err := strconv.ParseUint(text, 10, 63)
	return int64(number), err == nil
}

// parseStep reads the step that text starts with. Its length is 0 if there is none.
func parseStep(text string) (_ step, length int) {
	switch {
	case strings.HasPrefix(text, ".**"), strings.HasPrefix(text, "..*"):
		return step{kind: everyDescendant}, len(".**")
	case strings.HasPrefix(text, "..["):
		return step{kind: everyDescendant}, len("..")
	case strings.HasPrefix(text, ".."):
		return step{kind: everyDescendant}, len(".")
	case strings.HasPrefix(text, ".*"):
		return step{kind: everyMember}, len(".*")
	case strings.HasPrefix(text, `."`):
		return parseQuotedKey(text)
	case text[0] == '.':
		key := text[1:]
		if end := strings.IndexAny(key, ".["); end >= 0 {
			key = key[:end]
		}
		if key != "" {
			return step{kind: byKey, key: key}, len(".") + len(key)
		}
	case text[0] == '[':
		inside, _, closed := strings.Cut(text[1:], "]")
		if next, ok := parseSubscript(inside); ok && closed {
			return next, len("[]") + len(inside)
		}
	}
	return step{}, 0
}

var keyEscapes = strings.NewReplacer(`\"`, `"`, `\\`, `\`)

func parseQuotedKey(text string) (_ step, length int) {
	// With a space added, a string that is never closed ends past the text.
	length = len(".") + StringLength(text[1:]+" ")
	if length > len(text) || length == len(`.""`) {
		return step{}, 0
	}
	return step{kind: byKey, key: keyEscapes.Replace(text[len(`."`) : length-1])}, length
}

func parseSubscript(text string) (step, bool) {
	switch text {
	case "*":
		return step{kind: everyElement}, true
	case "#":
		return step{kind: pastEnd}, true
	}
	if digits, fromEnd := strings.CutPrefix(strings.TrimPrefix(text, "#"), "-"); fromEnd {
		index, ok := parseDigits(digits)
		return step{kind: byIndex, index: -index}, ok
	}
	index, ok := parseDigits(text)
	return step{kind: byIndex, index: index}, ok
}
