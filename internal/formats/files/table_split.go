package files

import (
	"context"
	"encoding/json"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// tableName opens a snapshot again. Later commits thus change no share.
type tableName struct {
	Format   string `json:"format"`
	Location string `json:"location"`
	Version  *int64 `json:"version,omitempty"`
}

// piece is what a share is made of: a whole file, or one row group of a large one.
type piece struct {
	path   string
	groups []int // nil for the whole file
	bytes  int64
}

// split is Split for a lake table.
func (t *table) split(ctx context.Context, req source.Request, n int) ([][]byte, error) {
	pieces, err := t.pieces(ctx, req, n)
	if err != nil {
		return nil, err
	}
	var total, before int64
	for _, p := range pieces {
		total += p.bytes
	}
	// As in divide, a piece goes to the one of n equal ranges that its middle falls in.
	shares := [][]shareFile{nil}
	lastRange := -1
	for i, p := range pieces {
		thisRange := int(float64(before+p.bytes/2) / float64(total+1) * float64(n))
		if i > 0 && thisRange != lastRange {
			shares = append(shares, nil)
		}
		files := &shares[len(shares)-1]
		if len(*files) == 0 || pieces[i-1].path != p.path {
			*files = append(*files, shareFile{Path: p.path})
		}
		last := &(*files)[len(*files)-1]
		last.Groups = append(last.Groups, p.groups...)
		before += p.bytes
		lastRange = thisRange
	}
	name := &tableName{Format: t.snapshot.Format, Location: t.snapshot.Location, Version: t.snapshot.Version}
	encoded := make([][]byte, len(shares))
	for i, files := range shares {
		encoded[i], err = json.Marshal(share{Table: name, Files: files})
		if err != nil {
			return nil, err
		}
	}
	return encoded, nil
}

// pieces lists what a request's bounds leave. It opens only the files that are too large for one of n shares.
func (t *table) pieces(ctx context.Context, req source.Request, n int) ([]piece, error) {
	matching, err := t.matchingFiles(ctx, req)
	if err != nil {
		return nil, err
	}
	var total int64
	for _, file := range matching {
		total += file.Size
	}
	var pieces []piece
	for _, file := range matching {
		if file.Size <= total/int64(n) {
			pieces = append(pieces, piece{path: file.Path, bytes: file.Size})
			continue
		}
		d, err := t.openFile(ctx, file)
		if err != nil {
			return nil, err
		}
		f, err := fit(req, 1, d.fitColumn)
		if err != nil {
			return nil, err
		}
		groups, _ := d.Matching(f.inner)
		described := d.Footer().RowGroups()
		for _, g := range groups {
			pieces = append(pieces, piece{path: file.Path, groups: []int{g}, bytes: described[g].Bytes})
		}
	}
	return pieces, nil
}

// openTableShare is OpenPart for a lake table.
func openTableShare(ctx context.Context, access storage.Access, p share) (source.Source, error) {
	format, err := lake.Lookup(p.Table.Format)
	if err != nil {
		return nil, err
	}
	snapshot, err := format.Open(ctx, access, p.Table.Location, lake.At{Version: p.Table.Version})
	if err != nil {
		return nil, err
	}
	all, err := snapshot.Files(ctx, nil)
	if err != nil {
		return nil, err
	}
	listed := make(map[string]bool, len(all))
	for _, file := range all {
		listed[file.Path] = true
	}
	t := newTable(snapshot)
	t.share = make(map[string][]int, len(p.Files))
	for _, f := range p.Files {
		if !listed[f.Path] { // The table was dropped, and another has taken its place.
			return nil, errs.New(errs.IO, "%s was replaced after the query was planned: run it again", snapshot.Location)
		}
		t.share[f.Path] = f.Groups
	}
	return t, nil
}
