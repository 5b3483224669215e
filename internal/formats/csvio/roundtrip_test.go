package csvio

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/export/encode"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

// textTable is a table of text and nulls, for any program to write.
type textTable struct {
	Names     []string
	Rows      [][]*string
	Delimiter string
}

var (
	plainNames   = []string{"id", "name", "tags", "full name", "Size", "x", "città"}
	awkwardNames = []string{"a,b", "a;b", "a|b", "price, EUR", `5" pipe`, "#", "# of items", "two\nlines", "[id]"}
	// misleadingNames make a header that only our own writer marks as one.
	misleadingNames = []string{"1", "2024-01-31", "true", " b", "sep=;", "[1]", `{"a":1}`, "\ufeffx", "#TYPE a.b", "NA"}

	pieces = []string{
		"red", "blue", "Smith", "é", "x", " ", "\u3000", ",", ", ", ";", "|", "\t", `"`, "'", `\`, "\n", "\r\n", "#", "7",
	}
	awkwardValues = []string{
		"", " ", "\u3000", "NA", "Smith, John", "Doe,Jane", "red|blue", "a;b", "S|M", "38|40", `"`, `""`, `C:\`, `\"`,
		"2,3", "38,40", "101,102,103", "104,205", "555 123 456", "24/01/15", "10/11/12", "007", "sep=;",
	}
	// typedValues are those that may come back as other than text. They print as they are written.
	typedValues = []string{"1", "42", "-7", "2.5", "1.125", "2024-01-31", "true"}
)

func pick[T any](rng *rand.Rand, from []T) T { return from[rng.IntN(len(from))] }

// randomColumn returns a source of values. Most columns repeat one shape, because that is what misleads a reader.
func randomColumn(rng *rand.Rand) func() string {
	switch rng.IntN(5) {
	case 0:
		return func() string { return fmt.Sprint(rng.IntN(100)) }
	case 1:
		few := []string{pick(rng, awkwardValues), pick(rng, awkwardValues), pick(rng, typedValues)}[:1+rng.IntN(3)]
		return func() string { return pick(rng, few) }
	case 2:
		separator := pick(rng, []string{",", ", ", ";", "|", "\t"})
		return func() string {
			return strings.Join([]string{pick(rng, pieces[:5]), pick(rng, pieces[:5])}[:min(1+rng.IntN(5), 2)], separator)
		}
	case 3:
		return func() string { return pick(rng, awkwardValues) }
	}
	return func() (text string) {
		for range rng.IntN(5) {
			text += pick(rng, pieces)
		}
		return text + pick(rng, pieces[:5])
	}
}

