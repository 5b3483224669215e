package wkb

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

const (
	spaces      = " \t\r\n"
	punctuation = "(),"

	bigEndian    = 0
	littleEndian = 1
	// emptyCoordinate is the NaN with which other writers fill an empty point. Go's own has another payload.
	emptyCoordinate = 0x7ff8 << 48
)

// FromText returns well-known text as little-endian ISO WKB.
func FromText(text string) ([]byte, error) {
	p := parser{rest: text}
	p.advance()
	p.named(0)
	if p.token != "" {
		p.expected("the end")
	}
	if p.err != nil {
		return nil, fmt.Errorf("invalid WKT: %w", p.err)
	}
	return p.value, nil
}

// parser looks one token ahead. At the end, and after an error, that token is empty.
type parser struct {
	token, rest string
	value       []byte
	err         error
}

func (p *parser) advance() {
	text := strings.TrimLeft(p.rest, spaces)
	end := strings.IndexAny(text, spaces+punctuation)
	switch {
	case end < 0:
		end = len(text)
	case end == 0:
		end = 1
	}
	p.token, p.rest = text[:end], text[end:]
}

func (p *parser) fail(err error) {
	if p.err == nil {
		p.err = err
	}
	p.token, p.rest = "", ""
}

func (p *parser) expected(what string) {
	p.fail(fmt.Errorf("expected %s, but found %.40q", what, p.token))
}

func (p *parser) accept(token string) bool {
	found := strings.EqualFold(p.token, token)
	if found {
		p.advance()
	}
	return found
}

func (p *parser) require(token string) {
	if !p.accept(token) {
		p.expected(strconv.Quote(token))
	}
}

// named reads a geometry that starts with its type, and stands inside depth others.
func (p *parser) named(depth int) {
	shape := slices.IndexFunc(shapeNames[:], func(name string) bool { return strings.EqualFold(name, p.token) })
	if shape < int(point) {
		p.expected("a geometry type")
		return
	}
	p.advance()
	t := Type(shape)
	switch {
	case p.accept("Z"):
		t += withZ
	case p.accept("M"):
		t += withM
	case p.accept("ZM"):
		t += withZM
	}
	p.geometry(t, depth, true)
}

// geometry reads what follows a type's name. A point that is not named may leave out its parentheses.
func (p *parser) geometry(t Type, depth int, named bool) {
	if depth >= maxDepth {
		p.fail(errTooDeep)
		return
	}
	p.value = binary.LittleEndian.AppendUint32(append(p.value, littleEndian), uint32(t))
	switch t.shape() {
	case point:
		p.point(t, named || p.token == "(")
	case lineString:
		p.vertices(t)
	case polygon:
		p.list(func() { p.vertices(t) })
	case collection:
		p.list(func() { p.named(depth + 1) })
	default:
		p.list(func() { p.geometry(t.member(), depth+1, false) })
	}
}

func (p *parser) point(t Type, parentheses bool) {
	switch {
	case p.accept("EMPTY"):
		for range t.axes() {
			p.value = binary.LittleEndian.AppendUint64(p.value, emptyCoordinate)
		}
	case parentheses:
		p.require("(")
		p.vertex(t)
		p.require(")")
	default:
		p.vertex(t)
	}
}

func (p *parser) vertices(t Type) { p.list(func() { p.vertex(t) }) }

func (p *parser) vertex(t Type) {
	for range t.axes() {
		x, err := strconv.ParseFloat(p.token, 64)
		if err != nil {
			p.expected("a number")
		}
		p.value = binary.LittleEndian.AppendUint64(p.value, math.Float64bits(x))
		p.advance()
	}
}

// list reads EMPTY or items in parentheses, and writes their count before them.
func (p *parser) list(item func()) {
	countAt := len(p.value)
	p.value = binary.LittleEndian.AppendUint32(p.value, 0)
	if p.accept("EMPTY") {
		return
	}
	p.require("(")
	var n uint32
	for more := p.err == nil; more; more = p.accept(",") {
		item()
		n++
	}
	p.require(")")
	binary.LittleEndian.PutUint32(p.value[countAt:], n)
}
