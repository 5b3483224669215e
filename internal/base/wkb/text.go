package wkb

import (
	"math"
	"strings"
)

// AppendText appends a value as well-known text, with each coordinate as appendNumber writes it.
func AppendText(dst, value []byte, appendNumber func([]byte, float64) []byte) ([]byte, error) {
	p := printer{reader: reader{rest: value}, text: dst, appendNumber: appendNumber}
	p.geometry(0, 0)
	if err := p.finish(); err != nil {
		return dst, err
	}
	return p.text, nil
}

type printer struct {
	reader
	text         []byte
	appendNumber func([]byte, float64) []byte
}

func (p *printer) write(s string) { p.text = append(p.text, s...) }

func (p *printer) geometry(parent Type, depth int) {
	t := p.header(parent, depth)
	named := depth == 0 || parent.shape() == collection
	if named {
		p.write(strings.ToUpper(t.String()) + " ")
	}
	switch t.shape() {
	case point:
		p.point(t, named)
	case lineString:
		p.vertices(t)
	case polygon:
		p.list(func() { p.vertices(t) })
	default:
		p.list(func() { p.geometry(t, depth+1) })
	}
}

// point writes EMPTY for a point of only NaNs. As in DuckDB, the members of a MULTIPOINT have no parentheses.
func (p *printer) point(t Type, parentheses bool) {
	ahead := p.reader
	empty := true
	for range t.axes() {
		if !math.IsNaN(ahead.coordinate()) {
			empty = false
		}
	}
	switch {
	case empty:
		p.reader = ahead
		p.write("EMPTY")
	case parentheses:
		p.write("(")
		p.vertex(t)
		p.write(")")
	default:
		p.vertex(t)
	}
}

func (p *printer) vertices(t Type) { p.list(func() { p.vertex(t) }) }

func (p *printer) vertex(t Type) {
	for i := range t.axes() {
		if i > 0 {
			p.write(" ")
		}
		p.text = p.appendNumber(p.text, p.coordinate())
	}
}

// list reads a count, and writes that many items.
func (p *printer) list(item func()) {
	n := p.count()
	if n == 0 {
		p.write("EMPTY")
		return
	}
	p.write("(")
	for i := 0; i < n && p.err == nil; i++ {
		if i > 0 {
			p.write(", ")
		}
		item()
	}
	p.write(")")
}
