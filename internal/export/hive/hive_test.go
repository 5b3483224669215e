package hive

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
)

func TestValuesHaveTheseDirectoriesAndComeBack(t *testing.T) {
	for _, c := range []struct {
		typ        arrow.DataType
		json, dirs string
	}{
		{arrow.BinaryTypes.String, `[null, "", "NULL", "null", "__HIVE_DEFAULT_PARTITION__", "007", "(null)"]`,
			"k=__HIVE_DEFAULT_PARTITION__ k= k=%4EULL k=%6Eull k=%5F_HIVE_DEFAULT_PARTITION__ k=007 k=(null)"},
		{arrow.BinaryTypes.String, `["../a", "..", "a=b", "50%", "%41", "a b:c+", "é", "\\\u0000"]`,
			"k=..%2Fa k=.%2E k=a%3Db k=50%25 k=%2541 k=a b%3Ac+ k=é k=%5C%00"},
		{arrow.BinaryTypes.String, `["Zürich", "東京😀", "a ", "a._COPYING_", "<{a}|[b]>", "\uffff", "nuLL", "#?*'^\"\n"]`,
			"k=Zürich k=東京😀 k=a%20 k=a._COPYING%5F k=%3C%7Ba}%7C%5Bb%5D%3E k=%EF%BF%BF k=%6EuLL k=%23%3F%2A%27%5E%22%0A"},
		{&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String}, `["a"]`, "k=a"},
		{arrow.FixedWidthTypes.Boolean, `[true, false]`, "k=true k=false"},
		{arrow.PrimitiveTypes.Int8, `[-128]`, "k=-128"},
		{arrow.PrimitiveTypes.Float32, `[0.1, 1e30]`, "k=0.1 k=1e+30"},
		{arrow.PrimitiveTypes.Float64, `[0.30000000000000004, "-Inf"]`, "k=0.30000000000000004 k=-Inf"},
		{&arrow.Decimal128Type{Precision: 38, Scale: 2}, `["-0.50", "123456789012345678901234567890.12"]`,
			"k=-0.50 k=123456789012345678901234567890.12"},
		{arrow.FixedWidthTypes.Date32, `["0001-01-01", "1969-12-31", "9999-12-31"]`,
			"k=0001-01-01 k=1969-12-31 k=9999-12-31"},
		{arrow.FixedWidthTypes.Time32ms, `["23:59:59.5"]`, "k=23%3A59%3A59.5"},
		{arrow.FixedWidthTypes.Time64ns, `["00:00:00.000000001"]`, "k=00%3A00%3A00.000000001"},
		{&arrow.TimestampType{Unit: arrow.Nanosecond}, `[-1]`, "k=1969-12-31 23%3A59%3A59.999999999"},
		{&arrow.TimestampType{Unit: arrow.Second, TimeZone: "Asia/Tokyo"}, `[0]`, "k=1970-01-01 00%3A00%3A00Z"},
		{arrow.FixedWidthTypes.Duration_ms, `[-5]`, "k=-5"},
		{arrow.BinaryTypes.Binary, `["AP8="]`, "k=00ff"},
		{extensions.NewUUIDType(), `["00112233-4455-6677-8899-aabbccddeeff"]`, "k=00112233-4455-6677-8899-aabbccddeeff"},
		{arrow.Null, `[null]`, "k=__HIVE_DEFAULT_PARTITION__"},
	} {
		want, _, err := array.FromJSON(memory.DefaultAllocator, c.typ, strings.NewReader(c.json))
		require.NoError(t, err)
		var dirs []string
		for i := range want.Len() {
			v, err := Format("k", want, i)
			require.NoError(t, err)
			dir, err := v.Dir()
			require.NoError(t, err)
			dirs = append(dirs, dir)
		}
		require.Equal(t, c.dirs, strings.Join(dirs, " "))

		entry, err := Encode([]Column{{arrow.Field{Name: "k", Type: c.typ}, 3}})
		require.NoError(t, err)
		columns, err := Decode(entry)
		require.NoError(t, err)
		require.Equal(t, 3, columns[0].Position)
		got, err := Parse(columns[0].Field.Type, Split("top/"+strings.Join(dirs, "/")+"/x=y.parquet"))
		require.NoError(t, err)
		require.True(t, array.Equal(want, got), "%s became %s", want, got)
	}
}

func TestNewFilesTakeTheSpellingsThatAreThere(t *testing.T) {
	there := []string{
		"k=Z%C3%BCrich/a%28b%29=x%20y/f", "k=Gen%C3%A8ve/a%28b%29=1/f", "k=Genève/a%28b%29=1/f", "k=NULL/a%28b%29=1/f",
	}
	for _, c := range []struct{ ours, appended, replaced string }{
		{"k=Zürich/a(b)=x y", "k=Z%C3%BCrich/a%28b%29=x%20y", "k=Zürich/a%28b%29=x%20y"},
		{"k=Bern/a(b)=x y", "k=Bern/a%28b%29=x y", "k=Bern/a%28b%29=x y"},
		{"k=Genève/a(b)=1", "k=Genève/a%28b%29=1", "k=Genève/a%28b%29=1"},
		{"k=%4EULL", "k=%4EULL", "k=%4EULL"},
		{"../k=Zürich", "../k=Zürich", "../k=Zürich"},
		{"", "", ""},
	} {
		require.Equal(t, []string{c.appended}, Respell([]string{c.ours}, there, false))
		require.Equal(t, []string{c.replaced}, Respell([]string{c.ours}, there, true))
	}
}

func TestInfer(t *testing.T) {
	for path, want := range map[string]string{
		"k=1/k=-2/k=NULL/": "int64", "k=1/k=007/": "utf8", "k=+1/": "utf8",
		"k=99999999999999999999/": "utf8", "k=1/k=/": "utf8",
		"k=2024-02-29/": "date32", "k=2023-02-29/": "utf8", "k=NULL/": "utf8", "k=100%/": "utf8",
		"k=2024-01-01 10%3A00%3A00.5/": "timestamp[us]", "k=2024-01-01 10%3A00%3A00%2B02/": "timestamp[us, tz=UTC]",
	} {
		require.Equal(t, want, Infer(Split(path)).String(), path)
	}
}

func TestRefusals(t *testing.T) {
	for text, typ := range map[string]arrow.DataType{
		"128": arrow.PrimitiveTypes.Int8, "(null)": arrow.PrimitiveTypes.Int8, "00:00:00.5": arrow.FixedWidthTypes.Time32s,
		"1.234": &arrow.Decimal128Type{Precision: 4, Scale: 2}, "100": &arrow.Decimal128Type{Precision: 4, Scale: 2},
		"9999-01-01 00:00:00": &arrow.TimestampType{Unit: arrow.Nanosecond},
	} {
		_, err := Parse(typ, []Value{{Key: "k", Text: text}})
		require.ErrorContains(t, err, "is not a valid", text)
	}
	_, err := Value{Key: "k", Text: strings.Repeat("é", 127)}.Dir()
	require.ErrorContains(t, err, "255 is the limit")
	_, err = Decode(`[{"name": "k", "type": "LIST"}]`)
	require.ErrorContains(t, err, "damaged")
}
