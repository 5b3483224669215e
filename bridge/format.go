package bridge

import (
	"cmp"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/export/encode"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/filetype"
)

// Format says what kind of destination an export writes. The empty name means the format that the destination's ending
// names, or else that of the table which is there, or else Parquet.
type Format string

// The formats. Each of the first five is a single file or a plain dataset.
const (
	FormatParquet Format = "parquet"
	// FormatCSV is RFC 4180 in UTF-8, with LF line ends.
	FormatCSV = Format(encode.CSV)
	// FormatJSONLines is one JSON object to a line.
	FormatJSONLines = Format(encode.JSONLines)
	// FormatArrow is the file format of Arrow IPC, which is also called Feather.
	FormatArrow = Format(encode.ArrowFile)
	// FormatArrowStream is the stream format of Arrow IPC.
	FormatArrowStream = Format(encode.ArrowStream)
	// FormatDelta is a Delta table.
	FormatDelta Format = lake.Delta
	// FormatIceberg is an Iceberg table. The program must also import package bridge/iceberg.
	FormatIceberg Format = lake.Iceberg
)

const formatNames = "parquet, csv, jsonl, arrow, arrows, delta or iceberg"

// Validate refuses a name that is not known.
func (f Format) Validate() error {
	f = f.canonical()
	if f != "" && f != FormatParquet && !f.isTable() && !f.isEncoded() {
		return errs.New(errs.Unsupported, "there is no export format %q: use %s", string(f), formatNames)
	}
	return nil
}

// canonical takes other programs' names for JSON lines.
func (f Format) canonical() Format {
	if f == "json" || f == "ndjson" {
		return FormatJSONLines
	}
	return f
}

func (f Format) isTable() bool { return f == FormatDelta || f == FormatIceberg }

// isEncoded reports whether the format is one of those that package encode writes.
func (f Format) isEncoded() bool { return encode.Format(f).Title() != "" }

// CSVOptions say how to write CSV.
type CSVOptions struct {
	// Delimiter is one ASCII character. The default is a tab for .tsv and .tab, | for .psv, and otherwise a comma.
	Delimiter string
	// NoHeader leaves out the line of names.
	NoHeader bool
	// Null is the text of a null, which is empty by default. A value with the same text is quoted.
	Null string
	// ForSpreadsheet adds a byte-order mark, and puts ' before a name or a value that would run as a formula.
	ForSpreadsheet bool
}

// Check refuses options that do not go together, or with the name of dest, as an export would. It looks at no file.
func (o Options) Check(dest string) error {
	_, err := o.resolved(dest)
	return err
}

