package storage

import (
	"bytes"
	"io"
	"path"
	"regexp"
	"strings"
)

// Format is what a file holds, as far as its name or its first bytes say. Its value is its name in messages.
type Format string

// The formats that are read, and those that are only recognised.
const (
	NoFormat Format = ""
	Parquet  Format = "Parquet"
	Arrow    Format = "Arrow"
	CSV      Format = "CSV"

	avro      Format = "Avro"
	excel     Format = "Excel"
	jsonLines Format = "JSON"
	orc       Format = "ORC"
)

// Endings that are data in some directories, and a note beside the data in others.
const (
	textEnding = ".txt"
	jsonEnding = ".json"
)

var byEnding = map[string]Format{
	".parquet": Parquet, ".parq": Parquet, ".pq": Parquet,
	".csv": CSV, ".tsv": CSV, ".tab": CSV, ".psv": CSV, textEnding: CSV,
	".arrow": Arrow, ".arrows": Arrow, ".feather": Arrow, ".ipc": Arrow,
	".jsonl": jsonLines, ".ndjson": jsonLines, jsonEnding: jsonLines,
	".avro": avro, ".orc": orc, ".xlsx": excel,
}

// codecEnding matches gzip and zstd around any file, and the codec in a name such as x.parquet.snappy,
// which pandas's manual suggests.
var codecEnding = regexp.MustCompile(`(\.parquet)\.(gzip|snappy|zstd|brotli|lz4)$|\.(gz|zst)$`)

// ending returns a name's ending in lower case, without that of a codec.
func ending(name string) string {
	return path.Ext(codecEnding.ReplaceAllString(strings.ToLower(name), "$1"))
}

// FormatOfName returns the format that a name's ending promises.
func FormatOfName(name string) Format { return byEnding[ending(name)] }

// Readable reports whether a query can read files of this format.
func (f Format) Readable() bool { return f == Parquet || f == Arrow || f == CSV }

// NamesOtherFormat reports whether a destination's ending promises something other than Parquet.
func NamesOtherFormat(dest string) bool {
	lower := strings.ToLower(dest)
	if strings.Contains(path.Base(lower), ".parquet.") {
		return false
	}
	format := FormatOfName(dest)
	return format != Parquet && (format != NoFormat || path.Ext(lower) == ".gz")
}

// HeadBytes is how much of a file's start FormatOfHead wants.
const HeadBytes = 512

var magics = map[string]Format{
	"PAR1": Parquet, "PARE": Parquet, "ARROW1": Arrow, "\xff\xff\xff\xff": Arrow, "ORC": orc, "Obj\x01": avro,
}

// FormatOfHead returns the binary format that a file starts like. Text that happens to start with the same
// letters has none.
func FormatOfHead(head []byte) Format {
	for magic, format := range magics {
		if bytes.HasPrefix(head, []byte(magic)) && (len(head) == len(magic) || !isText(head)) {
			return format
		}
	}
	return NoFormat
}

// isText reports whether head lacks the control characters that binary formats have in their first bytes.
// Those below 9 may be Hive's delimiters.
func isText(head []byte) bool {
	return !bytes.ContainsFunc(head, func(r rune) bool { return r == 0 || 0x0e <= r && r <= 0x19 })
}

func readHead(f File) ([]byte, error) {
	return io.ReadAll(io.NewSectionReader(f, 0, min(f.Size(), HeadBytes)))
}
