// Package files turns paths, globs and directories of Parquet, CSV and Arrow files into one source to scan.
package files

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/csvio"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// The table functions, one for each format.
const (
	readParquet = "read_parquet"
	readCSV     = "read_csv"
	readArrow   = "read_arrow"
)

var byExtension = map[string]string{
	".parquet": readParquet, ".parq": readParquet, ".pq": readParquet,
	".csv": readCSV, ".tsv": readCSV, ".tab": readCSV, ".txt": readCSV, ".psv": readCSV,
	".arrow": readArrow, ".arrows": readArrow, ".feather": readArrow, ".ipc": readArrow,
}

// namedCodec matches names such as x.parquet.gzip, which pandas's manual suggests.
var namedCodec = regexp.MustCompile(`\.parquet\.(gzip|snappy|zstd|brotli|lz4)$`)

func formatOf(name string) string {
	name = strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(name), ".gz"), ".zst")
	if namedCodec.MatchString(name) {
		return readParquet
	}
	return byExtension[path.Ext(name)]
}

// Open returns the files at paths as one source. function is read_parquet, read_csv or read_arrow, or empty
// to go by the files' names. A file is open only while it is read.
func Open(ctx context.Context, access storage.Access, function string, paths []string, given map[string]*column.Vector) (source.Source, error) {
	var entries []storage.Entry
	for _, pattern := range paths {
		found, err := list(ctx, access, pattern, function)
		if err != nil {
			return nil, err
		}
		entries = append(entries, found...)
	}
	if len(entries) == 0 {
		return nil, errs.New(errs.Invalid, "the list of files is empty")
	}
	function, err := commonFormat(ctx, access, function, entries)
	if err != nil {
		return nil, err
	}
	opts, err := parseOptions(function, given)
	if err != nil {
		return nil, err
	}
	s := &set{access: access, opts: opts}
	if s.members, err = openAll(ctx, access, function, entries, opts); err != nil {
		return nil, err
	}
	oneFile := len(entries) == 1 && entries[0].Path == paths[0]
	if err := addPathColumns(s.members, opts, !oneFile); err != nil {
		return nil, err
	}
	s.fields, err = unify(s.members)
	return s, err
}

// list gives a pattern's files. Of a directory's, it keeps those of the format, so that a README does no harm.
func list(ctx context.Context, access storage.Access, pattern, function string) ([]storage.Entry, error) {
	if isStdin(pattern) {
		return []storage.Entry{{Path: pattern}}, nil
	}
	entries, err := access.List(ctx, pattern)
	if err != nil || !strings.HasPrefix(path.Clean(entries[0].Path), path.Clean(pattern)+"/") && path.Clean(pattern) != "." {
		return entries, err
	}
	for _, format := range []string{readParquet, readArrow, readCSV} {
		if function != "" && format != function {
			continue
		}
		// Hive and Impala write data files with no extension.
		kept := slices.DeleteFunc(slices.Clone(entries), func(e storage.Entry) bool {
			return formatOf(e.Path) != format && (path.Ext(e.Path) != "" || sniffFormat(ctx, access, e) != format || format == readCSV)
		})
		if len(kept) > 0 {
			return kept, nil
		}
	}
	return entries, nil
}

// sniffFormat tells formats apart by their first bytes, for a name that does not say.
func sniffFormat(ctx context.Context, access storage.Access, e storage.Entry) string {
	var head [4]byte
	if r, err := openStream(ctx, access, e); err == nil {
		defer r.Close()
		_, _ = r.Read(head[:]) // opening the file proper reports the fault
	}
	switch string(head[:]) {
	case "PAR1", "PARE":
		return readParquet
	case "ARRO", "\xff\xff\xff\xff":
		return readArrow
	}
	return readCSV
}

func commonFormat(ctx context.Context, access storage.Access, function string, entries []storage.Entry) (string, error) {
	if function != "" {
		return function, nil
	}
	for _, e := range entries {
		format := formatOf(e.Path)
		if format == "" {
			if format = sniffFormat(ctx, access, e); format == readCSV && !isStdin(e.Path) {
				return "", errs.New(errs.Invalid, "%s: the name does not say its format; call read_parquet, read_csv or read_arrow", e.Path)
			}
		}
		if function != "" && format != function {
			return "", errs.New(errs.Invalid, "%s and %s have different formats", entries[0].Path, e.Path)
		}
		function = format
	}
	return function, nil
}

// openAtOnce hides the latency of a disk or of S3.
const openAtOnce = 8

func openAll(ctx context.Context, access storage.Access, function string, entries []storage.Entry, opts options) ([]*member, error) {
	members, failures := make([]*member, len(entries)), make([]error, len(entries))
	open := func(i int) (err error) {
		defer func() { failures[i] = err }()
		defer errs.Recover(&err)
		m := &member{Entry: entries[i]}
		switch members[i] = m; function {
		case readParquet:
			m.src, err = openParquet(ctx, access, m.Entry, opts.int96Unit)
		case readCSV:
			m.src, err = csvio.Survey(ctx, m.Path, streamOf(access, m.Entry), opts.csv)
		default:
			m.src, err = openArrow(ctx, access, m.Entry)
		}
		return err
	}
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(openAtOnce)
	for i := 1; i < len(entries) && failed.Err() == nil; i++ {
		group.Go(func() error { return open(i) })
	}
	_, _ = open(0), group.Wait() // failures keeps the files' order
	for _, err := range append(failures, ctx.Err()) {
		if err != nil {
			return nil, err
		}
	}
	if function == readCSV {
		if err := resolveCSV(members); err != nil {
			return nil, err
		}
	}
	for _, m := range members {
		taken := map[string]int{}
		for i, f := range m.src.Fields() {
			if taken[f.Name]++; taken[f.Name] > 1 {
				f.Name = fmt.Sprint(f.Name, "_", taken[f.Name]-1)
			}
			m.columns = append(m.columns, memberColumn{Field: f, index: i})
		}
	}
	return members, nil
}

func resolveCSV(members []*member) error {
	files := make([]*csvio.File, len(members))
	for i, m := range members {
		files[i] = m.src.(*csvio.File)
	}
	return csvio.Resolve(files)
}

// Version identifies the files behind a source and their contents. It is false for standard input, and for
// what is not files.
func Version(src source.Source) (string, bool) {
	s, ok := src.(*set)
	if !ok {
		return "", false
	}
	h := xxh3.New()
	for _, m := range s.members {
		if isStdin(m.Path) {
			return "", false
		}
		path := m.Path
		if real, err := s.access.Resolve(path); err == nil { // the same from any working directory
			path = real
		}
		fmt.Fprintf(h, "%q %d %q\n", path, m.Size, m.Version)
	}
	return fmt.Sprintf("%016x", h.Sum64()), true
}
