package bridge

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/internal/export/hive"
	"github.com/ursusbridge/ursusbridge/internal/export/publish"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// Job is an export to a dataset whose files other goroutines, processes or machines write, each with [Stage].
// It holds the destination against other exports until Publish or Abort, or until its process dies.
type Job struct {
	dest    string
	mode    Mode
	caller  publish.Caller
	dataset *publish.Dataset

	// These describe the dataset that the job adds to, if there is one.
	names       []string  // of its files, below dest
	existing    []*footer // one for each name
	keysInFiles bool      // its files hold their partition columns, as those of Polars do

	parquetIntervals bool // its files hold intervals as Parquet's own INTERVAL, as those of DuckDB do

	mu    sync.Mutex
	ended bool
}

// Begin starts a job, and refuses a destination that opts.Mode does not allow. ctx covers only this call.
func Begin(ctx context.Context, dest string, opts Options) (_ *Job, err error) {
	defer errs.Finish(&err)
	if err := opts.validate(); err != nil {
		return nil, err
	}
	caller := opts.caller()
	dataset, err := publish.Begin(ctx, caller.Access, dest, publish.Mode(opts.Mode))
	if err != nil {
		return nil, caller.Advise(err)
	}
	j := &Job{dest: dest, mode: opts.Mode, caller: caller, dataset: dataset}
	if j.mode.keepsFiles() {
		if err := j.readExisting(ctx); err != nil {
			j.Abort()
			return nil, err
		}
	}
	return j, nil
}

// The marks that can end a ticket, in this order. They tell Stage to write files like those that are there.
const (
	keysMark      = "+keys"      // for keysInFiles
	intervalsMark = "+intervals" // for parquetIntervals
)

// Ticket returns the job's name for [Stage]. It holds no credentials.
func (j *Job) Ticket() string {
	ticket := j.dataset.ID
	if j.keysInFiles {
		ticket += keysMark
	}
	if j.parquetIntervals {
		ticket += intervalsMark
	}
	return ticket
}

// receipt is what Stage hands back, as one line of JSON.
type receipt struct {
	Ticket string `json:"ticket"`
	signature
	Parts []part `json:"parts"`
}

// Stage writes src as hidden files of the job with this destination and ticket, and returns a one-line receipt
// for them. It may be retried: only the files of the receipts given to Publish are kept.
func Stage(
	ctx context.Context, src array.RecordReader, dest, ticket string, opts Options,
) (_ string, _ Result, err error) {
	defer errs.Finish(&err)
	if err := opts.S3.internal().CheckPartBytes(); err != nil {
		return "", Result{}, err
	}
	id, parquetIntervals := strings.CutSuffix(ticket, intervalsMark)
	parquetprivate.SetParquetIntervals(&opts.Parquet, parquetIntervals)
	id, keysInFiles := strings.CutSuffix(id, keysMark)
	shape, err := newShape(src, opts, keysInFiles)
	if err != nil {
		return "", Result{}, err
	}
	stage, err := publish.Attach(ctx, opts.caller().Access, dest, id)
	if err != nil {
		return "", Result{}, err
	}
	parts, err := stageFiles(ctx, stage, shape, opts)
	if err != nil {
		return "", Result{}, err
	}
	line, err := json.Marshal(receipt{ticket, shape.signature(), parts})
	return string(line), total(parts), err
}

// Publish makes the files of these receipts, in this order, the job's result, by the same rules as [Export].
// It ends the job, whether or not it succeeds.
func (j *Job) Publish(ctx context.Context, receipts []string) (_ Result, err error) {
	defer errs.Finish(&err)
	defer j.Abort()
	var first signature
	var parts []part
	for i, line := range receipts {
		var r receipt
		if json.Unmarshal([]byte(line), &r) != nil || r.Ticket != j.Ticket() || len(r.Parts) == 0 {
			return Result{}, errs.New(errs.Invalid, "receipt %d is not from this export", i+1)
		}
		if i == 0 {
			first = r.signature
		}
		if why := difference(first.Keys, r.Keys) + difference(first.Columns, r.Columns); why != "" {
			return Result{}, errs.New(errs.Invalid, "receipt %d does not match the first: %s", i+1, why)
		}
		if total(parts).Rows == 0 { // shares without rows may not know their categories
			first = r.signature
		}
		parts = append(parts, r.Parts...)
	}
	if len(parts) == 0 {
		return Result{}, errs.New(errs.Invalid, "publishing needs at least one receipt, even for no rows")
	}
	return j.commit(ctx, first, parts)
}

func (j *Job) commit(ctx context.Context, sig signature, parts []part) (Result, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.ended {
		return Result{}, errs.New(errs.State, "the export to %s has already ended", j.dest)
	}
	placeholder, err := j.checkExisting(sig)
	if err != nil {
		return Result{}, err
	}
	// A file without rows is kept only where nothing else would tell a reader the columns.
	kept := slices.DeleteFunc(slices.Clone(parts), func(p part) bool { return p.Rows == 0 })
	if len(kept) == 0 {
		placeholder = nil // nothing replaces it, so it stays
		if !j.mode.keepsFiles() || len(j.names) == 0 {
			kept = parts[:1]
		}
	}
	staged := make([]storage.Part, len(kept))
	spellings := hive.SpellingsOf(j.names, j.mode == ReplacePartitions)
	for i, p := range kept {
		staged[i] = p.Part
		staged[i].Dir = spellings.Respell(p.Dir)
	}
	if err := j.dataset.Commit(ctx, staged, placeholder); err != nil {
		return Result{}, j.caller.Advise(err)
	}
	return total(kept), nil
}

// Abort drops what was staged and frees the destination. After Publish it does nothing.
func (j *Job) Abort() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.ended {
		j.ended = true
		j.dataset.Close(context.Background())
	}
}
