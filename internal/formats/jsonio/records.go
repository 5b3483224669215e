package jsonio

import (
	"bytes"
	"context"
	"fmt"
	"unicode/utf8"

	"github.com/ursusbridge/ursusbridge/internal/base/jsondoc"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
)

// badRecord is text that is set aside.
type badRecord struct {
	start, end int
	reason     string
}

// recordParser finds the records of a chunk.
type recordParser struct {
	parser
	file        *File
	hasBadBytes bool
}

// parse fills a chunk's tape and its records. A bad record is an error, unless the file sets those aside.
func (f *File) parse(ctx context.Context, c *chunk) (err error) {
	if err := c.share.Grow(cap(c.tape) * tokenBytes); err != nil {
		return err
	}
	c.keys = newKeyTable()
	p := recordParser{parser: parser{chunk: c, ctx: ctx}, file: f, hasBadBytes: !utf8.Valid(c.text)}
	if f.layout == Array {
		err = p.arrays()
	} else {
		err = p.sequence()
	}
	if err != nil || f.openRejects == nil || f.table.given == nil {
		return err
	}
	return f.dropMisfits(ctx, c)
}

// record reads one record, and adds it to the chunk's.
func (p *recordParser) record(start int) (end int) {
	index := len(p.tape)
	p.depth = 0
	end = p.value(start, noKey)
	if end == failed {
		return failed
	}
	found := p.tape[index].kind
	switch {
	case end-start > p.file.table.limits.recordBytes:
		return p.fail(start, tooLong)
	case p.hasBadBytes && !utf8.Valid(p.text[start:end]):
		return p.fail(start, "the bytes are not UTF-8 text")
	case found&(isString|isArray|isObject) == 0 && !endsWord(p.text, end):
		return p.unexpected(start, "a value")
	case p.file.wantsObjects && found != isObject && found != isNull:
		return p.fail(start, "the record is not an object (records = false reads each record as one value)")
	}
	p.records = append(p.records, int32(index))
	return end
}

// tooLong is the one problem that is an error even where bad records are set aside.
const tooLong = "the record is too long"

func endsWord(text []byte, i int) bool {
	return i == len(text) || text[i] <= ' ' || text[i] == ',' || text[i] == ']'
}

func isBreak(c byte) bool { return c == '\n' || c == '\r' }

// mark is a state of the chunk to go back to.
type mark struct{ tokens, records int }

func (p *recordParser) mark() mark { return mark{len(p.tape), len(p.records)} }

// refusal returns the error for the problem of the record at start, or nil if the record is to be set aside.
func (p *recordParser) refusal(start int) error {
	switch {
	case p.fatal != nil:
		return p.fatal
	case p.ctx.Err() != nil:
		return p.ctx.Err()
	case p.problem == tooLong:
		return p.file.recordTooLong(p.lineAt(start))
	case p.file.openRejects != nil:
		return p.claimAt(len(p.bad), badRecordBytes)
	}
	return p.badRecordError(start)
}

func (p *recordParser) badRecordError(start int) error {
	line := p.lineAt(start)
	place := ""
	lastWord := len(bytes.TrimRight(p.text, spaces))
	if at := p.lineAt(min(p.problemAt, lastWord)); at > line {
		place = fmt.Sprintf(" (line %d)", at)
	}
	advice := ""
	if p.file.openRejects == nil {
		advice = ": correct it, or set bad records aside with rejects = 'bad.parquet'"
	}
	return p.file.fault(line, "%s%s, in %s%s", p.problem, place, excerpt(p.text[start:], longExcerpt), advice)
}

// setAside takes back what was read since a mark, and keeps its text as a bad record.
func (p *recordParser) setAside(since mark, start, end int) {
	p.tape = p.tape[:since.tokens]
	p.records = p.records[:since.records]
	p.bad = append(p.bad, badRecord{start: start, end: end, reason: p.problem})
}