// resolved returns valid options that state what the name of dest implies. Format stays empty if that is nothing.
func (o Options) resolved(dest string) (Options, error) {
	if storage.IsURL(dest) {
		return o, storage.ReadOnlyError(dest)
	}
	if err := o.Format.Validate(); err != nil {
		return o, err
	}
	o.Format = o.Format.canonical()
	name := strings.TrimRight(dest, `/\`)
	isMirror := o.mirror.State != nil // its name is that of a table, whose ending promises nothing
	if !o.isTable() && o.Format != FormatParquet && !isMirror {
		if err := o.takeFormat(name); err != nil {
			return o, err
		}
	}
	if err := o.checkFormatOptions(); err != nil {
		return o, err
	}
	if !o.Format.isEncoded() {
		o.Parquet.Compression = cmp.Or(o.Parquet.Compression, o.Compression)
		o.Parquet.CompressionLevel = cmp.Or(o.Parquet.CompressionLevel, o.CompressionLevel)
		return o, o.validate()
	}
	if o.Format == FormatCSV {
		o.CSV.Delimiter = cmp.Or(strings.Replace(o.CSV.Delimiter, `\t`, "\t", 1), filetype.Delimiter(name))
	}
	if err := o.takeCompression(name); err != nil {
		return o, err
	}
	return o, cmp.Or(o.validate(), o.encoding().Validate())
}

// takeFormat sets the format that a name's ending promises, and refuses one that is stated against it.
func (o *Options) takeFormat(name string) error {
	promised := filetype.OfDestination(name)
	named := map[filetype.Format]Format{
		filetype.Parquet: FormatParquet,
		filetype.CSV:     FormatCSV,
		filetype.JSON:    FormatJSONLines,
		filetype.Arrow:   FormatArrow,
	}[promised]
	ending := filetype.Ending(name)
	if ending == "."+string(FormatArrowStream) {
		named = FormatArrowStream
	}
	isArrow := func(f Format) bool { return encode.Format(f).IsArrow() }
	switch {
	case promised != filetype.None && named == "":
		return errs.New(errs.Unsupported, "%s names another format, %s, which is not written: use %s",
			name, promised, formatNames)
	case o.Format == "" && named == "" && filetype.Codec(name) != "":
		return errs.New(errs.Invalid, "%s names a compression and no format: use a name such as x.csv.gz", name)
	case o.Format == "" && named == FormatParquet: // a table may have such a name
	case o.Format == "", isArrow(o.Format) && named == FormatArrowStream:
		o.Format = named
	case named != "" && named != o.Format && ending != filetype.TextEnding && (!isArrow(o.Format) || !isArrow(named)):
		return errs.New(errs.Invalid, "%s names another format than %s, so readers would misread it", name, o.Format)
	}
	return nil
}

// takeCompression sets the codec that a name's ending promises, and refuses one that is stated against it.
func (o *Options) takeCompression(name string) error {
	named := filetype.Codec(name)
	stated := strings.ToLower(o.Compression)
	switch {
	case named != "" && encode.Format(o.Format).IsArrow():
		return errs.New(errs.Invalid,
			"%s: Arrow is compressed inside the file, so drop the ending and ask for the compression zstd or lz4", name)
	case named != "" && stated != "" && stated != named:
		return errs.New(errs.Invalid, "%s names the compression %s, and not %s", name, named, stated)
	case stated == "none":
		stated = ""
	}
	o.Compression = cmp.Or(stated, named)
	return nil
}

// checkFormatOptions refuses the first option that the format cannot honour.
func (o Options) checkFormatOptions() error {
	isCSV := o.Format == FormatCSV
	isParquet := !o.Format.isEncoded()
	p := o.Parquet
	for _, option := range []struct {
		name            string
		isSet, honoured bool
	}{
		{"a delimiter", o.CSV.Delimiter != "", isCSV},
		{"a header", o.CSV.NoHeader, isCSV},
		{"a null text", o.CSV.Null != "", isCSV},
		{"writing for a spreadsheet", o.CSV.ForSpreadsheet, isCSV},
		{"an upsert", o.isUpsert(), isParquet},
		{"merging schemas", o.MergeSchema, isParquet},
		{"a mirror's state", o.mirror.State != nil || o.mirror.Basis != "", isParquet},
		{"compat", o.Compat != "", isParquet},
		{"a row group's size", p.RowGroupRows != 0 || p.RowGroupBytes != 0, isParquet},
		{"bloom filters", len(p.BloomFilters) > 0, isParquet},
		{"encodings", p.Encodings != "", isParquet},
		{"metadata", len(p.Metadata) > 0, isParquet},
		{"Options.Parquet's compression", p.Compression != "" || p.CompressionLevel != 0, isParquet},
	} {
		if option.isSet && !option.honoured {
			format := cmp.Or(encode.Format(o.Format).Title(), "Parquet")
			return errs.New(errs.Unsupported, "the option for %s does not apply to %s", option.name, format)
		}
	}
	return nil
}

// encoding returns the options of package encode, for resolved options of one of its formats.
func (o Options) encoding() encode.Options {
	return encode.Options{
		Format:           encode.Format(o.Format),
		CSV:              encode.CSVOptions(o.CSV),
		Compression:      o.Compression,
		CompressionLevel: o.CompressionLevel,
		Threads:          o.Parquet.Threads,
	}
}

// ending returns how the names of a dataset's files end.
func (o Options) ending() string {
	if o.Format.isEncoded() {
		return o.encoding().Ending()
	}
	return storage.ParquetEnding
}
