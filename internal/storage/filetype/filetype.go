// Package filetype tells what a file holds, from its name or its first bytes. It is the one home of file endings.
//
// Its table is the lower half of the table of formats. The upper half, in internal/formats, adds the readers.
// They are apart because an export must recognise every format in its destination, but links none of the readers.
package filetype

import (
	"bytes"
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// Format is what a file holds, as far as its name or its first bytes say. Its value is its name in messages.
type Format string

// The formats that other packages name.
const (
	None    Format = ""
	Parquet Format = "Parquet"
	Arrow   Format = "Arrow"
	CSV     Format = "CSV"
	JSON    Format = "JSON"
)

// Endings that are data in some directories, and a note beside the data in others.
const (
	TextEnding = ".txt"
	JSONEnding = ".json"
)

// signs is how a format is recognised.
type signs struct {
	format   Format
	endings  []string // in lower case
	magics   []string // what a file starts with; a text format has none
	function string   // the table function that reads it; empty for a format that is only recognised
}

var known = []signs{
	{Parquet, []string{".parquet", ".parq", ".pq"}, []string{"PAR1", "PARE"}, "read_parquet"},
	{CSV, []string{".csv", ".tsv", ".tab", ".psv", TextEnding}, nil, "read_csv"},
	{Arrow, []string{".arrow", ".arrows", ".feather", ".ipc"}, []string{"ARROW1", "\xff\xff\xff\xff"}, "read_arrow"},
	{JSON, []string{".jsonl", ".ndjson", JSONEnding}, nil, "read_json"},
	{"Avro", []string{".avro"}, []string{"Obj\x01"}, ""},
	{"ORC", []string{".orc"}, []string{"ORC"}, ""},
	{"Excel", []string{".xlsx"}, nil, ""},
}

// codecEnding matches gzip and zstd around any file, and the codec in a name such as x.parquet.snappy,
// which pandas's manual suggests.
var codecEnding = regexp.MustCompile(`(\.parquet)\.(gzip|snappy|zstd|brotli|lz4)$|\.(gz|zst)$`)

// Ending returns a name's ending in lower case, without that of a codec.
func Ending(name string) string {
	return path.Ext(codecEnding.ReplaceAllString(strings.ToLower(name), "$1"))
}

// OfName returns the format that a name's ending promises.
func OfName(name string) Format {
	ending := Ending(name)
	for _, s := range known {
		if slices.Contains(s.endings, ending) {
			return s.format
		}
	}
	return None
}

// Function returns the name of the table function that reads this format, or "" if there is none.
func (f Format) Function() string {
	for _, s := range known {
		if s.format == f {
			return s.function
		}
	}
	return ""
}

// Readable reports whether a query can read files of this format.
func (f Format) Readable() bool { return f.Function() != "" }

// Functions returns the names of the table functions that read files.
func Functions() []string {
	var names []string
	for _, s := range known {
		if s.function != "" {
			names = append(names, s.function)
		}
	}
	return names
}

// otherEndings promise formats that are neither read nor written.
var otherEndings = []string{
	".xls", ".xlsm", ".xlsb", ".ods", ".xml", ".html", ".htm", ".yaml", ".yml", ".geojson", ".gpkg", ".shp", ".pdf",
	".sql", ".sqlite", ".sqlite3", ".duckdb", ".h5", ".hdf5", ".npy", ".pkl", ".rds", ".dta", ".sav", ".sas7bdat",
	".zip", ".tar", ".tgz", ".7z", ".bz2", ".xz", ".lz4", ".br", ".snappy", ".gzip", ".zstd",
}

// OfDestination is OfName for a file that is to be written, and also names formats that nothing here knows.
func OfDestination(name string) Format {
	ending := Ending(name)
	switch {
	case strings.Contains(path.Base(strings.ToLower(name)), ".parquet.") && OfName(name) == None:
		return Parquet
	case slices.Contains(otherEndings, ending):
		return Format(ending)
	}
	return OfName(name)
}

// Codec returns the compression around a whole file that a name's ending promises, or "".
func Codec(name string) string {
	return map[string]string{".gz": "gzip", ".zst": "zstd"}[path.Ext(strings.ToLower(name))]
}

// Delimiter returns the separator of fields that a name's ending promises, which is a comma unless it says otherwise.
func Delimiter(name string) string {
	return cmp.Or(map[string]string{".tsv": "\t", ".tab": "\t", ".psv": "|"}[Ending(name)], ",")
}

// HeadBytes is how much of a file's start OfHead wants.
const HeadBytes = 512

// OfHead returns the binary format that a file starts like. Text that happens to start with the same
// letters has none.
func OfHead(head []byte) Format {
	for _, s := range known {
		for _, magic := range s.magics {
			if bytes.HasPrefix(head, []byte(magic)) && (len(head) == len(magic) || !IsText(head)) {
				return s.format
			}
		}
	}
	return None
}

// jsonStart matches the start of an object, which may lie in arrays, or of an array of other values.
var jsonStart = regexp.MustCompile(`^\x{feff}?\s*((\[\s*)*\{\s*["}]|(\[\s*)+(\]|"|-?\d+\s*[,.\]]|true|false|null))`)

// StartsLikeJSON reports whether text that has no name is JSON rather than CSV.
func StartsLikeJSON(head []byte) bool { return jsonStart.Match(head) }

// IsText reports whether head lacks the control characters that binary formats have in their first bytes.
// Those below 9 may be Hive's delimiters.
func IsText(head []byte) bool {
	return !bytes.ContainsFunc(head, func(r rune) bool { return r == 0 || 0x0e <= r && r <= 0x19 })
}

// UnsupportedError refuses a file of a format that is only recognised.
func UnsupportedError(path string, format Format) error {
	return errs.New(errs.Unsupported, "%s is %s, which is not supported", path, format)
}

// UnknownError asks for the format of a file that does not give it away.
func UnknownError(path string) error {
	functions := Functions()
	last := len(functions) - 1
	return errs.New(errs.Invalid, "%s: the name does not say its format; call %s or %s",
		path, strings.Join(functions[:last], ", "), functions[last])
}
