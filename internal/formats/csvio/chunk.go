package csvio

import (
	"bytes"
	"cmp"
	"context"
	"sync"
	"unicode/utf8"

	"github.com/ursusbridge/ursusbridge/internal/base/invariants"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
	"github.com/ursusbridge/ursusbridge/internal/formats/pace"
	"github.com/ursusbridge/ursusbridge/internal/formats/rejects"
)

// limits bound the memory that a file takes while it is read.
type limits struct {
	chunkBytes  int
	chunkCells  int // short rows that are padded take far more memory than their text
	recordBytes int // an unclosed quote would otherwise swallow the file

	noFastPath bool // lets tests compare plain.go with dialect.go
}

var defaultLimits = limits{chunkBytes: fileio.ChunkBytes, chunkCells: 1 << 20, recordBytes: 64 << 20}

// endOfFileMark is the Ctrl-Z with which Windows's copy command ends a text.
const endOfFileMark = "\x1a"

// chunk is a run of whole records, which one worker parses.
type chunk struct {
	text  []byte
	line  int // of its first byte, from 1
	lines int // its line breaks
	cells []cell
	share *pace.Share

	separators []uint64 // a bit for each byte, for the fast path

	// These are kept only where bad rows are set aside.
	original []byte        // the text before its escapes were removed
	spans    []span        // one for each row of cells
	bad      *rejects.Rows // nil in a pass that only drops them

	separatorRows      int // the rows of nothing but separators that were passed over
	firstSeparatorLine int
}

var chunkPool = sync.Pool{New: func() any { return new(chunk) }}

// release gives the chunk back to the pool. Nothing may read its text afterwards.
func (c *chunk) release() {
	invariants.Poison(c.text[:cap(c.text)])
	if cap(c.text) <= fileio.LongText && cap(c.cells) <= defaultLimits.chunkCells {
		c.bad = nil
		chunkPool.Put(c)
	}
}

// firstLine returns the first line, with its line break.
func firstLine(text []byte) []byte {
	end := bytes.IndexAny(text, "\r\n")
	if end < 0 {
		return text
	}
	return text[:afterBreak(text, end)]
}

func (c *chunk) lineAt(offset int) int { return c.line + fileio.LineBreaks(c.text[:offset]) }

// splitter cuts a file's text into chunks.
type splitter struct {
	*fileio.Text
	file *File
	line int
}

// split opens the file at its first byte.
func (f *File) split(ctx context.Context) (*splitter, error) {
	decoder, err := f.opts.decoder()
	if err != nil {
		return nil, err
	}
	text, err := fileio.OpenText(ctx, f.name, f.open, decoder)
	if err != nil {
		return nil, err
	}
	return &splitter{Text: text, file: f, line: 1}, nil
}

