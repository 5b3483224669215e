// Package files turns paths, globs and directories into one source to scan. The table of formats reads each file.
//
// files.go lists and opens the files, and pathcolumns.go adds the columns that their paths give. unify.go finds the
// fields that hold them all. set.go scans them one after another, and fit.go adapts each to those fields.
// split.go cuts a set into shares that other processes read. memory.go charges for what is kept of each file.
//
// A Delta or Iceberg table is a source too: table.go opens it, table_scan.go scans it and table_split.go cuts it.
// Both kinds of scan hand out the parts of each file through file_scan.go.
package files

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
	"github.com/ursusbridge/ursusbridge/internal/formats/footer"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/filetype"
)

// Open returns the files at paths as one source. tableFunction is a name such as read_parquet, or empty
// to go by the files themselves. A file is open only while it is read.
func Open(
	ctx context.Context, access storage.Access, tableFunction string, paths []string, given map[string]*column.Vector,
) (source.Source, error) {
	if tableFormat := TableFunctions[tableFunction]; tableFormat != "" {
		return openTable(ctx, access, tableFormat, paths, given)
	}
	if footer.IsFunction(tableFunction) {
		return openFooters(ctx, access, tableFunction, paths, given)
	}
	entries, format, err := list(ctx, access, paths, formats.ByFunction(tableFunction).Type)
	if tableFunction == "" && len(paths) == 1 {
		if tableFormat := access.TableAt(paths[0], err); tableFormat != "" {
			return openTable(ctx, access, tableFormat, paths, given)
		}
	}
	if err != nil {
		return nil, err
	}
	s := &set{access: access, reader: formats.ByType(format).NewReader()}
	var fromPaths pathOptions
	known := fromPaths.options()
	known["union_by_name"] = func(o *fileio.Option) { o.Expect(o.Flag(), "true: files are always unified by name") }
	maps.Copy(known, s.reader.Options())
	if err := known.Parse(format.Function(), given); err != nil {
		return nil, err
	}
	s.members, err = s.openAll(ctx, entries)
	if err != nil {
		return nil, err
	}
	oneFile := len(entries) == 1 && entries[0].Path == storage.Shown(paths[0])
	if err := addPathColumns(s.members, fromPaths, !oneFile); err != nil {
		return nil, err
	}
	s.fields, err = unify(s.members)
	return s, err
}

// openFooters returns what the footers of Parquet files say, as a source.
func openFooters(
	ctx context.Context, access storage.Access, tableFunction string, paths []string, given map[string]*column.Vector,
) (source.Source, error) {
	if len(given) > 0 {
		return nil, errs.New(errs.Invalid, "%s takes no options", tableFunction)
	}
	entries, _, err := list(ctx, access, paths, filetype.Parquet)
	if err != nil {
		return nil, err
	}
	return footer.NewSource(tableFunction, access, entries), nil
}

// list returns the files of all the patterns, and their format: the one that is wanted, or else the one they share.
func list(
	ctx context.Context, access storage.Access, patterns []string, want filetype.Format,
) (entries []storage.Entry, shared filetype.Format, err error) {
	shared = want
	for _, pattern := range patterns {
		members, err := membersOf(ctx, access, pattern, want)
		if err != nil {
			return nil, filetype.None, err
		}
		entries = append(entries, members.Files...)
		if want != filetype.None {
			continue
		}
		for _, e := range members.Files {
			format := members.Format
			if format == filetype.None {
				format, err = formatOf(ctx, fileio.File{Entry: e, Access: access})
			}
			if err == nil && shared != filetype.None && format != shared {
				err = errs.New(errs.Invalid, "%s and %s have different formats", entries[0].Path, e.Path)
			}
			if err != nil {
				return nil, filetype.None, err
			}
			shared = format
		}
	}
	if len(entries) == 0 {
		return nil, filetype.None, errs.New(errs.Invalid, "the list of files is empty")
	}
	return entries, shared, nil
}

