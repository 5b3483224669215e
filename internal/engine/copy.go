package engine

import (
	"context"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/export/publish"
)

// copy runs COPY ... TO, and returns the rows written. The query starts only once the destination is known to be free.
func (sc *scope) copy(ctx context.Context, st *plan.Copy) (int64, error) {
	rows := sc.query(ctx, st.Query).forFile()
	defer rows.Release()
	return sc.export(ctx, st, rows)
}

// export writes rows with the destination and the options of a COPY. It needs no transaction.
func (sc *scope) export(ctx context.Context, st *plan.Copy, rows array.RecordReader) (int64, error) {
	opts, err := sc.exportOptions(st)
	if err != nil {
		return 0, err
	}
	result, err := sc.db.attached.Export(ctx, rows, st.Dest, opts)
	return result.Rows, err
}

func (sc *scope) exportOptions(st *plan.Copy) (bridge.Options, error) {
	caller := publish.Caller{Access: sc.access, Overwrite: "OVERWRITE", PartitionBy: "PARTITION_BY"}
	caller.MergeSchema = "MERGE_SCHEMA"
	opts := bridge.Options{}.OnBehalfOf(caller)
	opts.Parquet.Threads = sc.Threads
	for _, name := range slices.Sorted(maps.Keys(st.Options)) {
		set := copyOptions[name]
		if set == nil {
			return opts, errUnknownCopyOption(name)
		}
		if err := set(&opts, copyValue{strings.ToUpper(name), st.Options[name]}); err != nil {
			return opts, err
		}
	}
	// HEADER true changes nothing, but whoever writes it expects CSV.
	if _, stated := st.Options["header"]; stated {
		probe := opts
		probe.CSV.NoHeader = true
		return opts, probe.Check(st.Dest)
	}
	return opts, nil
}

func errUnknownCopyOption(name string) error {
	hint := ""
	if near := function.Nearest(name, slices.Sorted(maps.Keys(copyOptions))); near != "" {
		hint = "; did you mean " + strings.ToUpper(near) + "?"
	}
	return errs.New(errs.Unsupported, "the COPY option %s is not supported%s", strings.ToUpper(name), hint)
}

// copyOptions holds the function that applies each option of COPY, by its name in lower case.
var copyOptions = map[string]func(*bridge.Options, copyValue) error{
	"format": func(o *bridge.Options, v copyValue) error {
		o.Format = bridge.Format(strings.ToLower(v.one()))
		if o.Format == "" {
			return errs.New(errs.Invalid, "%s takes the name of a format", v.name)
		}
		return o.Format.Validate()
	},
	"delimiter": setDelimiter,
	"delim":     setDelimiter,
	"sep":       setDelimiter,
	"null":      setNullText,
	"nullstr":   setNullText,
	"header": func(o *bridge.Options, v copyValue) error {
		header, err := v.flag()
		o.CSV.NoHeader = !header
		return err
	},
	"for_spreadsheet": func(o *bridge.Options, v copyValue) (err error) {
		o.CSV.ForSpreadsheet, err = v.flag()
		return err
	},
	"compression": setCompression,
	"codec":       setCompression,
	"compression_level": func(o *bridge.Options, v copyValue) error {
		level, err := v.count(math.MaxInt32)
		o.CompressionLevel = int(level)
		return err
	},
	"encodings": func(o *bridge.Options, v copyValue) error {
		if v.one() == "" {
			return errs.New(errs.Invalid, "%s takes 'standard' or 'compact'", v.name)
		}
		o.Parquet.Encodings = v.one()
		return nil
	},
	"row_group_size": func(o *bridge.Options, v copyValue) (err error) {
		o.Parquet.RowGroupRows, err = v.count(math.MaxInt64)
		return err
	},
	"row_group_size_bytes": func(o *bridge.Options, v copyValue) (err error) {
		o.Parquet.RowGroupBytes, err = parseBytes(v.name, v.one())
		return err
	},
	"file_size_bytes": func(o *bridge.Options, v copyValue) (err error) {
		o.FileBytes, err = parseBytes(v.name, v.one())
		return err
	},
	"bloom_filters": func(o *bridge.Options, v copyValue) (err error) {
		o.Parquet.BloomFilters, err = v.names()
		return err
	},
	"partition_by": func(o *bridge.Options, v copyValue) (err error) {
		o.PartitionBy, err = v.names()
		return err
	},
	"upsert_by": func(o *bridge.Options, v copyValue) (err error) {
		o.UpsertBy, err = v.names()
		return err
	},
	"merge_schema": func(o *bridge.Options, v copyValue) (err error) {
		o.MergeSchema, err = v.flag()
		return err
	},
	"kv_metadata": func(o *bridge.Options, v copyValue) error {
		if len(v.values) == 0 || len(v.values)%2 != 0 {
			return errs.New(errs.Invalid, "%s takes a struct, such as {owner: 'sales'}", v.name)
		}
		o.Parquet.Metadata = map[string]string{}
		for pair := range slices.Chunk(v.values, 2) {
			o.Parquet.Metadata[pair[0]] = pair[1]
		}
		return nil
	},
	"verify": func(o *bridge.Options, v copyValue) (err error) {
		o.Verify, err = v.flag()
		return err
	},
	"compat": func(o *bridge.Options, v copyValue) error {
		if v.one() == "" {
			return errs.New(errs.Invalid, "%s takes the name of a reader, such as 'spark'", v.name)
		}
		o.Compat = bridge.Compat(strings.ToLower(v.one()))
		return nil
	},
	"overwrite":          setMode(bridge.Overwrite),
	"append":             setMode(bridge.Append),
	"replace_partitions": setMode(bridge.ReplacePartitions),
}