// splitRows opens the file at its first row, below the title and the header.
func (f *File) splitRows(ctx context.Context) (*splitter, error) {
	s, err := f.split(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.skip(f.preamble); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// skip passes over whole lines that have n bytes together.
func (s *splitter) skip(n int) (err error) {
	var text []byte
	var lineFeeds, returns int
	for ; n > 0 && !s.Ended; n -= len(text) {
		text, err = s.Fill(text[:0], min(n, fileio.ChunkBytes))
		if err != nil {
			return err
		}
		lineFeeds += bytes.Count(text, []byte{'\n'})
		returns += bytes.Count(text, []byte{'\r'})
	}
	s.line += cmp.Or(lineFeeds, returns)
	return nil
}

// fill reads n more bytes onto text, or to the end.
func (s *splitter) fill(share *pace.Share, text []byte, n int) ([]byte, error) {
	endedBefore := s.Ended
	text, err := s.FillWithin(share, text, n)
	if s.Ended && !endedBefore {
		text = bytes.TrimSuffix(text, []byte(endOfFileMark))
	}
	return text, err
}

// next returns the next chunk, or nil at the end.
func (s *splitter) next(share *pace.Share) (*chunk, error) {
	c := chunkPool.Get().(*chunk)
	text, end, err := s.readRecords(share, c.text[:0])
	if err != nil || len(text) == 0 {
		return nil, err
	}
	if end > max(fileio.LongText, s.file.chunkBytes()) {
		end, err = s.endAfterFirstRecord(text[:end])
		if err != nil {
			return nil, err
		}
	}
	end = s.limitCells(text, end)
	*c = chunk{
		text:       text[:end],
		line:       s.line,
		lines:      fileio.LineBreaks(text[:end]),
		cells:      c.cells,
		share:      share,
		separators: c.separators,
		original:   c.original[:0],
		spans:      c.spans[:0],
	}
	s.line += c.lines
	if err := s.Unread(text[end:]); err != nil {
		return nil, err
	}
	return c, nil
}

// chunkBytes gives a wide file larger chunks, since each column of a chunk has its cost, however few its rows.
func (f *File) chunkBytes() int {
	const columnsPerStep, mostSteps = 1000, 4
	return f.limits.chunkBytes * min(1+len(f.names)/columnsPerStep, mostSteps)
}

// readRecords reads onto text until it holds a whole record, and returns where its last whole record ends.
func (s *splitter) readRecords(share *pace.Share, text []byte) (_ []byte, end int, err error) {
	limits := s.file.limits
	more := s.file.chunkBytes()
	enough := limits.recordBytes + more // for the longest record, and what shows that it has ended
	for {
		text, err = s.fill(share, text, more)
		if err != nil || s.Ended {
			return text, len(text), err
		}
		end = s.file.dialect.lastBoundary(text)
		if end > 0 {
			return text, end, nil
		}
		_, at, problem := s.file.dialect.peek(text, 0, nil)
		isTooLong := len(text) >= enough
		switch {
		case problem == tooManyFields:
			return nil, 0, s.file.fault(s.line, "%s", problem)
		case isTooLong && s.file.dialect.lenient && problem == unclosedQuote && endOfLine(text, at) < len(text):
			return text, endOfLine(text, at), nil
		case isTooLong:
			return nil, 0, s.file.rowTooLong(s.line)
		}
		more = min(len(text), enough-len(text))
	}
}

// endAfterFirstRecord returns an early end for whole records of which the first is very long. As much again may have
// been read after that one, and short rows take far more memory than their text.
func (s *splitter) endAfterFirstRecord(text []byte) (int, error) {
	d := &s.file.dialect
	_, next, problem := d.peek(text, 0, nil)
	switch {
	case problem == "":
		return next, nil
	case d.lenient && problem != tooManyFields:
		return endOfLine(text, next), nil
	}
	return 0, s.file.fault(s.line+fileio.LineBreaks(text[:next]), "%s", problem)
}

func (f *File) rowTooLong(line int) error {
	return f.fault(line, "the row is longer than the limit of %d MB: is a quote left open?", f.limits.recordBytes>>20)
}

// padsRows reports whether a row may have fewer fields than there are columns.
func (f *File) padsRows() bool {
	return f.opts.NullPadding || f.opts.KeepEmptyRows || f.required != len(f.names)
}

// limitCells moves a chunk's end back, where padding its rows would make too many cells.
func (s *splitter) limitCells(text []byte, end int) int {
	f := s.file
	if !f.padsRows() {
		return end
	}
	maxRows := max(f.limits.chunkCells/max(len(f.names), 1), 1)
	rows := 0
	for i, c := range text[:end] {
		if !isBreak(c) {
			continue
		}
		rows++
		// Line breaks inside quotes end no row, so there may be no boundary yet. Doubling keeps the search linear.
		if rows > maxRows {
			if boundary := f.dialect.lastBoundary(text[:min(i+2, end)]); boundary > 0 {
				return boundary
			}
			maxRows *= 2
		}
	}
	return end
}

// checkText refuses what is not text.
func (f *File) checkText(c *chunk) error {
	encoding := cmp.Or(f.opts.Encoding, "UTF-8")
	const message = "the bytes are not %s text: set the encoding option, as in read_csv(path, encoding = '%s')"
	if c.line == 1 {
		// UTF-16 with no byte-order mark passes for UTF-8, but for its zero bytes.
		if at := bytes.IndexByte(firstLine(c.text), 0); at >= 0 {
			return f.fault(1, message, encoding, [...]string{"utf-16be", "utf-16le"}[at%2])
		}
	}
	if f.rejectsBadBytes(c) {
		return nil
	}
	if at := firstBadByte(c.text, f.opts.Encoding != ""); at >= 0 {
		return f.fault(c.lineAt(at), message, encoding, "windows-1252")
	}
	return nil
}

// rejectsBadBytes reports whether the rows of a chunk that are not UTF-8 are set aside. After a decoder that cannot be
// done, since their bytes are gone.
func (f *File) rejectsBadBytes(c *chunk) bool { return len(c.original) > 0 && f.opts.Encoding == "" }

// firstBadByte returns where text stops being UTF-8, or -1. A decoder marks bytes that it cannot read with U+FFFD.
func firstBadByte(text []byte, decoded bool) int {
	if !decoded && utf8.Valid(text) {
		return -1
	}
	for at := 0; at < len(text); {
		r, size := utf8.DecodeRune(text[at:])
		if r == utf8.RuneError && (size == 1 || decoded) {
			return at
		}
		at += size
	}
	return -1
}