func membersOf(
	ctx context.Context, access storage.Access, pattern string, want filetype.Format,
) (storage.Members, error) {
	if fileio.IsStdin(pattern) {
		return storage.Members{Files: []storage.Entry{{Path: pattern}}}, nil
	}
	return access.Members(ctx, pattern, want)
}

// formatOf goes by a file's name, or else by its first bytes. Standard input has no name, so there text is JSON
// if it starts as that does, and else CSV.
func formatOf(ctx context.Context, file fileio.File) (filetype.Format, error) {
	if format := filetype.OfName(file.Path); format.Readable() {
		return format, nil
	}
	stream, err := file.Stream(ctx)
	if err != nil {
		return filetype.None, err
	}
	defer stream.Close()
	head, _ := io.ReadAll(io.LimitReader(stream, filetype.HeadBytes)) // the format's reader reports a fault
	format := filetype.OfHead(head)
	switch {
	case format.Readable():
		return format, nil
	case format != filetype.None:
		return filetype.None, filetype.UnsupportedError(file.Path, format)
	case fileio.IsStdin(file.Path) && filetype.StartsLikeJSON(head):
		return filetype.JSON, nil
	case fileio.IsStdin(file.Path):
		return filetype.CSV, nil
	}
	return filetype.None, filetype.UnknownError(file.Path)
}

// openAtOnce hides the latency of a disk or of S3.
const openAtOnce = 8

// openAll opens files with the set's reader. If several fail, it reports the first in their order.
func (s *set) openAll(ctx context.Context, entries []storage.Entry) ([]*member, error) {
	ctx = mem.WithQueue(ctx) // The chunks of all the files wait for one another when memory is short.
	sources := make([]source.Source, len(entries))
	failures := make([]error, len(entries))
	opened := newOpenedFiles(ctx)
	defer opened.claim.Release()
	open := func(i int) (err error) {
		defer func() { failures[i] = err }()
		defer errs.Recover(&err)
		sources[i], err = s.reader.Open(ctx, fileio.File{Entry: entries[i], Access: s.access})
		if err != nil {
			return err
		}
		return opened.add(sources[i], i == 0)
	}
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(openAtOnce)
	for i := 1; i < len(entries) && failed.Err() == nil; i++ {
		group.Go(func() error { return open(i) })
	}
	_ = open(0) // on this goroutine, so that a single file needs no other
	_ = group.Wait()
	// Files that do not fit the memory together may fit one at a time. After a failure, the last were not even tried.
	if len(entries) > 1 && errs.KindOf(cmp.Or(failures...)) == errs.Memory {
		for i := range entries {
			if (sources[i] == nil || failures[i] != nil) && open(i) != nil {
				break
			}
		}
	}
	if err := cmp.Or(cmp.Or(failures...), ctx.Err()); err != nil {
		return nil, err
	}
	if err := s.reader.Reconcile(ctx, sources); err != nil {
		return nil, err
	}
	if err := opened.addMembers(sources); err != nil {
		return nil, err
	}
	s.size = opened.claim.Size()
	members := make([]*member, len(entries))
	for i, src := range sources {
		members[i] = newMember(entries[i], src)
	}
	return members, nil
}

// Metadata returns the keys of a source that is one file, and whose columns are all that file's own.
func Metadata(src source.Source) arrow.Metadata {
	s, ok := src.(*set)
	if !ok || len(s.members) != 1 {
		return arrow.Metadata{}
	}
	only := s.members[0].src
	file, ok := only.(interface{ Metadata() arrow.Metadata })
	if !ok || len(only.Fields()) != len(s.fields) {
		return arrow.Metadata{}
	}
	return file.Metadata()
}

// Version identifies the files behind a source and their contents. It is false for standard input, and for
// what is not files.
func Version(src source.Source) (string, bool) {
	if t, ok := src.(*table); ok {
		return t.version(), true
	}
	s, ok := src.(*set)
	if !ok {
		return "", false
	}
	h := xxh3.New()
	for _, m := range s.members {
		if fileio.IsStdin(m.Path) {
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
