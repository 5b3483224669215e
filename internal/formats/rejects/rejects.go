// Package rejects keeps the rows that a reader sets aside, and publishes them as a Parquet file.
//
// Readers find bad rows while a statement is bound, in a pass over the whole of each file. So the rejects are the same
// whatever the query goes on to read, and they are published before any good row is handed out.
//
// rejects.go has the [Ledger] of a statement and its options, log.go spools the rows of one pass to a temporary file,
// and publish.go writes the Parquet file.
package rejects

import (
	"context"
	"slices"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/filetype"
)

// Options say where a table function's bad rows go.
type Options struct {
	Path      string // empty if a bad row is an error
	Overwrite bool
}

// AddTo adds the named arguments that set o.
func (o *Options) AddTo(known fileio.Options) fileio.Options {
	known["rejects_overwrite"] = func(v *fileio.Option) {
		o.Overwrite = v.Flag()
		v.Expect(o.Path != "", "given together with rejects") // Options are parsed in the order of their names.
	}
	known["rejects"] = func(v *fileio.Option) {
		o.Path = v.Text()
		format := filetype.OfName(o.Path)
		isParquet := format == filetype.Parquet || format == filetype.None && filetype.Ending(o.Path) == ""
		isPath := v.IsText() && o.Path != "" && !fileio.IsStdin(o.Path)
		v.Expect(isPath && isParquet, "the path of a Parquet file, such as 'bad.parquet'")
	}
	return known
}

// Ledger gathers the rejects of all the files that one statement opens.
type Ledger struct {
	mu    sync.Mutex
	files []*rejectsFile
	spool spool
}

// rejectsFile is a file to publish.
type rejectsFile struct {
	Options
	access    storage.Access
	canonical string
	inputs    map[string][]*Log // by the canonical path of the file that the rows come from
}

type ledgerKey struct{}

// Gather returns a context in which readers add to a new ledger. The caller closes that.
func Gather(ctx context.Context) (context.Context, *Ledger) {
	ledger := &Ledger{}
	return context.WithValue(ctx, ledgerKey{}, ledger), ledger
}

// Close drops the temporary file.
func (l *Ledger) Close() { l.spool.close() }

// Opener returns the log that takes the bad rows of one pass over a file.
// A context without a ledger only describes a statement, and its log keeps nothing.
type Opener func(context.Context) (*Log, error)

// For returns the Opener of an input, or nil if the options ask for no rejects.
func (o Options) For(input fileio.File) Opener {
	if o.Path == "" {
		return nil
	}
	return func(ctx context.Context) (*Log, error) { return o.open(ctx, input) }
}

func (o Options) open(ctx context.Context, input fileio.File) (*Log, error) {
	canonical, err := input.Access.Canonical(o.Path)
	if err != nil {
		return nil, errs.New(errs.KindOf(err), "rejects: %w", err)
	}
	ledger, ok := ctx.Value(ledgerKey{}).(*Ledger)
	if !ok {
		return &Log{}, nil
	}
	inputKey := input.Path
	if real, err := input.Access.Canonical(input.Path); err == nil {
		inputKey = real
	}
	ledger.mu.Lock()
	defer ledger.mu.Unlock()
	i := slices.IndexFunc(ledger.files, func(f *rejectsFile) bool { return f.canonical == canonical })
	if i < 0 {
		i = len(ledger.files)
		file := &rejectsFile{Options: o, access: input.Access, canonical: canonical, inputs: map[string][]*Log{}}
		ledger.files = append(ledger.files, file)
	}
	log := &Log{input: input.Path, spool: &ledger.spool}
	ledger.files[i].inputs[inputKey] = append(ledger.files[i].inputs[inputKey], log)
	return log, nil
}

// Job is what the statements that run in a context are part of.
type Job struct {
	// Destination is where the job exports to, or empty. The export would replace rejects that lie there.
	Destination string
	// Published, if it is set, is told of each rejects file.
	Published func(path string, rows int64)
}

type jobKey struct{}

// WithJob returns a context that belongs to a job.
func WithJob(ctx context.Context, job Job) context.Context {
	return context.WithValue(ctx, jobKey{}, job)
}

// ExportingTo returns a context whose job has this destination.
func ExportingTo(ctx context.Context, destination string) context.Context {
	job := jobOf(ctx)
	job.Destination = destination
	return WithJob(ctx, job)
}

func jobOf(ctx context.Context) Job {
	job, _ := ctx.Value(jobKey{}).(Job)
	return job
}
