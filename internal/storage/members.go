package storage

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// This file is the one rule for which of a directory's files make up its dataset. Scans, inspect, appending,
// replacing and overwriting all ask here. A file is left out only if it is known not to be data, or if the caller
// named another format. Any other file is read, or is an error.

// Members is the files of one dataset.
type Members struct {
	Format  Format // NoFormat if nothing was chosen, as for a file or a glob
	Files   []Entry
	Skipped []Entry // the directory's other files, apart from hidden ones
}

// Members returns what a pattern names: a file, all that a glob matches, or a directory's data files of one format.
// If want is NoFormat, a directory's data must all have the same format.
func (a Access) Members(ctx context.Context, pattern string, want Format) (Members, error) {
	entries, isDir, err := a.list(ctx, pattern)
	if err != nil || !isDir {
		return Members{Files: entries}, err
	}
	members, err := a.choose(ctx, pattern, entries, want)
	if err == nil && len(members.Files) == 0 {
		err = errs.New(errs.NotFound, "%s has no %s files: it holds %s", pattern, cmp.Or(want, "data"), entries[0].Path)
	}
	return members, err
}

// DestinationMembers is Members for the directory that an export adds Parquet files to. It may be missing or empty.
func (a Access) DestinationMembers(ctx context.Context, dir string) ([]Entry, error) {
	tree, err := a.tree(dir)
	if err != nil {
		return nil, err
	}
	entries, err := a.snapshot(ctx, tree, everythingBelow(dir), dir)
	if err != nil {
		return nil, err
	}
	members, err := a.choose(ctx, dir, entries, NoFormat)
	if err == nil && len(members.Files) > 0 && members.Format != Parquet {
		err = errs.New(errs.Invalid, "cannot add Parquet files to %s: %s is %s", dir, members.Files[0].Path, members.Format)
	}
	return members.Files, err
}

// NameBelow returns the slash-separated name that one of DestinationMembers' files has below the directory.
func NameBelow(dir string, file Entry) string {
	return strings.TrimPrefix(file.Path, everythingBelow(dir).base)
}

func everythingBelow(dir string) glob {
	if !IsS3(dir) {
		dir = filepath.ToSlash(dir)
	}
	return glob{base: strings.TrimSuffix(dir, "/") + "/", parts: []string{"**"}}
}

// MayBeParquetMember reports whether a file of this name can belong to a Parquet dataset, if its content agrees.
func MayBeParquetMember(name string) bool {
	format := FormatOfName(name)
	return !Hidden(name, false) && !noteName.MatchString(name) && !leftoverName.MatchString(name) &&
		(format == Parquet || format == NoFormat)
}

// IsParquetMember reports whether a file may be deleted as part of a Parquet dataset. It takes no name on trust.
func IsParquetMember(name string, f File) (bool, error) {
	if !MayBeParquetMember(name) {
		return false, nil
	}
	if f.Size() == 0 {
		return FormatOfName(name) == Parquet || ending(name) == "" || taskOutputName.MatchString(name), nil
	}
	head, err := readHead(f)
	return FormatOfHead(head) == Parquet, err
}

// role is the part that a file can play in its directory.
type role uint8

const (
	roleData     role = iota // rows in a known format
	roleUnknown              // data by the look of it, in a format that neither its name nor its content gives away
	roleText                 // text that is data only among other text
	roleNote                 // never data
	roleLeftover             // a backup or an unfinished copy, whose rows may be in another file too
)

// candidate is a file of a directory, and what is known of it.
type candidate struct {
	Entry
	role   role
	format Format
}

// byName says what a file's name alone makes of it, and whether that is enough. An ending of data is
// trusted to have a file read, since reading checks it, but not to have one left out.
func byName(e Entry, want Format) (c candidate, settled bool) {
	name := path.Base(e.Path)
	format := FormatOfName(name)
	vague := format == NoFormat || ending(name) == textEnding || ending(name) == jsonEnding
	switch {
	case noteName.MatchString(name), vague && e.Size == 0: // Hive writes an empty file for an empty bucket
		return candidate{e, roleNote, NoFormat}, true
	case vague:
		return candidate{e, roleText, format}, false
	}
	return candidate{e, roleData, format}, want == NoFormat || want == format
}

// byHead revises what byName said, given the file's first bytes.
func (c candidate) byHead(head []byte) candidate {
	name := path.Base(c.Path)
	stored := FormatOfHead(head)
	switch {
	case leftoverName.MatchString(name):
		c.role, c.format = roleLeftover, stored
	case stored != NoFormat:
		c.role, c.format = roleData, stored
	case c.format != NoFormat && taskOutputName.MatchString(name):
		c.role = roleData
	case c.format == NoFormat && (taskOutputName.MatchString(name) || !isText(head)):
		c.role = roleUnknown
	}
	return c
}

