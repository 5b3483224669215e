package storage

import (
	"cmp"
	"context"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage/filetype"
)

// This file is the one rule for which of a directory's files make up its dataset. Scans, inspect, appending,
// replacing and overwriting all ask here. A file is left out only if it is known not to be data, or if the caller
// named another format. Any other file is read, or is an error.

// Members is the files of one dataset.
type Members struct {
	Format  filetype.Format // filetype.None if nothing was chosen, as for a file or a glob
	Files   []Entry
	Skipped []Entry // the directory's other files, apart from hidden ones
}

// Members returns what a pattern names: a file, all that a glob matches, or a directory's data files of one format.
// If want is filetype.None, a directory's data must all have the same format.
func (a Access) Members(ctx context.Context, pattern string, want filetype.Format) (Members, error) {
	store, err := a.StoreOf(pattern)
	if err != nil {
		return Members{}, err
	}
	entries, isDir, err := list(ctx, store, pattern)
	if err != nil || !isDir {
		return Members{Files: entries}, err
	}
	members, err := choose(ctx, store, pattern, entries, want)
	if err == nil && len(members.Files) == 0 && want == filetype.None {
		// Files that end in .json are notes beside data, and are the data where there is no other.
		members, err = choose(ctx, store, pattern, entries, filetype.JSON)
	}
	if err == nil && len(members.Files) == 0 {
		err = errs.New(errs.NotFound, "%s has no %s files: it holds %s", pattern, cmp.Or(want, "data"), entries[0].Path)
	}
	return members, err
}

// DestinationMembers is Members for the directory that an export adds files to. It may be missing or empty.
func (a Access) DestinationMembers(ctx context.Context, dir string, format filetype.Format) ([]Entry, error) {
	store, err := a.StoreOf(dir)
	if err != nil {
		return nil, err
	}
	entries, err := snapshot(ctx, store, everythingBelow(dir), dir, mayChange)
	if err != nil {
		return nil, err
	}
	members, err := chooseForDestination(ctx, store, dir, entries, format)
	return members.Files, err
}

// chooseForDestination is choose for a directory whose data, if it has any, must be of one format.
func chooseForDestination(
	ctx context.Context, store Store, dir string, entries []Entry, format filetype.Format,
) (Members, error) {
	members, err := choose(ctx, store, dir, entries, filetype.None)
	if err == nil && len(members.Files) > 0 && members.Format != format {
		err = errs.New(errs.Invalid, "cannot add %s files to %s: %s is %s",
			format, dir, members.Files[0].Path, members.Format)
	}
	return members, err
}

// NameBelow returns the slash-separated name that one of DestinationMembers' files has below the directory.
func NameBelow(dir string, file Entry) string {
	return strings.TrimPrefix(file.Path, everythingBelow(dir).Base)
}

// MayBeParquetMember reports whether a file of this name can belong to a Parquet dataset, if its content agrees.
func MayBeParquetMember(name string) bool {
	format := filetype.OfName(name)
	return !Hidden(name, false) && !noteName.MatchString(name) && !leftoverName.MatchString(name) &&
		(format == filetype.Parquet || format == filetype.None)
}

// IsParquetMember reports whether a file may be deleted as part of a Parquet dataset. It takes no name on trust.
func IsParquetMember(name string, f File) (bool, error) {
	if !MayBeParquetMember(name) {
		return false, nil
	}
	if f.Size() == 0 {
		namedParquet := filetype.OfName(name) == filetype.Parquet
		return namedParquet || filetype.Ending(name) == "" || taskOutputName.MatchString(name), nil
	}
	head, err := readHead(f)
	return filetype.OfHead(head) == filetype.Parquet, err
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
	format filetype.Format
}

// byName says what a file's name alone makes of it, and whether that is enough. An ending of data is
// trusted to have a file read, since reading checks it, but not to have one left out.
func byName(e Entry, want filetype.Format) (c candidate, settled bool) {
	name := path.Base(e.Path)
	format := filetype.OfName(name)
	ending := filetype.Ending(name)
	vague := format == filetype.None || ending == filetype.TextEnding || ending == filetype.JSONEnding
	switch {
	case noteName.MatchString(name), vague && e.Size == 0: // Hive writes an empty file for an empty bucket
		return candidate{e, roleNote, filetype.None}, true
	case vague:
		return candidate{e, roleText, format}, false
	}
	return candidate{e, roleData, format}, want == filetype.None || want == format
}