func randomTable(rng *rand.Rand, names []string) textTable {
	table := textTable{Delimiter: pick(rng, []string{",", ",", ",", "\t"})}
	var columns []func() string
	for range pick(rng, []int{1, 1, 2, 2, 3, 5}) {
		name := pick(rng, plainNames)
		if rng.IntN(6) == 0 {
			name = pick(rng, names)
		}
		if !slices.Contains(table.Names, name) {
			table.Names = append(table.Names, name)
			columns = append(columns, randomColumn(rng))
		}
	}
	nullShare := pick(rng, []float64{0, 0, 0.1, 0.4})
	for range pick(rng, []int{1, 2, 3, 5, 12, 40}) {
		row := make([]*string, len(columns))
		for k, next := range columns {
			if rng.Float64() >= nullShare {
				row[k] = new(next())
			}
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

// newWriter returns the writer of `query --format csv`.
func newWriter(out io.Writer, fields []column.Field) encode.Writer {
	encoder := testenv.Must(encode.New(encode.Options{Format: encode.CSV, Live: true}))
	return testenv.Must(encoder.NewWriter(context.Background(), out, fields))
}

// write has our Writer write the table, a row at a time.
func (table textTable) write() string {
	var fields []column.Field
	for _, name := range table.Names {
		fields = append(fields, column.Field{Name: name, Type: textType})
	}
	var out strings.Builder
	w := newWriter(&out, fields)
	for _, row := range table.Rows {
		b := &column.Batch{Len: 1}
		for _, value := range row {
			if value == nil {
				b.Cols = append(b.Cols, column.Nulls(textType, 1))
			} else {
				b.Cols = append(b.Cols, column.Strings(textType, *value))
			}
		}
		_ = w.Write(b) // A strings.Builder does not fail.
	}
	_ = w.Close()
	return out.String()
}

// differs says how a result differs from the table, if it does. Some writers write the empty string as null.
func (table textTable) differs(r result, emptyIsNull bool) string {
	if len(r.fields) != len(table.Names) || r.rows() != len(table.Rows) {
		return fmt.Sprintf("%d columns and %d rows", len(r.fields), r.rows())
	}
	for k, name := range uniqueNames(slices.Clone(table.Names)) {
		if r.fields[k].Name != name {
			return fmt.Sprintf("the name %q", r.fields[k].Name)
		}
	}
	rows := table.Rows
	for _, b := range r.batches {
		for row := range b.Len {
			for k, v := range b.Cols {
				if !sameValue(rows[row][k], v.Slice(row, row+1), emptyIsNull) {
					return fmt.Sprintf("%s in column %d", v.Format(row), k)
				}
			}
		}
		rows = rows[b.Len:]
	}
	return ""
}

func sameValue(want *string, got *column.Vector, emptyIsNull bool) bool {
	isText := got.Type.IsBytes()
	switch {
	case got.IsNull(0):
		return want == nil || emptyIsNull && *want == "" || !isText && isMissing(trim([]byte(*want)))
	case want == nil:
		return emptyIsNull && isText && got.Text(0) == ""
	case isText:
		return got.Text(0) == *want
	}
	return strings.TrimSuffix(function.Text(got).Text(0), ".0") == *want
}

func TestOurOwnOutputAlwaysReadsBack(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		table := randomTable(rng, slices.Concat(awkwardNames, misleadingNames))
		text := table.write()
		r, err := file(text, Options{}).read()
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		if difference := table.differs(r, false); difference != "" {
			t.Fatalf("%q reads back with %s", text, difference)
		}
	}
}

func TestALateRowOfNullsReadsBack(t *testing.T) {
	long := strings.Repeat("x", 1<<20) // more than the header waits for
	table := textTable{Names: []string{"n", "text"}, Rows: [][]*string{{new("1"), &long}, {nil, nil}}}
	check(t, table.write(), Options{}, "n BIGINT, text VARCHAR / 1 '"+long+"' / NULL NULL")
}

func TestWhatOthersWriteReadsBackOrFails(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	tables := make([]textTable, 200)
	for i := range tables {
		tables[i] = randomTable(rng, awkwardNames)
	}
	path := filepath.Join(t.TempDir(), "tables.json")
	if err := os.WriteFile(path, testenv.Must(json.Marshal(tables)), 0o600); err != nil {
		t.Fatal(err)
	}
	var written []map[string]string
	if err := json.Unmarshal(testenv.Python(t, "testdata/write_tables.py", path), &written); err != nil {
		t.Fatal(err)
	}
	files, exact := 0, 0
	for i, table := range tables {
		for writer, text := range written[i] {
			files++
			if readsBack(t, table, writer, text) {
				exact++
			}
		}
	}
	t.Logf("%d of %d files read back whole", exact, files)
	if files != 3*len(tables) || exact < files*8/10 {
		t.Errorf("only %d of %d files read back whole", exact, files)
	}
}

// readsBack reports whether text gives the table. It fails the test on another result that comes with no message.
func readsBack(t *testing.T, table textTable, writer, text string) bool {
	in := input{texts: []string{text}}
	if table.Delimiter == "\t" {
		in.name = "f.tsv"
	}
	r, err := in.read()
	if err != nil {
		if !strings.Contains(err.Error(), ", line ") || !strings.Contains(err.Error(), "set ") {
			t.Errorf("%s wrote %q, and the error names no line or no option: %v", writer, text, err)
		}
		return false
	}
	// One column whose name and values all hold one delimiter is, byte for byte, a table of several.
	if len(table.Names) == 1 && strings.ContainsAny(table.Names[0], delimiters) && len(r.fields) > 1 {
		return false
	}
	emptyIsNull := writer == "pandas"
	whole := !strings.Contains(strings.Join(r.notices, "\n"), "nothing but separators")
	if !whole {
		table.Rows = slices.DeleteFunc(slices.Clone(table.Rows), func(row []*string) bool {
			return !slices.ContainsFunc(row, func(value *string) bool {
				return value != nil && (*value != "" || !emptyIsNull)
			})
		})
	}
	if difference := table.differs(r, emptyIsNull); difference != "" {
		t.Errorf("%s wrote %q, which reads back with %s", writer, text, difference)
	}
	return whole
}
