package jsonio

import (
	"bytes"
	"context"
	"regexp"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/jsondoc"
)

var (
	// arrayOfObjects may follow empty arrays, as the pages of an API do, and may start with nulls.
	arrayOfObjects = regexp.MustCompile(`^(\[\s*\]\s*)*\[\s*(null\s*,\s*)*\{`)
	objectLine     = regexp.MustCompile(`(^|[\r\n])\{`)
)

// readLayout learns from the start of the file where its records are, and whether they must be objects.
func (f *File) readLayout(ctx context.Context) error {
	const sampleBytes = 256 << 10
	text, err := f.openText(ctx)
	if err != nil {
		return err
	}
	defer text.Close()
	start, err := text.Fill(nil, sampleBytes)
	if err != nil {
		return err
	}
	if bytes.IndexByte(start[:min(len(start), len("{}"))], 0) >= 0 {
		return errs.New(errs.Data, "%s is not UTF-8 text, and has no byte-order mark that says what it is", f.name)
	}
	start = bytes.Trim(start, spaces)
	opts := &f.table.opts
	f.layout = opts.Layout
	if f.layout == Detect {
		f.layout = layoutOf(start)
	}
	switch {
	case opts.Records != nil:
		f.wantsObjects = *opts.Records
	case opts.Columns != nil || opts.Types != nil:
		f.wantsObjects = true
	case f.layout == Array:
		f.wantsObjects = arrayOfObjects.Match(start)
	default:
		f.wantsObjects = objectLine.Match(start)
	}
	return nil
}

// layoutOf takes an array for one record only if more follows it, and it does not hold objects.
func layoutOf(start []byte) Layout {
	if jsondoc.ByteAt(start, 0) == '[' && (arrayOfObjects.Match(start) || skipLoosely(start, 0) == len(start)) {
		return Array
	}
	return Sequence
}