// byHead revises what byName said, given the file's first bytes.
func (c candidate) byHead(head []byte) candidate {
	name := path.Base(c.Path)
	stored := filetype.OfHead(head)
	switch {
	case leftoverName.MatchString(name):
		c.role = roleLeftover
		c.format = stored
	case stored != filetype.None:
		c.role = roleData
		c.format = stored
	case c.format != filetype.None && taskOutputName.MatchString(name):
		c.role = roleData
	case c.format == filetype.None && (taskOutputName.MatchString(name) || !filetype.IsText(head)):
		c.role = roleUnknown
	}
	return c
}

// identify finds each file's role. It reads the heads of those whose names do not settle it.
func identify(ctx context.Context, store Store, entries []Entry, want filetype.Format) ([]candidate, error) {
	candidates := make([]candidate, len(entries))
	var unsettled []*candidate
	for i, entry := range entries {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		named, settled := byName(entry, want)
		candidates[i] = named
		if !settled {
			unsettled = append(unsettled, &candidates[i])
		}
	}
	err := Each(ctx, CallsAtOnce, unsettled, func(_ context.Context, c *candidate) error {
		f, err := store.Open(ctx, c.Path)
		if err != nil {
			return err
		}
		defer f.Close()
		head, err := readHead(f)
		*c = c.byHead(head)
		return err
	})
	return candidates, err
}

func readHead(f File) ([]byte, error) {
	return io.ReadAll(io.NewSectionReader(f, 0, min(f.Size(), filetype.HeadBytes)))
}

// choose sorts the files of a directory into the members of its dataset and the rest.
func choose(ctx context.Context, store Store, dir string, entries []Entry, want filetype.Format) (Members, error) {
	candidates, err := identify(ctx, store, entries, want)
	if err != nil {
		return Members{}, err
	}
	members := Members{Format: want}
	if want == filetype.None {
		members.Format, err = onlyFormat(dir, candidates)
		if err != nil {
			return Members{}, err
		}
	}
	namedCSV := slices.ContainsFunc(candidates, func(c candidate) bool { return c.format == filetype.CSV })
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
func (c candidate) belongsTo(format filetype.Format, namedCSV bool) (bool, error) {
	switch {
	case c.role == roleLeftover && (c.format == format || format == filetype.CSV):
		return false, errs.New(errs.Invalid, "%s looks like a backup or an unfinished copy: %s", c.Path, hideAdvice)
	case c.role == roleNote || c.role == roleLeftover || format == filetype.None:
		return false, nil
	case c.format != filetype.None:
		return c.format == format, nil
	case format != filetype.CSV:
		return c.role == roleUnknown, nil // reading it says what is wrong with it
	case namedCSV && !taskOutputName.MatchString(path.Base(c.Path)):
		// Nearly anything can be read as CSV, so reading it would prove nothing.
		return false, errs.New(errs.Invalid, "%s lies among CSV files, but is not named like one: %s", c.Path, hideAdvice)
	}
	return true, nil
}

// onlyFormat returns the format that all the data has, or filetype.None if there is no data.
// A .txt file or an empty file has a say only where there is nothing else.
func onlyFormat(dir string, candidates []candidate) (filetype.Format, error) {
	var first, fallback, unknown *candidate
	for i := range candidates {
		c := &candidates[i]
		switch {
		case c.role == roleText && c.format == filetype.CSV, c.role == roleData && c.Size == 0:
			fallback = cmp.Or(fallback, c)
		case c.role == roleData && first != nil && c.format != first.format:
			return filetype.None, errs.New(errs.Invalid,
				"%s mixes formats: %s is %s and %s is %s; move one away, or read one format with a glob or its function",
				dir, first.Path, first.format, c.Path, c.format)
		case c.role == roleData:
			first = cmp.Or(first, c)
		case c.role == roleUnknown:
			unknown = cmp.Or(unknown, c)
		}
	}
	data := cmp.Or(first, fallback)
	switch {
	case data != nil && data.format.Readable():
		return data.format, nil
	case data != nil:
		return filetype.None, filetype.UnsupportedError(data.Path, data.format)
	case unknown != nil:
		return filetype.None, filetype.UnknownError(unknown.Path)
	}
	return filetype.None, nil
}
