package jsonio

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/jsondoc"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// kind is what a value is. The kinds are bits, so that a shape can hold a set of them. A null adds nothing to a set.
type kind uint8

const (
	isBool kind = 1 << iota
	isNumber
	isString
	isArray
	isObject

	isNull kind = 0
)

// token is a value on a tape. The values inside an array or an object follow it.
type token struct {
	start, end int32 // in the chunk's text
	next       int32 // the token that follows all that is inside this one
	key        int32 // its number in the chunk's keyTable
	kind       kind
	hasEscape  bool // of a string
}

func (c *chunk) raw(t *token) []byte { return c.text[t.start:t.end] }

// content returns the characters of a string.
func (c *chunk) content(t *token) []byte {
	if t.hasEscape {
		return []byte(jsondoc.Unquote(mem.String(c.raw(t))))
	}
	return c.text[t.start+1 : t.end-1]
}

// failed takes the place of a position once the parser has met a problem.
const failed = jsondoc.GaveUp

// parser appends values to a chunk's tape. Its methods take a position, and return the one after what they have read.
type parser struct {
	*chunk
	ctx   context.Context
	depth int

	fatal     error // a cancellation, or a lack of memory, which no record is to blame for
	problem   string
	problemAt int
	seen      int32 // counts the objects that were checked for repeated keys
}

// fail notes a problem.
func (p *parser) fail(at int, problem string) int {
	p.problem = problem
	p.problemAt = at
	return failed
}

func (p *parser) unexpected(at int, wanted string) int {
	if at >= len(p.text) {
		return p.fail(len(p.text), "the record ends where "+wanted+" is expected")
	}
	return p.fail(at, fmt.Sprintf("%s is expected at %s", wanted, excerpt(p.text[at:], shortExcerpt)))
}

// The characters of a value, and of a record, that a message shows.
const (
	shortExcerpt = 20
	longExcerpt  = 60
)

// excerpt quotes the start of the first line of a text.
func excerpt(text []byte, characters int) string {
	const longestCharacter = 4
	text = text[:min(len(text), characters*longestCharacter)]
	if end := bytes.IndexAny(text, "\r\n"); end >= 0 {
		text = text[:end]
	}
	return fmt.Sprintf("%.*q", characters, text)
}

func (p *parser) value(start int, key int32) (end int) {
	text := p.text
	index := len(p.tape)
	if index == cap(p.tape) && !p.growTape() {
		return failed
	}
	p.tape = p.tape[:index+1]
	var found kind
	var hasEscape bool
	switch jsondoc.ByteAt(text, start) {
	case '"':
		found = isString
		end, hasEscape = jsondoc.SkipString(text, start)
		if end == failed {
			return p.badString(start)
		}
	case '{':
		found = isObject
		end = p.object(start, index)
	case '[':
		found = isArray
		end = p.array(start)
	case 't':
		found = isBool
		end = p.word(start, "true")
	case 'f':
		found = isBool
		end = p.word(start, "false")
	case 'n':
		end = p.word(start, jsondoc.Null)
	default:
		found = isNumber
		end = jsondoc.SkipNumber(text, start)
		if end == failed {
			end = p.nonFinite(start)
		}
	}
	t := &p.tape[index]
	t.start = int32(start)
	t.end = int32(end)
	t.next = int32(len(p.tape))
	t.key = key
	t.kind = found
	t.hasEscape = hasEscape
	return end
}

// growTape reports false after a fatal error, which is also how a very long record is interrupted.
func (p *parser) growTape() bool {
	const leastGrowth, tokensPerPoll = 256, 1 << 18
	growth := max(len(p.tape)/2, leastGrowth)
	p.fatal = cmp.Or(p.ctx.Err(), p.share.Grow(growth*tokenBytes))
	if p.fatal != nil {
		return false
	}
	grown := make([]token, 0, len(p.tape)+growth)
	for tokens := range slices.Chunk(p.tape, tokensPerPoll) {
		grown = append(grown, tokens...)
		p.fatal = p.ctx.Err()
		if p.fatal != nil {
			return false
		}
	}
	p.tape = grown
	return true
}

func (p *parser) word(i int, word string) int {
	if !strings.HasPrefix(mem.String(p.text[i:]), word) {
		return p.unexpected(i, "a value")
	}
	return i + len(word)
}

func (p *parser) nonFinite(i int) int {
	if word := nonFiniteWordAt(p.text, i); word != "" {
		return i + len(word)
	}
	return p.unexpected(i, "a value")
}

