// Package hive writes and parses the key=value directories of a partitioned dataset,
// and the footer entry that restores the partition columns' types and positions.
package hive

import (
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// Value is one partition directory, unescaped.
type Value struct {
	Key, Text string
	Null      bool
}

// Doubtful reports whether the directory says a bare NULL: a null to old DuckDB, and a text to other writers.
func (v Value) Doubtful() bool { return v.Null && v.Text != "" }

const (
	nullText = "__HIVE_DEFAULT_PARTITION__"
	maxName  = 255 // bytes in a directory's name, on nearly every file system
)

// meansNull is true of Hive's spelling, and of the one that DuckDB and Polars have written.
func meansNull(raw string) bool { return raw == nullText || strings.EqualFold(raw, "NULL") }

// Dir returns the name of v's directory.
func (v Value) Dir() (string, error) {
	text := nullText
	if !v.Null {
		text = escape(v.Text, meansNull(v.Text), false)
	}
	// Readers pass over a directory that starts with . or _.
	name := escape(v.Key, strings.HasPrefix(v.Key, ".") || strings.HasPrefix(v.Key, "_"), true) + "=" + text
	if len(name) > maxName {
		return "", errs.New(errs.Data, "partition column %q: the value %.40q... needs a directory name of %d bytes, and %d is the limit",
			v.Key, v.Text, len(name), maxName)
	}
	return name, nil
}

// escape always escapes the first byte if asked to. DuckDB and Polars do not unescape keys, so a key keeps its
// spaces and accents.
func escape(s string, first, isKey bool) string {
	const hex = "0123456789ABCDEF"
	out := make([]byte, 0, len(s))
	for i, c := range []byte(s) {
		plain := 'a' <= c|32 && c|32 <= 'z' || '0' <= c && c <= '9' || c == '-' || c == '_' || isKey && (c == ' ' || c >= utf8.RuneSelf) ||
			c == '.' && i < len(s)-1 // Windows drops a final dot
		if plain && (i > 0 || !first) {
			out = append(out, c)
		} else {
			out = append(out, '%', hex[c>>4], hex[c&15])
		}
	}
	return string(out)
}

// unescape keeps text that is not validly escaped, since some writers escape nothing.
func unescape(s string) string {
	if text, err := url.PathUnescape(s); err == nil && utf8.ValidString(text) {
		return text
	}
	return s
}

// ParseDir parses the name of a directory, if it is a partition's.
func ParseDir(name string) (Value, bool) {
	key, raw, ok := strings.Cut(name, "=")
	switch {
	case !ok || key == "":
		return Value{}, false
	case raw == nullText:
		return Value{Key: unescape(key), Null: true}, true
	case meansNull(raw):
		return Value{Key: unescape(key), Text: raw, Null: true}, true
	}
	return Value{Key: unescape(key), Text: unescape(raw)}, true
}

// Split returns the partition directories on the slash-separated path of a file, outermost first.
func Split(path string) []Value {
	var values []Value
	for name := range strings.SplitSeq(path[:strings.LastIndexByte(path, '/')+1], "/") {
		if v, ok := ParseDir(name); ok {
			values = append(values, v)
		}
	}
	return values
}
