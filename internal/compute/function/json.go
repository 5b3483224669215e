package function

import (
	"strconv"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/jsondoc"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/spell"
)

var tJSON = column.JSONType()

// jsonFunctions take a document as text, which JSON becomes by itself. They check it either way, because a file may
// call anything JSON.
func jsonFunctions() []entry {
	return []entry{
		def("json_extract, json_extract_path", `json_extract('{"a": [1, 2]}', '$.a[1]')`,
			"The JSON at a path, also written `j -> path`. A wildcard or a list of paths gives a list.",
			atPath(tJSON, jsonValues)...),
		def("json_extract_string, json_extract_path_text, ->>", `json_extract_string('{"a": "x"}', 'a')`,
			"The value at a path as text, without a string's quotes.",
			atPath(tText, jsonTexts)...),
		def("json_keys", `json_keys('{"a": 1, "b": 2}')`,
			"The keys of the object, or of the one at a path.",
			atRootOrPath(tTexts, jsonKeys)...),
		def("json_type", `json_type('{"a": [1]}', 'a')`,
			"The type of the value, or of the one at a path.",
			atRootOrPath(tText, eachJSON(tText, jsonTypeName))...),
		def("json_array_length", `json_array_length('[1, [2, 3]]')`,
			"The length of the array, or of the one at a path. It is 0 for any other value.",
			atRootOrPath(tUint64, eachJSON(tUint64, jsonArrayLength))...),
		def("json_valid", `json_valid('{"a":')`,
			"Whether text is JSON.",
			rowwise(validJSONRows, tText).with(total)),
		def("json", `json('[1,  2]')`,
			"A document without its spaces.",
			atRoot(tJSON, jsonValues)),
		def("to_json", "to_json({a: [1, NULL]})",
			"Any value as JSON.",
			sig(always(toJSON), tJSON, anyType)),
		def("json_array", "json_array(1, 'a', NULL)",
			"An array of the arguments.",
			sig(always(jsonArray), tJSON, anyType).with(variadic|seesNulls)),
		def("json_object", "json_object('a', 1, 'b', [2])",
			"An object of keys and values, given in turn.",
			sig(always(jsonObject), tJSON, anyType).with(variadic|seesNulls).prepared(checkJSONKeys)),
	}
}

func validJSONRows(m *Meter, args []*vector) func(int) (bool, bool) {
	return func(i int) (bool, bool) { return checkJSON(m, args[0].Bytes(i)) == nil, true }
}

// checkJSON is jsondoc.Check that can be cancelled.
func checkJSON(m *Meter, document []byte) error {
	m.step(len(document))
	return jsondoc.CheckLong(document, m.step)
}

// jsonResults makes a function's results from the values that were found. An empty text stands for no value.
type jsonResults func(m *Meter, values []string) *vector

func eachJSON[R any](t *typ, f func(m *Meter, value string) R) jsonResults {
	return func(m *Meter, values []string) *vector {
		return eachRow(m, t, nil, len(values), func(i int) (result R, ok bool) {
			if values[i] == "" {
				return result, false
			}
			return f(m, values[i]), true
		})
	}
}

func jsonValues(m *Meter, values []string) *vector {
	speller := m.speller()
	return appendRows(m, tJSON, foundJSON(values, ""), len(values), func(dst []byte, i int) []byte {
		return speller.AppendCompactJSON(dst, values[i])
	})
}

func jsonTexts(m *Meter, values []string) *vector {
	speller := m.speller()
	return appendRows(m, tText, foundJSON(values, jsondoc.Null), len(values), func(dst []byte, i int) []byte {
		return speller.AppendJSONText(dst, values[i])
	})
}

// foundJSON marks the values that are neither empty nor the one to leave out.
func foundJSON(values []string, leftOut string) (valid column.Bitmap) {
	for i, value := range values {
		if value != "" && value != leftOut {
			continue
		}
		if valid == nil {
			valid = column.FullBitmap(len(values))
		}
		valid.Clear(i)
	}
	return valid
}

func jsonKeys(m *Meter, values []string) *vector {
	return textListRows(m, foundJSON(values, ""), len(values), func(out *textLists, i int) {
		if jsondoc.IsObject(values[i]) {
			jsondoc.Each(values[i], func(key, member string) bool {
				m.step(len(member))
				out.add([]byte(key))
				return true
			})
		}
	})
}

func jsonArrayLength(m *Meter, value string) (count uint64) {
	if jsondoc.IsArray(value) {
		jsondoc.Each(value, func(_, element string) bool {
			m.step(len(element))
			count++
			return true
		})
	}
	return count
}

// jsonTypeName gives DuckDB's names.
func jsonTypeName(_ *Meter, value string) string {
	switch value[0] {
	case '{':
		return "OBJECT"
	case '[':
		return "ARRAY"
	case '"':
		return "VARCHAR"
	case 't', 'f':
		return "BOOLEAN"
	case 'n':
		return "NULL"
	}
	if _, err := strconv.ParseUint(value, 10, 64); err == nil {
		return "UBIGINT"
	}
	if _, err := strconv.ParseInt(value, 10, 64); err == nil {
		return "BIGINT"
	}
	return "DOUBLE"
}

// jsonRoots returns the value of each whole document.
func jsonRoots(m *Meter, args []*vector, n int) []string {
	return findJSON(m, args, n, func(int) jsondoc.Path { return nil })
}

func atRoot(result *typ, results jsonResults) overload {
	return sig(always(func(m *Meter, args []*vector, n int) *vector {
		return results(m, jsonRoots(m, args, n))
	}), result, tText)
}