// badString says why the string at start was refused.
func (p *parser) badString(start int) int {
	text := p.text
	for i := start + 1; i < len(text) && !isBreak(text[i]); {
		switch {
		case text[i] < ' ':
			return p.fail(i, fmt.Sprintf("a string holds the control character %q, which needs an escape", text[i]))
		case text[i] != '\\':
			i++
		case jsondoc.SkipEscape(text, i) != failed:
			i = jsondoc.SkipEscape(text, i)
		case jsondoc.IsSurrogate(text, i):
			return p.fail(i, fmt.Sprintf("%s is half of a surrogate pair, and so no character", text[i:i+len(`\uD800`)]))
		default:
			return p.fail(i, "a string has a bad escape at "+excerpt(text[i:], shortExcerpt))
		}
	}
	return p.fail(start, "a string is not closed on its line")
}

func (p *parser) tooDeep(i int) int {
	return p.fail(i, fmt.Sprintf("the record nests deeper than the limit of %d levels", jsondoc.MaxDepth))
}

func (p *parser) array(i int) int {
	text := p.text
	if p.depth == jsondoc.MaxDepth {
		return p.tooDeep(i)
	}
	i = jsondoc.SkipSpaces(text, i+1)
	if jsondoc.ByteAt(text, i) == ']' {
		return i + 1
	}
	p.depth++
	for {
		i = p.value(i, noKey)
		if i == failed {
			return failed
		}
		i = jsondoc.SkipSpaces(text, i)
		if jsondoc.ByteAt(text, i) != ',' {
			break
		}
		i = jsondoc.SkipSpaces(text, i+1)
	}
	p.depth--
	if jsondoc.ByteAt(text, i) != ']' {
		return p.unexpected(i, "a comma or ]")
	}
	return i + 1
}

// object reads the object whose token is at index.
func (p *parser) object(i, index int) int {
	text := p.text
	if p.depth == jsondoc.MaxDepth {
		return p.tooDeep(i)
	}
	i = jsondoc.SkipSpaces(text, i+1)
	if jsondoc.ByteAt(text, i) == '}' {
		return i + 1
	}
	p.depth++
	var seen, repeated uint64 // a bit for each key's number, modulo 64
	for {
		key, end := p.keys.expected(text, i)
		if key == noKey {
			key, end = p.key(i)
		}
		if end == failed {
			return failed
		}
		repeated |= seen & (1 << (key & 63))
		seen |= 1 << (key & 63)
		i = p.value(jsondoc.SkipSpaces(text, end), key)
		if i == failed {
			return failed
		}
		i = jsondoc.SkipSpaces(text, i)
		if jsondoc.ByteAt(text, i) != ',' {
			break
		}
		i = jsondoc.SkipSpaces(text, i+1)
	}
	p.depth--
	if jsondoc.ByteAt(text, i) != '}' {
		return p.unexpected(i, "a comma or }")
	}
	if repeated == 0 {
		return i + 1
	}
	return p.checkKeys(index, i+1)
}

// key reads a key and its colon.
func (p *parser) key(i int) (number int32, end int) {
	if jsondoc.ByteAt(p.text, i) != '"' {
		return noKey, p.unexpected(i, "a key in double quotes")
	}
	end, hasEscape := jsondoc.SkipString(p.text, i)
	if end == failed {
		return noKey, p.badString(i)
	}
	colon := jsondoc.SkipSpaces(p.text, end)
	if jsondoc.ByteAt(p.text, colon) != ':' {
		return noKey, p.unexpected(colon, "a colon")
	}
	known := len(p.keys.keys)
	number = p.keys.add(p.text[i:colon+1], end-i, hasEscape)
	if len(p.keys.keys) > known {
		p.fatal = p.claimAt(known, keyBytes)
	}
	if p.fatal != nil {
		return noKey, failed
	}
	return number, colon + 1
}

// checkKeys returns end, unless the object that has just been read has a key twice. One of its values would be lost.
func (p *parser) checkKeys(index, end int) int {
	p.seen++
	for member := index + 1; member < len(p.tape); member = int(p.tape[member].next) {
		key := &p.keys.keys[p.tape[member].key]
		if key.object == p.seen {
			return p.fail(int(p.tape[member].start), fmt.Sprintf("an object has the key %.60q twice", key.name))
		}
		key.object = p.seen
	}
	return end
}
