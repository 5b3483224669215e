// Package files turns paths, globs and directories of Parquet, CSV and Arrow files into one source to scan.
package files

import (
	"context"
	"fmt"
	"io"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/csvio"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/filetype"
)

// The table functions, one for each format.
const (
	readParquet = "read_parquet"
	readCSV     = "read_csv"
	readArrow   = "read_arrow"
)

var formatOfFunction = map[string]filetype.Format{
	readParquet: filetype.Parquet, readCSV: filetype.CSV, readArrow: filetype.Arrow,
}

var functionOfFormat = map[filetype.Format]string{
	filetype.Parquet: readParquet, filetype.CSV: readCSV, filetype.Arrow: readArrow,
}

// Open returns the files at paths as one source. function is read_parquet, read_csv or read_arrow, or empty
// to go by the files' names. A file is open only while it is read.
func Open(
	ctx context.Context, access storage.Access, function string, paths []string, given map[string]*column.Vector,
) (source.Source, error) {
	entries, format, err := list(ctx, access, paths, formatOfFunction[function])
	if err != nil {
		return nil, err
	}
	function = functionOfFormat[format]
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

// list returns the files of all the patterns, and their format: the one that is wanted, or else the one they share.
func list(
	ctx context.Context, access storage.Access, patterns []string, want filetype.Format,
) (entries []storage.Entry, shared filetype.Format, err error) {
	shared = want
	for _, pattern := range patterns {
		members := storage.Members{Files: []storage.Entry{{Path: pattern}}}
		if !isStdin(pattern) {
			if members, err = access.Members(ctx, pattern, want); err != nil {
				return nil, "", err
			}
		}
		entries = append(entries, members.Files...)
		if want != filetype.None {
			continue
		}
		for _, e := range members.Files {
			format := members.Format
			if format == filetype.None {
				if format, err = formatOf(ctx, access, e); err != nil {
					return nil, "", err
				}
			}
			if shared != filetype.None && format != shared {
				return nil, "", errs.New(errs.Invalid, "%s and %s have different formats", entries[0].Path, e.Path)
			}
			shared = format
		}
	}
	if len(entries) == 0 {
		return nil, "", errs.New(errs.Invalid, "the list of files is empty")
	}
	return entries, shared, nil
}

// formatOf goes by a file's name, or else by its first bytes. Standard input has no name, so there text is CSV.
func formatOf(ctx context.Context, access storage.Access, e storage.Entry) (filetype.Format, error) {
	if format := filetype.OfName(e.Path); format.Readable() {
		return format, nil
	}
	r, err := openStream(ctx, access, e)
	if err != nil {
		return "", err
	}
	defer r.Close()
	head, _ := io.ReadAll(io.LimitReader(r, filetype.HeadBytes)) // opening the file proper reports the fault
	switch format := filetype.OfHead(head); {
	case format.Readable():
		return format, nil
	case format != filetype.None:
		return "", filetype.UnsupportedError(e.Path, format)
	case isStdin(e.Path):
		return filetype.CSV, nil
	}
	return "", filetype.UnknownError(e.Path)
}

// openAtOnce hides the latency of a disk or of S3.
const openAtOnce = 8

func openAll(
	ctx context.Context, access storage.Access, function string, entries []storage.Entry, opts options,
) ([]*member, error) {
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
		if real, err := s.access.Canonical(path); err == nil { // the same from any working directory
			path = real
		}
		fmt.Fprintf(h, "%q %d %q\n", path, m.Size, m.Version)
	}
	return fmt.Sprintf("%016x", h.Sum64()), true
}
