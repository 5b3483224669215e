package bridge

import (
	"cmp"
	"context"
	"encoding/json"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/detach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/export/publish"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// Job is an export to a dataset or a table whose files other goroutines, processes or machines write, each with
// [Stage]. It holds a dataset against other exports until Publish or Abort, or until its process dies. A table is not
// held: its commit fails if it conflicts with another.
type Job struct {
	id   string
	name string // of the destination
	opts Options
	dest destination

	mu    sync.Mutex
	ended bool
}

// layout is what every process that writes a job's files knows of the destination.
type layout interface {
	// keyNames returns the columns of a source that become directories as they are.
	keyNames(opts Options) []string
	// plan completes the shape of a source, or refuses it.
	plan(ctx context.Context, s *shape) error
	// files returns where the files go. It may be called once a shape is planned.
	files() fileStore
}

// destination is a plain dataset, in dataset.go or encoded_dataset.go, or a lake table, in table.go.
type destination interface {
	layout
	// share returns what other processes need to make the same layout.
	share() ticket
	state(ctx context.Context) (lake.State, error)
	// commit publishes the staged files of a planned shape.
	commit(ctx context.Context, s *shape, parts []part) (Result, error)
	// close drops the files that were not published.
	close(ctx context.Context)
}

// Begin starts a job, and refuses a destination that opts.Mode does not allow. ctx covers only this call.
func Begin(ctx context.Context, dest string, opts Options) (_ *Job, err error) {
	defer errs.Finish(&err)
	opts, err = opts.forExport(ctx, dest)
	if err != nil {
		return nil, err
	}
	j := &Job{name: dest, opts: opts}
	if err := j.begin(ctx); err != nil {
		return nil, opts.caller().Advise(err)
	}
	if err := j.checkBasis(ctx); err != nil {
		j.abort(ctx)
		return nil, err
	}
	return j, nil
}

func (j *Job) begin(ctx context.Context) error {
	if j.opts.Format.isEncoded() {
		d, err := beginEncodedDataset(ctx, j.name, j.opts)
		if err == nil {
			j.id = d.held.ID
			j.dest = d
		}
		return err
	}
	if !j.opts.isTable() {
		d, err := beginDataset(ctx, j.name, j.opts)
		if err == nil {
			j.id = d.held.ID
			j.dest = d
			return nil
		}
		var isTable bool
		j.opts, isTable = j.opts.recognised(err)
		if !isTable {
			return err
		}
	}
	t, err := beginTable(ctx, j.name, j.opts)
	if err == nil {
		j.id = t.job
		j.dest = t
	}
	return err
}

// Ticket returns the job's name for [Stage], as one line. It holds no credentials, but does hold the names and types of
// the columns of a dataset that the job adds to.
func (j *Job) Ticket() string { return j.dest.share().encode(j.id) }

// receipt is what Stage hands back, as one line of JSON.
type receipt struct {
	Job string `json:"job"`
	// Source and PartitionBy are what the share's shape was planned from, and signature is what came of that.
	Source      portableFields `json:"source"`
	PartitionBy []string       `json:"partition_by"`
	signature
	Parts []part `json:"parts"`
}

// Stage writes src as files of the job with this destination and ticket, which readers do not see yet, and returns a
// one-line receipt for them. It takes the options that Begin got. It may be retried: only the files of the receipts
// given to Publish are kept.
func Stage(
	ctx context.Context, src array.RecordReader, dest, ticket string, opts Options,
) (_ string, _ Result, err error) {
	defer errs.Finish(&err)
	ctx, end := detach.WithCaller(ctx)
	defer end()
	opts, err = opts.forExport(ctx, dest)
	if err != nil {
		return "", Result{}, err
	}
	id, shared, err := decodeTicket(ticket)
	if err != nil {
		return "", Result{}, err
	}
	if ending := cmp.Or(shared.Ending, storage.ParquetEnding); ending != opts.ending() {
		return "", Result{}, errs.New(errs.Invalid, "the job writes %s files, and these options %s", ending, opts.ending())
	}
	if shared.Format == FormatParquet {
		attached, err := attachDataset(ctx, dest, id, shared, opts)
		if err != nil {
			return "", Result{}, err
		}
		return stageShare(ctx, src, attached, id, opts)
	}
	opts.Format = shared.Format
	t, err := openTable(ctx, dest, id, opts)
	if err != nil {
		return "", Result{}, err
	}
	defer t.close(ctx)
	line, result, err := stageShare(ctx, src, t, id, opts)
	if err == nil {
		t.keepFiles()
	}
	return line, result, err
}

func stageShare(
	ctx context.Context, src array.RecordReader, l layout, id string, opts Options,
) (string, Result, error) {
	r := receipt{Job: id, PartitionBy: l.keyNames(opts)}
	shape, err := newShape(src, opts, r.PartitionBy)
	if err != nil {
		return "", Result{}, err
	}
	r.Source = shape.fields
	if err := l.plan(ctx, shape); err != nil {
		return "", Result{}, err
	}
	r.signature = shape.signature()
	r.Parts, err = stageFiles(ctx, l.files(), shape, opts)
	if err != nil {
		return "", Result{}, err
	}
	line, err := json.Marshal(r)
	return string(line), total(r.Parts), err
}

// Publish makes the files of these receipts, in this order, the job's result, by the same rules as [Export].
// It ends the job, whether or not it succeeds.
func (j *Job) Publish(ctx context.Context, receipts []string) (_ Result, err error) {
	defer errs.Finish(&err)
	ctx, end := detach.WithCaller(ctx)
	defer end()
	defer j.abort(ctx)
	all, err := j.combine(receipts)
	if err != nil {
		return Result{}, err
	}
	shape, err := shapeOfFields(all.Source, j.opts, all.PartitionBy)
	if err != nil {
		return Result{}, err
	}
	if err := j.dest.plan(ctx, shape); err != nil {
		return Result{}, err
	}
	if why := shape.signature().difference(all.signature); why != "" {
		return Result{}, errs.New(errs.Conflict,
			"the files for %s were staged with other options, or its columns have changed since: %s", j.name, why)
	}
	return j.commit(ctx, shape, all.Parts)
}

// combine returns one receipt with the parts of all, which must agree.
func (j *Job) combine(receipts []string) (receipt, error) {
	var first receipt
	var parts []part
	hasRows := false
	for i, line := range receipts {
		var r receipt
		if json.Unmarshal([]byte(line), &r) != nil || r.Job != j.id || len(r.Parts) == 0 {
			return receipt{}, errs.New(errs.Invalid, "receipt %d is not from this export", i+1)
		}
		if why := first.difference(r.signature); i > 0 && why != "" {
			return receipt{}, errs.New(errs.Invalid, "receipt %d does not match the first: %s", i+1, why)
		}
		if !hasRows { // shares without rows may not know their categories
			first = r
			hasRows = total(r.Parts).Rows > 0
		}
		parts = append(parts, r.Parts...)
	}
	if len(parts) == 0 {
		return receipt{}, errs.New(errs.Invalid, "publishing needs at least one receipt, even for no rows")
	}
	first.Parts = parts
	return first, checkDistinct(parts)
}

func checkDistinct(parts []part) error {
	seen := map[string]bool{}
	for _, p := range parts {
		if seen[p.Name] {
			return publish.InvalidPartError(p.Part)
		}
		seen[p.Name] = true
	}
	return nil
}

func (j *Job) commit(ctx context.Context, s *shape, parts []part) (Result, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.ended {
		return Result{}, errs.New(errs.State, "the export to %s has already ended", j.name)
	}
	result, err := j.dest.commit(ctx, s, parts)
	if err != nil {
		return Result{}, j.opts.caller().Advise(err)
	}
	return result, nil
}

// Abort drops what was staged and frees the destination. After Publish it does nothing.
func (j *Job) Abort() { j.abort(context.Background()) }

// abort is Abort within a call, whose cancellation limits the wait for a store that has stalled.
func (j *Job) abort(ctx context.Context) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.ended {
		j.ended = true
		j.dest.close(ctx)
	}
}
