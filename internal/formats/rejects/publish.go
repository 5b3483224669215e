package rejects

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/publish"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// digestKey is the key in a rejects file's footer whose value identifies its rows.
const digestKey = "ursusbridge.rejects"

var fields = []column.Field{
	{Name: "file", Type: column.Of(column.String)},
	{Name: "line", Type: column.Of(column.Int64)},
	{Name: "text", Type: column.Of(column.String)},
	{Name: "reason", Type: column.Of(column.String)},
}

// Publish writes each rejects file that the statement names, even one with no rows.
// published holds the paths that the statement wrote for other rows of its parameters, which it may not overwrite.
func (l *Ledger) Publish(ctx context.Context, published map[string]bool) error {
	job := jobOf(ctx)
	for _, f := range l.files {
		if f.liesIn(job.Destination) {
			return errs.New(errs.Invalid, "rejects: %s is at the export's destination: choose another path", f.Path)
		}
		f.Overwrite = f.Overwrite && !published[f.canonical]
		rows, err := f.publish(ctx)
		if err != nil {
			// The cause is not wrapped: a caller would take its ErrPublished to be about the statement's own rows.
			return errs.New(errs.KindOf(err), "rejects: %v", err)
		}
		published[f.canonical] = true
		if job.Published != nil {
			job.Published(f.Path, rows)
		}
	}
	return nil
}

// liesIn reports whether the file is at a path, or below it.
func (f *rejectsFile) liesIn(path string) bool {
	canonical, err := f.access.Canonical(path)
	if err != nil {
		return false
	}
	dir := strings.TrimSuffix(filepath.ToSlash(canonical), "/") + "/"
	return strings.HasPrefix(filepath.ToSlash(f.canonical)+"/", dir)
}

// each visits the rows by their files and lines.
func (f *rejectsFile) each(ctx context.Context, visit func(row) error) error {
	for _, input := range slices.Sorted(maps.Keys(f.inputs)) {
		err := merge(f.inputs[input], func(r row) error { return cmp.Or(ctx.Err(), visit(r)) })
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *rejectsFile) publish(ctx context.Context) (rows int64, err error) {
	hash := xxh3.New()
	err = f.each(ctx, func(r row) error {
		rows++
		// The text is not formatted, since that would copy it. A hash's writes cannot fail.
		_, _ = fmt.Fprintf(hash, "%q %d %d ", r.file, r.line, len(r.text))
		_, _ = hash.WriteString(r.text)
		_, _ = hash.WriteString("\n")
		return nil
	})
	if err != nil {
		return 0, err
	}
	digest := fmt.Sprintf("%x", hash.Sum128().Bytes())
	old, err := f.existing(ctx)
	switch {
	case err != nil:
		return 0, err
	case old != nil && old.digest == digest && old.rows == rows:
		return rows, nil
	case old != nil && old.rows > 0 && !f.Overwrite:
		return 0, errs.New(errs.Exists,
			"%s holds other rejected rows: move it away, choose another path, or set rejects_overwrite = true", f.Path)
	}
	fill := func(w io.Writer) error { return f.write(ctx, w, digest) }
	return rows, publish.File(ctx, f.access, f.Path, storage.NewFile{Overwrite: old != nil, Fill: fill})
}

// summary is what the footer of a rejects file says.
type summary struct {
	rows   int64
	digest string
}

// existing describes the rejects file that is at the path, or returns nil. Any other file is an error.
func (f *rejectsFile) existing(ctx context.Context) (*summary, error) {
	stored, err := f.access.Open(ctx, f.Path)
	if errors.Is(err, fs.ErrNotExist) || errs.KindOf(err) == errs.NotFound {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	file, err := parquetio.Open(stored, stored.Size(), parquetio.OpenOptions{Name: f.Path})
	if kind := errs.KindOf(err); kind == errs.IO || kind == errs.Cancelled {
		return nil, err
	}
	if err != nil || file.Metadata()[digestKey] == "" {
		return nil, errs.New(errs.Exists, "%s exists, and is not a file of rejects: choose another path", f.Path)
	}
	return &summary{rows: file.NumRows(), digest: file.Metadata()[digestKey]}, nil
}

// The sizes of a batch and of a row group, which keep the memory small.
const (
	batchBytes    = 1 << 20
	rowGroupBytes = 16 << 20
)

func (f *rejectsFile) write(ctx context.Context, w io.Writer, digest string) error {
	exporter := column.NewExporter(fields, column.UTF8)
	opts := parquetio.WriterOptions{RowGroupBytes: rowGroupBytes, Metadata: map[string]string{digestKey: digest}}
	writer, err := parquetio.NewWriter(w, exporter.Schema(), opts)
	if err != nil {
		return err
	}
	defer writer.Abort()
	var waiting []row
	size := 0
	flush := func() error {
		records, err := exporter.Records(batchOf(waiting))
		for _, record := range records {
			err = cmp.Or(err, writer.Write(record))
		}
		waiting = waiting[:0]
		size = 0
		return err
	}
	err = f.each(ctx, func(r row) error {
		waiting = append(waiting, r)
		size += len(r.file) + len(r.text) + len(r.reason)
		if size < batchBytes {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	if err := flush(); err != nil {
		return err
	}
	return writer.Close()
}

func batchOf(rows []row) *column.Batch {
	var files, texts, reasons []string
	var lines []int64
	for _, r := range rows {
		files = append(files, strings.ToValidUTF8(r.file, "?"))
		lines = append(lines, r.line)
		texts = append(texts, r.text)
		reasons = append(reasons, r.reason)
	}
	return &column.Batch{Len: len(rows), Cols: []*column.Vector{
		column.Strings(fields[0].Type, files...),
		column.New(fields[1].Type, lines, nil),
		column.Strings(fields[2].Type, texts...),
		column.Strings(fields[3].Type, reasons...),
	}}
}