func atRootOrPath(result *typ, results jsonResults) []overload {
	return append(atPath(result, results), atRoot(result, results))
}

// atPath returns the overloads for a document and a path, an index or a list of paths.
func atPath(result *typ, results jsonResults) []overload {
	byIndex := func(m *Meter, args []*vector, n int) *vector {
		indexes := read[int64](args[1])
		return results(m, findJSON(m, args, n, func(row int) jsondoc.Path { return jsondoc.IndexPath(indexes.at(row)) }))
	}
	return []overload{
		sig(func(c *call) evaluator { return bindJSONPath(c, results) }, result, tText, tText),
		sig(always(byIndex), result, tText, tInt64),
		sig(func(c *call) evaluator { return bindJSONPaths(c, results) }, column.ListOf(result), tText, tTexts),
	}
}

// findJSON checks the documents in the first argument, and finds a value in each. A row with a null has none.
func findJSON(m *Meter, args []*vector, n int, pathOf func(row int) jsondoc.Path) []string {
	valid := allValid(args, n)
	values := make([]string, n)
	progress := m.step
	for i := range values {
		if !valid.Has(i) {
			continue
		}
		document := args[0].Bytes(i)
		m.step(len(document))
		value, err := pathOf(i).Extract(document, progress)
		if err != nil {
			fail("%v", err)
		}
		values[i] = value
	}
	return values
}

// singleJSONPath refuses a wildcard, where the result's type is already settled.
func singleJSONPath(text string) jsondoc.Path {
	path := must(jsondoc.ParsePath(text))
	if path.HasWildcard() {
		refuse("the JSON path %.100q has a wildcard, so it must be a constant and the only path", text)
	}
	return path
}

func bindJSONPath(c *call, results jsonResults) evaluator {
	if v := c.constant(1); v != nil && !v.IsNull(0) {
		path := must(jsondoc.ParsePath(strings.Clone(v.Text(0))))
		if path.HasWildcard() {
			c.result = column.ListOf(c.result)
			return jsonLists(c.result, results, func(m *Meter, root string) []string {
				return must(path.FindAll(root, m.step, func() { m.Keep(itemBytes) }))
			})
		}
	}
	paths := compiled(c, 1, singleJSONPath)
	return func(m *Meter, args []*vector, n int) *vector { return results(m, findJSON(m, args, n, paths(args))) }
}

func bindJSONPaths(c *call, results jsonResults) evaluator {
	var paths []jsondoc.Path
	if !c.isNull(1) {
		paths = mapped(fixedTexts(c, 1), singleJSONPath)
	}
	return jsonLists(c.result, results, func(m *Meter, root string) []string {
		m.Keep(times(len(paths), itemBytes))
		return mapped(paths, func(path jsondoc.Path) string {
			return path.Find(root, m.step)
		})
	})
}

// jsonLists gives a list for each document, with a result for each value that find returns.
func jsonLists(t *typ, results jsonResults, find func(m *Meter, root string) []string) evaluator {
	return func(m *Meter, args []*vector, n int) *vector {
		var values []string
		offsets := make([]int32, n+1)
		for i, root := range jsonRoots(m, args, n) {
			if root != "" {
				values = append(values, find(m, root)...)
			}
			offsets[i+1] = int32(len(values))
		}
		return column.NewList(t, offsets, results(m, values), allValid(args, n))
	}
}

// buildJSON is appendRows for documents, which may have grown too deep by holding others.
func buildJSON(m *Meter, valid column.Bitmap, n int, build spell.Appender) *vector {
	return appendRows(m, tJSON, valid, n, func(dst []byte, row int) []byte {
		start := len(dst)
		dst = build(dst, row)
		if err := jsondoc.CheckDepth(mem.String(dst[start:])); err != nil {
			fail("%v", err)
		}
		return dst
	})
}

func toJSON(m *Meter, args []*vector, n int) *vector {
	speller := m.speller()
	return buildJSON(m, args[0].Valid, n, func(dst []byte, row int) []byte {
		return speller.AppendJSON(dst, args[0], row)
	})
}

func jsonArray(m *Meter, args []*vector, n int) *vector {
	speller := m.speller()
	return buildJSON(m, nil, n, func(dst []byte, row int) []byte {
		return speller.AppendJoined(dst, "[", ",", "]", 0, len(args), func(dst []byte, k int) []byte {
			return speller.AppendJSON(dst, args[k], row)
		})
	})
}

func checkJSONKeys(c *call) {
	if len(c.types)%2 != 0 {
		refuse("json_object takes a value for each key, so an even number of arguments")
	}
	for k := 0; k < len(c.types); k += 2 {
		if !implicit(c.types[k], tText) {
			refuse("the keys of json_object must be VARCHAR, and argument %d is %s", k+1, c.types[k])
		}
		c.types[k] = tText
	}
}

func jsonObject(m *Meter, args []*vector, n int) *vector {
	speller := m.speller()
	return buildJSON(m, nil, n, func(dst []byte, row int) []byte {
		return speller.AppendJoined(dst, "{", ",", "}", 0, len(args)/2, func(dst []byte, pair int) []byte {
			key, value := args[2*pair], args[2*pair+1]
			if key.IsNull(row) {
				fail("a key of json_object is null")
			}
			dst = speller.AppendJSONString(dst, key.Bytes(row))
			return speller.AppendJSON(append(dst, ':'), value, row)
		})
	})
}