// headsAtOnce hides the latency of a disk or of S3.
const headsAtOnce = 16

func (a Access) identify(ctx context.Context, entries []Entry, want Format) ([]candidate, error) {
	candidates := make([]candidate, len(entries))
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(headsAtOnce)
	for i := 0; i < len(entries) && failed.Err() == nil; i++ {
		named, settled := byName(entries[i], want)
		if settled {
			candidates[i] = named
			continue
		}
		group.Go(func() (err error) {
			defer errs.Recover(&err)
			f, err := a.Open(ctx, named.Path)
			if err != nil {
				return err
			}
			defer f.Close()
			head, err := readHead(f)
			candidates[i] = named.byHead(head)
			return err
		})
	}
	return candidates, cmp.Or(group.Wait(), ctx.Err())
}

func (a Access) choose(ctx context.Context, dir string, entries []Entry, want Format) (Members, error) {
	candidates, err := a.identify(ctx, entries, want)
	if err != nil {
		return Members{}, err
	}
	members := Members{Format: want}
	if want == NoFormat {
		if members.Format, err = onlyFormat(dir, candidates); err != nil {
			return Members{}, err
		}
	}
	namedCSV := slices.ContainsFunc(candidates, func(c candidate) bool { return c.format == CSV })
	for _, c := range candidates {
		belongs, err := c.belongsTo(members.Format, namedCSV)
		switch {
		case err != nil:
			return Members{}, err
		case belongs:
			members.Files = append(members.Files, c.Entry)
		default:
			members.Skipped = append(members.Skipped, c.Entry)
		}
	}
	return members, nil
}

const hideAdvice = "start its name with _ to leave it out, or name the files to read with a glob"

// belongsTo decides on one file. namedCSV says whether any file of its directory has an ending of CSV.
func (c candidate) belongsTo(format Format, namedCSV bool) (bool, error) {
	switch {
	case c.role == roleLeftover && (c.format == format || format == CSV):
		return false, errs.New(errs.Invalid, "%s looks like a backup or an unfinished copy: %s", c.Path, hideAdvice)
	case c.role == roleNote || c.role == roleLeftover || format == NoFormat:
		return false, nil
	case c.format != NoFormat:
		return c.format == format, nil
	case format != CSV:
		return c.role == roleUnknown, nil // reading it says what is wrong with it
	case namedCSV && !taskOutputName.MatchString(path.Base(c.Path)):
		// Nearly anything can be read as CSV, so reading it would prove nothing.
		return false, errs.New(errs.Invalid, "%s lies among CSV files, but is not named like one: %s", c.Path, hideAdvice)
	}
	return true, nil
}

// onlyFormat returns the format that all the data has, or NoFormat if there is no data.
// A .txt file or an empty file has a say only where there is nothing else.
func onlyFormat(dir string, candidates []candidate) (Format, error) {
	var first, fallback, unknown *candidate
	for i := range candidates {
		switch c := &candidates[i]; {
		case c.role == roleText && c.format == CSV, c.role == roleData && c.Size == 0:
			fallback = cmp.Or(fallback, c)
		case c.role == roleData && first != nil && c.format != first.format:
			return NoFormat, errs.New(errs.Invalid,
				"%s mixes formats: %s is %s and %s is %s; move one away, or read one format with a glob or its function",
				dir, first.Path, first.format, c.Path, c.format)
		case c.role == roleData:
			first = cmp.Or(first, c)
		case c.role == roleUnknown:
			unknown = cmp.Or(unknown, c)
		}
	}
	switch data := cmp.Or(first, fallback); {
	case data != nil && data.format.Readable():
		return data.format, nil
	case data != nil:
		return NoFormat, UnsupportedFormatError(data.Path, data.format)
	case unknown != nil:
		return NoFormat, UnknownFormatError(unknown.Path)
	}
	return NoFormat, nil
}

// UnsupportedFormatError refuses a file of a format that is only recognised.
func UnsupportedFormatError(path string, format Format) error {
	return errs.New(errs.Unsupported, "%s is %s, which is not supported", path, format)
}

// UnknownFormatError asks for the format of a file that does not give it away.
func UnknownFormatError(path string) error {
	return errs.New(errs.Invalid,
		"%s: the name does not say its format; call read_parquet, read_csv or read_arrow", path)
}
