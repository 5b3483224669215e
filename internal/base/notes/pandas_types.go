package notes

import (
	"regexp"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
)

// extensionDType matches the dtypes that an Arrow type does not imply, and that pandas can make again from their
// names. It cannot for some that it writes, such as list<item: int64>[pyarrow].
var extensionDType = regexp.MustCompile(
	`^(U?Int\d+|Float\d+|boolean|string|(period|interval)\[.+\]|\w+(\[.+\])?\[pyarrow\])$`)

// arrowNames maps the names that pandas and pyarrow have for types to those of arrow-go, where they differ.
// Layouts count as the same type, since pandas converts between them.
var arrowNames = map[string]string{
	"boolean":      "bool",
	"float":        "float32",
	"double":       "float64",
	"string":       "utf8",
	"large_string": "utf8",
	"large_utf8":   "utf8",
	"string_view":  "utf8",
	"large_binary": "binary",
	"binary_view":  "binary",
	"date32[day]":  "date32",
}

func arrowName(name string) string {
	name = strings.ToLower(name)
	if other, ok := arrowNames[name]; ok {
		return other
	}
	return name
}

// dtypeFits reports whether a field has the type that an extension dtype stands for. It need not: pyarrow keeps
// a table's metadata when a column is replaced.
func dtypeFits(dtype string, f arrow.Field) bool {
	if extension := arrowbuf.ExtensionName(f); extension != "" {
		family, _, _ := strings.Cut(dtype, "[")
		return extension == "pandas."+family
	}
	return arrowName(strings.TrimSuffix(dtype, "[pyarrow]")) == arrowName(f.Type.String())
}

// pandasColumnOf describes a field as pandas would read it without a description.
func pandasColumnOf(f arrow.Field) pandasColumn {
	c := pandasColumn{Label: encode(f.Name), Field: f.Name, Kind: "object", DType: "object"}
	if arrowbuf.ExtensionName(f) != "" {
		return c
	}
	switch t := f.Type.(type) {
	case *arrow.TimestampType:
		c.Kind = "datetime"
		c.DType = "datetime64[" + t.Unit.String() + "]"
		if t.TimeZone != "" {
			c.Kind = "datetimetz"
			c.Metadata = map[string]string{"timezone": t.TimeZone}
		}
	case *arrow.DurationType:
		c.Kind = "timedelta"
		c.DType = "timedelta64[" + t.Unit.String() + "]"
	case *arrow.StringType, *arrow.LargeStringType, *arrow.StringViewType:
		c.Kind = "unicode"
	case *arrow.BinaryType, *arrow.LargeBinaryType, *arrow.BinaryViewType:
		c.Kind = "bytes"
	default:
		if id := t.ID(); id == arrow.BOOL || arrow.IsInteger(id) || arrow.IsFloating(id) {
			c.Kind = t.Name()
			c.DType = t.Name()
		}
	}
	return c
}
