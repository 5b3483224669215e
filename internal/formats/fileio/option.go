package fileio

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
)

// Options holds a function for each named argument, which stores its value. The names are in lower case.
type Options map[string]func(*Option)

// Parse calls the function of each argument that is given. Its errors start with the table function's name.
func (known Options) Parse(tableFunction string, given map[string]*column.Vector) error {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		set := known[strings.ToLower(name)]
		if set == nil {
			return known.errUnknown(tableFunction, name)
		}
		option := Option{value: given[name]}
		set(&option)
		if option.want != "" {
			return errs.New(errs.Invalid, "%s: option %s must be %s", tableFunction, name, option.want)
		}
	}
	return nil
}

// errorOptions are the names by which DuckDB and pandas pass over bad rows.
var errorOptions = []string{"ignore_errors", "store_rejects", "on_bad_lines"}

func (known Options) errUnknown(tableFunction, name string) error {
	hint := "it has " + strings.Join(slices.Sorted(maps.Keys(known)), ", ")
	if known["rejects"] != nil && slices.Contains(errorOptions, strings.ToLower(name)) {
		hint = "to set bad rows aside in a file and read the rest, write rejects = 'bad.parquet'"
	}
	return errs.New(errs.Unsupported, "%s has no option %q; %s", tableFunction, name, hint)
}

// Option is the value of one named argument. Its methods note the first fault, which Parse then reports.
type Option struct {
	value *column.Vector
	want  string // what it should have been
}

// Expect notes a fault unless ok. want completes the sentence "the option must be".
func (o *Option) Expect(ok bool, want string) {
	if !ok && o.want == "" {
		o.want = want
	}
}

// IsText reports whether the value was written as a string.
func (o *Option) IsText() bool { return o.value.Type.IsBytes() }

// Text returns a single value as text.
func (o *Option) Text() string {
	o.Expect(!o.value.IsNull(0) && !o.value.Type.IsNested(), "one value")
	if o.want != "" {
		return ""
	}
	return function.Text(o.value).Text(0)
}

// Flag returns true or false.
func (o *Option) Flag() bool {
	value, err := strconv.ParseBool(o.Text())
	o.Expect(err == nil, "true or false")
	return value
}

// Char returns one ASCII character, or 0 for the empty string. A tab may be written as \t.
func (o *Option) Char() byte {
	text := strings.Replace(o.Text(), `\t`, "\t", 1)
	o.Expect(len(text) <= 1 && text != "\n" && text != "\r", "one ASCII character")
	if text == "" {
		return 0
	}
	return text[0]
}

// Texts returns the elements of a list, or a single value, as text.
func (o *Option) Texts() []string {
	if o.value.Type.Kind != column.List || o.value.IsNull(0) {
		return []string{o.Text()}
	}
	texts := []string{}
	elems, lo, hi := o.value.Span(0)
	for i := lo; i < hi; i++ {
		texts = append(texts, function.Text(elems.Slice(i, i+1)).Text(0))
	}
	return texts
}

// Fields returns a struct of type names, which the binder has turned into a null of that type.
func (o *Option) Fields() []column.Field {
	isTypes := o.value.Type.Kind == column.Struct && o.value.IsNull(0)
	o.Expect(isTypes, "a struct of type names, such as {'zip': 'VARCHAR'}")
	return o.value.Type.Fields
}
