package files

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/formats/csvio"
)

type options struct {
	hive      *bool  // nil detects
	filename  string // the name of a column of paths
	int96Unit string
	csv       csvio.Options
}

// option is the value of one named argument. Its accessors note the first fault.
type option struct {
	value *column.Vector
	want  string // what it should have been
}

func (o *option) expect(ok bool, want string) {
	if !ok && o.want == "" {
		o.want = want
	}
}

func (o *option) text() string {
	if o.expect(!o.value.IsNull(0) && !o.value.Type.IsNested(), "one value"); o.want != "" {
		return ""
	}
	return function.Text(o.value).Text(0)
}

func (o *option) flag() bool {
	value, err := strconv.ParseBool(o.text())
	o.expect(err == nil, "true or false")
	return value
}

func (o *option) char() byte {
	s := strings.Replace(o.text(), `\t`, "\t", 1)
	o.expect(len(s) <= 1 && s != "\n" && s != "\r", "one ASCII character")
	return (s + "\x00")[0]
}

func (o *option) texts() []string {
	if o.value.Type.Kind != column.List || o.value.IsNull(0) {
		return []string{o.text()}
	}
	texts := []string{}
	for elems, lo, hi := o.value.Span(0); lo < hi; lo++ {
		texts = append(texts, function.Text(elems.Slice(lo, lo+1)).Text(0))
	}
	return texts
}

// fields reads a struct of type names, which the binder has turned into a null of that type.
func (o *option) fields() []column.Field {
	o.expect(o.value.Type.Kind == column.Struct && o.value.IsNull(0), "a struct of type names, such as {'zip': 'VARCHAR'}")
	return o.value.Type.Fields
}

type setter func(*options, *option)

var commonOptions = map[string]setter{
	"hive_partitioning": func(s *options, o *option) { s.hive = new(o.flag()) },
	"union_by_name":     func(_ *options, o *option) { o.expect(o.flag(), "true: files are always unified by name") },
	"filename": func(s *options, o *option) {
		if o.value.Type.IsBytes() {
			s.filename = o.text()
		} else if o.flag() {
			s.filename = "filename"
		}
	},
}

func setDelimiter(s *options, o *option) { s.csv.Delimiter = new(o.char()) }

func setTypes(s *options, o *option) { s.csv.Types = o.fields() }

var formatOptions = map[string]map[string]setter{
	readParquet: {"int96_unit": func(s *options, o *option) { s.int96Unit = o.text() }},
	readCSV: {
		"delim": setDelimiter, "sep": setDelimiter, "delimiter": setDelimiter, "types": setTypes, "dtypes": setTypes,
		"quote":           func(s *options, o *option) { s.csv.Quote = new(o.char()) },
		"escape":          func(s *options, o *option) { s.csv.Escape = new(o.char()) },
		"header":          func(s *options, o *option) { s.csv.Header = new(o.flag()) },
		"names":           func(s *options, o *option) { s.csv.Names = o.texts() },
		"nullstr":         func(s *options, o *option) { s.csv.Nulls = o.texts() },
		"dateformat":      func(s *options, o *option) { s.csv.DateFormat = o.text() },
		"timestampformat": func(s *options, o *option) { s.csv.TimestampFormat = o.text() },
		"encoding":        func(s *options, o *option) { s.csv.Encoding = o.text() },
		"all_varchar":     func(s *options, o *option) { s.csv.AllText = o.flag() },
		"null_padding":    func(s *options, o *option) { s.csv.NullPadding = o.flag() },
		"keep_empty_rows": func(s *options, o *option) { s.csv.KeepEmptyRows = o.flag() },
		"auto_detect":     func(_ *options, o *option) { o.expect(o.flag(), "true: what no option states is detected") },
		"decimal_separator": func(s *options, o *option) {
			s.csv.Decimal = o.char()
			o.expect(s.csv.Decimal == '.' || s.csv.Decimal == ',', "'.' or ','")
		},
		"skip": func(s *options, o *option) {
			n, err := strconv.ParseUint(o.text(), 10, 31)
			o.expect(err == nil, "a number of lines")
			s.csv.Skip = new(int(n))
		},
		"columns": func(s *options, o *option) {
			s.csv.Types, s.csv.Names = o.fields(), nil
			for _, f := range s.csv.Types {
				s.csv.Names = append(s.csv.Names, f.Name)
			}
		},
	},
}

func parseOptions(format string, given map[string]*column.Vector) (opts options, err error) {
	known := maps.Clone(commonOptions)
	maps.Copy(known, formatOptions[format])
	for _, name := range slices.Sorted(maps.Keys(given)) {
		set := known[strings.ToLower(name)]
		if set == nil {
			return opts, errs.New(errs.Unsupported, "%s has no option %q; it has %s", format, name, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
		o := option{value: given[name]}
		if set(&opts, &o); o.want != "" {
			return opts, errs.New(errs.Invalid, "%s: option %s must be %s", format, name, o.want)
		}
	}
	return opts, nil
}
