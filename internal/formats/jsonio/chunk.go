package jsonio

import (
	"bytes"
	"context"
	"strings"
	"sync"

	"golang.org/x/text/transform"

	"github.com/ursusbridge/ursusbridge/internal/base/invariants"
	"github.com/ursusbridge/ursusbridge/internal/base/jsondoc"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
	"github.com/ursusbridge/ursusbridge/internal/formats/pace"
)

// spaces are the characters that JSON allows between tokens.
const spaces = " \t\r\n"

// wideRecord is the size from which records get larger chunks, since each key of a chunk has its cost, however few
// the records.
const wideRecord = 16 << 10

// chunk is a run of whole records, which one worker parses.
type chunk struct {
	text    []byte
	index   int  // among the file's chunks
	line    int  // of its first byte, from 1
	inArray bool // it starts after a comma of the file's array
	isLast  bool
	share   *pace.Share

	// What parsing it gives.
	tape    []token
	keys    keyTable
	records []int32 // the token of each good record
	bad     []badRecord

	recentFields []ownedField // for each key, the field that a builder last found it to be
}

var chunkPool = sync.Pool{New: func() any { return new(chunk) }}

// release gives the chunk back to the pool. Nothing may read its text afterwards.
func (c *chunk) release() {
	invariants.Poison(c.text[:cap(c.text)])
	if cap(c.text) <= fileio.LongText && cap(c.tape) <= fileio.ChunkBytes {
		*c = chunk{text: c.text[:0], tape: c.tape[:0], records: c.records[:0]}
		chunkPool.Put(c)
	}
}

func (c *chunk) lineAt(offset int) int { return c.line + fileio.LineBreaks(c.text[:offset]) }

// splitter cuts a file's text into chunks. It does not check the text, and leaves what is wrong to the parser.
type splitter struct {
	*fileio.Text
	ctx     context.Context
	file    *File
	chunks  int
	line    int
	inArray bool
}

func (f *File) openText(ctx context.Context) (*fileio.Text, error) {
	return fileio.OpenText(ctx, f.name, f.open, transform.Nop)
}

func (f *File) split(ctx context.Context) (*splitter, error) {
	text, err := f.openText(ctx)
	if err != nil {
		return nil, err
	}
	return &splitter{Text: text, ctx: ctx, file: f, line: 1}, nil
}

// next returns the next chunk, or nil at the end.
func (s *splitter) next(share *pace.Share) (*chunk, error) {
	if s.Ended {
		return nil, nil
	}
	c := chunkPool.Get().(*chunk)
	text, end, err := s.readRecords(share, c.text)
	if err != nil {
		return nil, err
	}
	if err := s.Unread(text[end.at:]); err != nil {
		return nil, err
	}
	c.text = text[:end.at]
	c.index = s.chunks
	c.line = s.line
	c.inArray = s.inArray
	c.isLast = s.Ended
	c.share = share
	s.chunks++
	s.line += fileio.LineBreaks(c.text)
	s.inArray = end.inArray
	return c, nil
}

// boundary is a place between two records.
type boundary struct {
	at      int // 0 if there is none
	inArray bool
}

// readRecords reads onto text until it holds a whole record, and returns where the chunk ends.
func (s *splitter) readRecords(share *pace.Share, text []byte) (_ []byte, _ boundary, err error) {
	limits := s.file.table.limits
	more := limits.chunkBytes
	enough := limits.recordBytes + limits.chunkBytes // for the longest record, and what stands around it
	for {
		text, err = s.FillWithin(share, text, more)
		if err != nil {
			return nil, boundary{}, err
		}
		var end boundary
		finder := boundaryFinder{text: text, layout: s.file.layout, inArray: s.inArray}
		if !s.Ended && len(text) < fileio.LongText && finder.endOfFirstRecord() > wideRecord {
			more = fileio.LongText - len(text)
			continue
		}
		isWhole, isLastResort := s.Ended, len(text) >= enough
		err := fileio.Interruptible(s.ctx, len(text), func() error {
			end = finder.endOfChunk(isWhole, isLastResort)
			return nil
		})
		switch {
		case err != nil:
			return nil, boundary{}, err
		case end.at > 0 || isWhole:
			return text, end, nil
		case isLastResort:
			line := s.line + fileio.LineBreaks(text[:jsondoc.SkipSpaces(text, 0)])
			return nil, boundary{}, s.file.recordTooLong(line)
		}
		more = min(len(text), enough-len(text))
	}
}