func setCompression(o *bridge.Options, v copyValue) error {
	if o.Compression != "" || v.one() == "" {
		return errs.New(errs.Invalid, "COPY takes one COMPRESSION: snappy, zstd, gzip, lz4 or none")
	}
	o.Compression = strings.ToLower(v.one())
	if o.Compression == "uncompressed" {
		o.Compression = "none"
	}
	return nil
}

func setDelimiter(o *bridge.Options, v copyValue) error {
	if o.CSV.Delimiter != "" || v.one() == "" {
		return errs.New(errs.Invalid, "COPY takes one DELIMITER, such as ';'")
	}
	o.CSV.Delimiter = v.one()
	return nil
}

func setNullText(o *bridge.Options, v copyValue) error {
	if len(v.values) != 1 {
		return errs.New(errs.Invalid, "%s takes one text, such as 'NA'", v.name)
	}
	o.CSV.Null = v.one()
	return nil
}

func setMode(mode bridge.Mode) func(*bridge.Options, copyValue) error {
	return func(o *bridge.Options, v copyValue) error {
		if on, err := v.flag(); !on {
			return err
		}
		if o.Mode != bridge.Create {
			return errs.New(errs.Invalid, "COPY takes only one of OVERWRITE, APPEND and REPLACE_PARTITIONS")
		}
		o.Mode = mode
		return nil
	}
}

// copyValue is what follows an option's name.
type copyValue struct {
	name   string
	values []string
}

// one joins a list, so that it fails as a single value would.
func (v copyValue) one() string { return strings.Join(v.values, ", ") }

func (v copyValue) flag() (bool, error) {
	if len(v.values) == 0 {
		return true, nil
	}
	return ParseBool(v.name, v.one())
}

func (v copyValue) count(limit int64) (int64, error) {
	n, err := strconv.ParseInt(v.one(), 10, 64)
	if err != nil || n < 1 || n > limit {
		return 0, errs.New(errs.Invalid, "%s must be a positive whole number, not %q", v.name, v.one())
	}
	return n, nil
}

func (v copyValue) names() ([]string, error) {
	if len(v.values) == 0 {
		return nil, errs.New(errs.Invalid, "%s takes a list of columns", v.name)
	}
	return v.values, nil
}