// sequence reads records that follow one another. Those of one line are good or bad together, because text after a
// record casts doubt on the record too.
func (p *recordParser) sequence() error {
	text := p.text
	lineStart := p.mark()
	first := jsondoc.SkipSpaces(text, 0) // the first record of the line
	for start := first; start < len(text); {
		end := p.record(start)
		if end == failed {
			if err := p.refusal(start); err != nil {
				return err
			}
			indent := indentBefore(text, first)
			end = endOfBadLines(text, start, indent)
			p.setAside(lineStart, first-indent, end)
		}
		start = jsondoc.SkipSpaces(text, end)
		if bytes.ContainsAny(text[end:start], "\r\n") {
			first = start
			lineStart = p.mark()
		}
	}
	return nil
}

// indentBefore counts the spaces and tabs just before i.
func indentBefore(text []byte, i int) int { return i - len(bytes.TrimRight(text[:i], " \t")) }

// endOfBadLines returns the place of the line break that ends the bad record at start, or the end of the text.
// A record on several lines takes those that are indented further than its first, and the one that closes it.
func endOfBadLines(text []byte, start, indent int) int {
	for {
		length := bytes.IndexAny(text[start:], "\r\n")
		if length < 0 {
			return len(text)
		}
		end := start + length
		start = jsondoc.SkipSpaces(text, end)
		if start == len(text) {
			return end
		}
		closes := text[start] == '}' || text[start] == ']'
		if !closes && indentBefore(text, start) <= indent {
			return end
		}
	}
}

// arrays reads the elements of the file's array, or of several in a row.
func (p *recordParser) arrays() error {
	text := p.text
	inArray := p.inArray
	for i := jsondoc.SkipSpaces(text, 0); i < len(text); i = jsondoc.SkipSpaces(text, i+1) {
		if !inArray && text[i] != '[' {
			return p.file.fault(p.lineAt(i), "%s stands outside the file's array: if the array is one record of several, "+
				"set format = 'newline_delimited'", excerpt(text[i:], shortExcerpt))
		}
		if !inArray {
			i = jsondoc.SkipSpaces(text, i+1)
			if jsondoc.ByteAt(text, i) == ']' {
				continue
			}
		}
		var err error
		i, err = p.element(i)
		if err != nil {
			return err
		}
		inArray = text[i] == ','
	}
	if inArray && p.isLast {
		return p.file.fault(p.lineAt(len(bytes.TrimRight(text, spaces))), "the file ends inside its array")
	}
	return nil
}

// element reads a record, and returns the place of the comma or the bracket after it.
func (p *recordParser) element(start int) (int, error) {
	before := p.mark()
	if end := p.record(start); end != failed {
		end = jsondoc.SkipSpaces(p.text, end)
		if next := jsondoc.ByteAt(p.text, end); next == ',' || next == ']' {
			return end, nil
		}
		p.unexpected(end, "a comma or the ] that ends the file's array")
	}
	if err := p.refusal(start); err != nil {
		return 0, err
	}
	end := endOfElement(p.text, start)
	if end == len(p.text) { // The file is cut short, or its brackets do not match, so no later record can be found.
		return 0, p.badRecordError(start)
	}
	p.setAside(before, start, end)
	return end, nil
}

// dropMisfits sets aside the records whose values do not fit the types that an option gives.
func (f *File) dropMisfits(ctx context.Context, c *chunk) error {
	convert := func(lo, hi int) error {
		defer c.shrinkTo(c.share.Size())
		_, err := newBuilder(ctx, c, hi-lo, f.table.limits).columns(f.table.given, c.records[lo:hi], nil)
		return err
	}
	var kept []int32
	next := 0
	err := fileio.Misfits(0, len(c.records), convert, func(row int, cause error) error {
		t := &c.tape[c.records[row]]
		c.bad = append(c.bad, badRecord{start: int(t.start), end: int(t.end), reason: cause.Error()})
		kept = append(kept, c.records[next:row]...)
		next = row + 1
		return ctx.Err()
	})
	c.records = append(kept, c.records[next:]...)
	return err
}
