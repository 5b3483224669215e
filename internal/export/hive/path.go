// Package hive writes and parses the key=value directories of a partitioned dataset,
// and the footer entry that restores the partition columns' types and positions.
//
// path.go escapes a directory's name, and text.go turns a column's values into its text and back. spelling.go follows
// the escaping of a dataset that exists. columns.go encodes the footer entry.
package hive

import (
	"fmt"
	"iter"
	"net/url"
	"slices"
	"strconv"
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
	name := escapeKey(v.Key) + "=" + nullText
	if !v.Null {
		name = escapeKey(v.Key) + "=" + escapeText(v.Text)
	}
	if len(name) > maxName {
		return "", errs.New(errs.Data,
			"partition column %q: the value %.40q... needs a directory name of %d bytes, and %d is the limit",
			v.Key, v.Text, len(name), maxName)
	}
	return name, nil
}

// escapeKey also escapes a leading . or _, since readers pass over such a directory.
func escapeKey(key string) string {
	if strings.HasPrefix(key, ".") || strings.HasPrefix(key, "_") {
		return percent(key[:1]) + escape(key[1:])
	}
	return escape(key)
}

// EscapeName returns a name as that of a directory which no reader passes over or takes for a partition.
func EscapeName(name string) string {
	escaped := escapeKey(name)
	kept := strings.TrimRight(escaped, ". ") // Windows drops these.
	return kept + percent(escaped[len(kept):])
}

func escapeText(text string) string {
	if meansNull(text) {
		return percent(text[:1]) + text[1:]
	}
	// Windows drops a final dot or space, and Spark passes over what Hadoop names while it copies.
	if strings.HasSuffix(text, ".") || strings.HasSuffix(text, " ") || strings.HasSuffix(text, "._COPYING_") {
		last := len(text) - 1
		return escape(text[:last]) + percent(text[last:])
	}
	return escape(text)
}

// reserved is what Hive and Spark escape besides control characters, then what they add on Windows apart from
// the space, and then two code points that the XML of S3's requests cannot carry.
const reserved = "\"#%'*/:=?\\[]^{\x7f" + "<>|" + "\ufffe\uffff"

// escape leaves all else as it is. That matters beyond ASCII, where Hive and Spark would take each escaped byte
// for a character of its own, and in keys, which DuckDB and Polars do not unescape.
func escape(s string) string {
	var out strings.Builder
	for _, r := range s {
		if r < ' ' || strings.ContainsRune(reserved, r) {
			out.WriteString(percent(string(r)))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// percent escapes every byte.
func percent(s string) string {
	var out []byte
	for _, c := range []byte(s) {
		out = fmt.Appendf(out, "%%%02X", c)
	}
	return string(out)
}

// unescape keeps text that is not validly escaped, since some writers escape nothing.
func unescape(s string) string {
	if strings.IndexByte(s, '%') < 0 {
		return s
	}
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
func Split(path string) []Value { return slices.Collect(Values(path)) }

// Values is Split without the slice.
func Values(path string) iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for name := range strings.SplitSeq(dirPart(path), "/") {
			if v, ok := ParseDir(name); ok && !yield(v) {
				return
			}
		}
	}
}

// dirPart returns what stands before the last slash of a path.
func dirPart(path string) string { return path[:max(strings.LastIndexByte(path, '/'), 0)] }

// Route is the values on the way to a partition, and so is equal for all of its spellings. The zero value is the top.
type Route struct {
	above string // the outer values, each text after its length
	last  Value
}

// RouteOf returns the route to a file's partition.
func RouteOf(path string) (route Route) {
	for v := range Values(path) {
		route = route.Into(v)
	}
	return route
}

// Into returns the route to a directory inside this one.
func (r Route) Into(v Value) Route {
	if r == (Route{}) {
		return Route{last: v}
	}
	counted := func(text string) string { return strconv.Itoa(len(text)) + ":" + text }
	return Route{above: r.above + counted(r.last.Key) + counted(r.last.Text) + strconv.FormatBool(r.last.Null), last: v}
}