// boundaryFinder looks for the places between the records of a text.
type boundaryFinder struct {
	text    []byte
	layout  Layout
	inArray bool // the text starts after a comma of the file's array
}

// endOfChunk returns the last boundary, or one soon after the first record if that is very long. As much again may
// have been read after such a record, and short ones take far more memory than their text.
func (b boundaryFinder) endOfChunk(isWhole, isLastResort bool) boundary {
	if len(b.text) > fileio.LongText {
		if soon := b.endOfFirstRecord() + fileio.ChunkBytes; soon < len(b.text) {
			if end := b.lastBefore(soon, false); end.at > 0 {
				return end
			}
		}
	}
	if isWhole {
		return boundary{at: len(b.text)}
	}
	return b.lastBefore(len(b.text), isLastResort)
}

func (b boundaryFinder) lastBefore(limit int, isLastResort bool) (end boundary) {
	if b.layout == Array {
		end.at, end.inArray = lastArrayBoundary(b.text[:limit], b.inArray)
	} else {
		end.at = lastSequenceBoundary(b.text[:limit], isLastResort)
	}
	return end
}

func (b boundaryFinder) endOfFirstRecord() int {
	start := jsondoc.SkipSpaces(b.text, 0)
	if b.layout == Array && !b.inArray && start < len(b.text) {
		start = jsondoc.SkipSpaces(b.text, start+1)
	}
	return skipLoosely(b.text, start)
}

// lastArrayBoundary returns the last place that follows a comma or a bracket of the file's arrays, or 0.
func lastArrayBoundary(text []byte, inArray bool) (boundary int, stillInArray bool) {
	i := 0
	for {
		if !inArray {
			i = jsondoc.SkipSpaces(text, boundary)
			if i == len(text) {
				return i, false
			}
			if text[i] != '[' { // The parser refuses this.
				return i + 1, false
			}
			i++
		}
		i = endOfElement(text, i)
		if i == len(text) {
			return boundary, inArray
		}
		inArray = text[i] == ','
		i++
		boundary = i
	}
}

// lastSequenceBoundary returns the last place between two records, or 0.
//
// In valid JSON no string holds a line break, and two values have a comma or a colon between them unless they are
// records. So the last lines nearly always give the place, and the brackets need not be counted. An indented line may
// lie inside a bad record, so it starts a chunk only as a last resort.
func lastSequenceBoundary(text []byte, lastResort bool) int {
	for before := text; ; {
		lineStart := bytes.LastIndexByte(before, '\n') + 1
		if lineStart == 0 {
			break
		}
		before = bytes.TrimRight(before[:lineStart], spaces)
		if len(before) == 0 {
			return lineStart
		}
		next := jsondoc.SkipSpaces(text, lineStart)
		endsValue := strings.IndexByte(",:[{", before[len(before)-1]) < 0
		startsValue := next < len(text) && strings.IndexByte(",:]}", text[next]) < 0
		if endsValue && startsValue && (next == lineStart || lastResort) {
			return lineStart
		}
	}
	boundary := 0
	for i := skipLoosely(text, 0); i < len(text); i = skipLoosely(text, i) {
		if strings.IndexByte("}]\" \t\r", text[i-1]) >= 0 && text[i] != '\n' {
			boundary = i
		}
	}
	if len(bytes.TrimLeft(text[:boundary], spaces)) == 0 {
		return 0
	}
	return boundary
}

// endOfElement returns the place of the comma or the bracket that follows an array's element, or the end of the text.
func endOfElement(text []byte, i int) int {
	for i < len(text) && text[i] != ',' && text[i] != ']' {
		i = skipLoosely(text, i)
	}
	return i
}

// skipLoosely passes over a string, a pair of brackets or any one byte, valid or not. It stops at the end of the text.
func skipLoosely(text []byte, i int) int {
	depth := 0
	for i < len(text) {
		switch text[i] {
		case '"':
			i = skipStringLoosely(text, i) - 1
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		i++
		if depth <= 0 {
			break
		}
	}
	return i
}

// skipStringLoosely takes a string that is not closed to end with its line.
func skipStringLoosely(text []byte, i int) int {
	if end, _ := jsondoc.SkipString(text, i); end != jsondoc.GaveUp {
		return end
	}
	for i++; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"', '\n':
			return i + 1
		}
	}
	return len(text)
}
