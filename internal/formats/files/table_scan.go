package files

import (
	"context"
	"errors"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
	"github.com/ursusbridge/ursusbridge/internal/formats/parquetfile"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// Scan implements source.Source.
func (t *table) Scan(ctx context.Context, req source.Request) (source.Scan, error) {
	matching, err := t.matchingFiles(ctx, req)
	if err != nil {
		return nil, err
	}
	s := &tableScan{table: t, req: req, reader: lake.NewReader(t.snapshot), files: len(matching), left: matching}
	s.claim = mem.NewClaim(ctx, describingFiles)
	if t.snapshot.Size != nil {
		if err := s.claim.Grow(t.snapshot.Size()); err != nil {
			return nil, err
		}
	}
	s.ctx, s.cancel = context.WithCancel(ctx)
	return s, nil
}

// tableScan reads files one after another, and opens the next few meanwhile.
type tableScan struct {
	ctx    context.Context
	cancel context.CancelFunc
	table  *table
	req    source.Request
	reader *lake.Reader
	files  int
	claim  *mem.Claim // for the table's metadata

	left    []*lake.File       // not yet being opened
	opening []chan startedFile // in order
	ahead   int                // how many files to open at once. It starts low, since a LIMIT may need only one.
	file    currentFile
}

// startedFile is the outcome of opening a file. It has no scan if the file holds no wanted row.
type startedFile struct {
	scan *fileScan
	err  error
}

func (s *tableScan) Close() error {
	s.cancel()
	for _, opening := range s.opening {
		if started := <-opening; started.scan != nil {
			started.scan.release()
		}
	}
	s.opening = nil
	s.file.end()
	s.reader.Close()
	s.claim.Release()
	return nil
}

func (s *tableScan) Next() (source.Part, error) {
	for {
		if part, err := s.file.nextPart(); part != nil || err != nil {
			return part, err
		}
		s.openAhead()
		if err := s.ctx.Err(); err != nil || len(s.opening) == 0 {
			return nil, err
		}
		started := <-s.opening[0]
		s.opening = s.opening[1:]
		if started.err != nil {
			return nil, started.err
		}
		s.file.scan = started.scan
	}
}

func (s *tableScan) openAhead() {
	s.ahead = min(2*s.ahead+1, openAtOnce)
	for len(s.opening) < s.ahead && len(s.left) > 0 {
		file := s.left[0]
		s.left = s.left[1:]
		done := make(chan startedFile, 1)
		s.opening = append(s.opening, done)
		go func() {
			scan, err := s.start(file)
			done <- startedFile{scan, err}
		}()
	}
}

// dataFile is a file of a table whose footer has been read.
type dataFile struct {
	*parquetfile.File
	table  *table
	binder *lake.Binder
}

func (t *table) openFile(ctx context.Context, file *lake.File) (*dataFile, error) {
	entry := storage.Entry{Path: file.Path, Size: file.Size}
	src, err := t.reader.Open(ctx, fileio.File{Entry: entry, Access: t.snapshot.Access})
	if errors.Is(err, fileio.ErrChanged) {
		return nil, errs.New(errs.Data, "%s is damaged: its table says that it has %d bytes", file.Path, file.Size)
	}
	if err != nil {
		return nil, err
	}
	d := &dataFile{File: src.(*parquetfile.File), table: t}
	if groups := t.share[file.Path]; groups != nil && !d.Restrict(groups) {
		return nil, errs.New(errs.Invalid, "the partition descriptor is damaged: it does not fit %s", file.Path)
	}
	// A range that pandas describes in the footer is no column of the table.
	stored := d.Fields()[:d.Footer().Schema().NumFields()]
	d.binder, err = lake.NewBinder(t.snapshot, file, stored)
	return d, err
}

func (d *dataFile) fitColumn(path source.Path) (fitted, source.Path, error) {
	return d.fitField(d.table.lakePath(path))
}

func (d *dataFile) fitField(path lake.Path) (fitted, source.Path, error) {
	binding, err := d.binder.Bind(path)
	return fitted{value: binding.Constant, cast: binding.Convert}, binding.Stored, err
}

// start opens a file and begins its scan, or returns nil if it holds no wanted row.
func (s *tableScan) start(file *lake.File) (_ *fileScan, err error) {
	defer errs.Recover(&err)
	d, err := s.table.openFile(s.ctx, file)
	if err != nil {
		return nil, err
	}
	f, err := fit(s.req, s.files, d.fitColumn)
	if err != nil || f.skip {
		return nil, err
	}
	out := &fileScan{path: file.Path, columns: f.columns[:s.req.Output]}
	if file.HasDeletes() {
		out.Scan, err = s.scanLive(d, file, f.inner)
	} else {
		out.Scan, err = d.Scan(s.ctx, f.inner)
	}
	if err != nil {
		return nil, err
	}
	if d.FooterSize() > mem.Capacity(s.ctx)/tableFooterDivisor {
		d.Forget()
	}
	out.users.Store(1)
	return out, nil
}

// scanLive serves a request for a file with deleted rows. The Parquet reader does not say which rows it leaves out, so
// it is asked for whole row groups. The filter runs after the deletes, and thus cannot fail on a row that is gone.
func (s *tableScan) scanLive(d *dataFile, file *lake.File, req source.Request) (source.Scan, error) {
	groups, _ := d.Matching(req)
	d.Restrict(groups)
	live := &liveScan{req: req, groups: groups, firstRows: make([]int64, d.Footer().NumRowGroups())}
	if len(groups) == 0 {
		return source.Parts(0, nil), nil
	}
	for g := 1; g < len(live.firstRows); g++ {
		live.firstRows[g] = live.firstRows[g-1] + d.Footer().RowGroupRows(g-1)
	}
	var err error
	live.deletes, err = s.reader.Deletes(s.ctx, file)
	if err != nil {
		return nil, err
	}
	whole := source.Request{
		Columns:   slices.Clone(req.Columns),
		Limit:     -1,
		BatchRows: req.BatchRows,
		Threads:   req.Threads,
	}
	for _, path := range live.deletes.Key {
		c, stored, err := d.fitField(path)
		if err != nil {
			return nil, err
		}
		if c.value == nil {
			c.at = len(whole.Columns)
			whole.Columns = append(whole.Columns, stored)
		}
		live.key = append(live.key, c)
	}
	whole.Output = len(whole.Columns)
	live.claim = mem.NewClaim(s.ctx, "keeping the deleted positions of "+file.Path)
	if err := live.claim.Grow(live.deletes.Size()); err != nil {
		return nil, err
	}
	live.Scan, err = d.Scan(s.ctx, whole)
	return live, err
}

// liveScan wraps a scan that has one part for each of its row groups.
type liveScan struct {
	source.Scan
	req       source.Request
	deletes   *lake.Deletes
	claim     *mem.Claim // for the deletes
	key       []fitted   // the fields that equality deletes compare
	groups    []int      // those that are not yet handed out
	firstRows []int64    // of each of the file's row groups
}

func (s *liveScan) Close() error {
	s.claim.Release()
	return s.Scan.Close()
}

func (s *liveScan) Next() (source.Part, error) {
	whole, err := s.Scan.Next()
	if whole == nil || err != nil {
		return nil, err
	}
	part := &livePart{Part: whole, scan: s, row: s.firstRows[s.groups[0]]}
	s.groups = s.groups[1:]
	return part, nil
}

type livePart struct {
	source.Part
	scan *liveScan
	row  int64 // the next one, in the file
	keep func(*column.Batch) (*column.Batch, error)
}

func (p *livePart) Next() (*column.Batch, error) {
	whole, err := p.Part.Next()
	if whole == nil || err != nil {
		return nil, err
	}
	key, err := assemble(p.scan.key, whole)
	if err != nil {
		return nil, err
	}
	rows := p.scan.deletes.Live(p.row, whole.Len, key.Cols)
	p.row += int64(whole.Len)
	if p.keep == nil {
		p.keep = p.scan.req.Keeper()
	}
	wanted := &column.Batch{Cols: whole.Cols[:len(p.scan.req.Columns)], Len: whole.Len}
	return p.keep(wanted.Filter(rows))
}
