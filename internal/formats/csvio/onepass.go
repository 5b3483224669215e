package csvio

import (
	"context"
	"slices"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/guess"
)

// This file lets an export read a file once. The first pass stops after a sample, and the scan gathers the rest of the
// evidence while it converts.

// witness holds the evidence that one scan of a sampled file has gathered.
type witness struct {
	coverage guess.Coverage
	mu       sync.Mutex
	found    findings
}

func (w *witness) handedOut(c *chunk, err error) {
	if c != nil {
		w.coverage.HandedOut()
	} else if err == nil {
		w.coverage.Ended()
	}
}

func (w *witness) add(found findings) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.found.merge(found)
	w.coverage.Examined()
}

// wholeFindings returns what the witness has found, if it has seen all of the file.
func (w *witness) wholeFindings() (_ findings, ok bool) {
	if w == nil {
		return findings{}, false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.found, w.coverage.IsWhole()
}

// resolveByGuess types files of which some were only sampled. Their notices wait until the guess is confirmed.
func resolveByGuess(ctx context.Context, files []*File) error {
	guess.Record(ctx, func(ctx context.Context) error { return confirm(ctx, files) })
	_, err := resolve(files)
	return err
}

// confirm resolves the files again with all their evidence, and fails unless that reads every column as before.
func confirm(ctx context.Context, files []*File) error {
	whole := make([]*File, len(files))
	for i, f := range files {
		whole[i] = &File{description: f.description, findings: f.findings}
		if !f.sampled {
			continue
		}
		var ok bool
		whole[i].findings, ok = f.witness.Load().wholeFindings()
		if ok {
			continue
		}
		if err := whole[i].gather(ctx, false); err != nil {
			return err
		}
	}
	notices, err := resolve(whole)
	if err != nil {
		return err
	}
	sameField := func(a, b column.Field) bool { return a.Type.Equal(b.Type) }
	sameReading := func(a, b reading) bool { return a.form == b.form && a.typ.Equal(b.typ) }
	for i, f := range files {
		if !slices.EqualFunc(f.fields, whole[i].fields, sameField) ||
			!slices.EqualFunc(f.readings, whole[i].readings, sameReading) {
			return guess.ErrWrong
		}
	}
	files[0].report(notices)
	return nil
}

// contradicts reports whether evidence from later rows is likely to change a column that the sample left empty, or
// left in whole microseconds or in a DOUBLE. Other wrong guesses show when a value fails to convert.
func (e *evidence) contradicts(sample *evidence) bool {
	if !sample.hasValues {
		return e.hasValues && e.possible != 0
	}
	newlyRounded := e.point.has(rounded) && !sample.point.has(rounded)
	newlyFine := e.moments.has(withNanoseconds) && !sample.moments.has(withNanoseconds)
	return e.possible&asPoint != 0 && newlyRounded || e.possible&(asDate|asClock) != 0 && newlyFine
}

// The methods below report whether a value in the plainest spelling of its type would add nothing to the evidence
// that could change a column's reading. Such a value need not be examined. With no evidence to gather, none need be.

func (e *evidence) knowsIntegers() bool {
	return e == nil || e.hasQuantity && e.possible != 0 && e.possible&^asNumber == 0
}

func (e *evidence) knowsFractions() bool {
	return e == nil || e.hasQuantity && e.possible == asPoint && e.point.has(marked)
}

func (e *evidence) knowsDates() bool {
	return e == nil || e.hasValues && e.possible != 0 && e.possible&^asDate == 0
}
