// Package wkb reads well-known binary, the encoding of GEOMETRY and GEOGRAPHY values. It takes both byte orders, and
// both ISO's type codes and the flags of PostGIS's extended form (EWKB).
//
// read.go checks the structure, extent.go finds bounds, iso.go converts EWKB, text.go writes well-known text, and
// parse.go reads that.
//
// The libraries for this (go-geom, simplefeatures, orb) build an object for each geometry, and recurse into
// collections with no limit. Here every exported value is walked, so that must allocate nothing, and a value that
// overflowed the stack would end the host process.
package wkb

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// Type is an ISO type code: a shape, plus 1000 with Z, 2000 with M, or 3000 with both.
type Type uint32

// The shapes.
const (
	point Type = iota + 1
	lineString
	polygon
	multiPoint
	multiLineString
	multiPolygon
	collection
)

const (
	withZ  Type = 1000
	withM  Type = 2000
	withZM Type = 3000
)

var (
	shapeNames = [...]string{
		"", "Point", "LineString", "Polygon", "MultiPoint", "MultiLineString", "MultiPolygon", "GeometryCollection",
	}
	dimensionNames = [...]string{"", " Z", " M", " ZM"}
)

func (t Type) shape() Type      { return t % withZ }
func (t Type) dimensions() Type { return t - t.shape() }
func (t Type) hasZ() bool       { return t.dimensions() == withZ || t.dimensions() == withZM }

// HasM reports whether each vertex has a measure.
func (t Type) HasM() bool { return t >= withM }

// String returns GeoParquet's name, such as "MultiPoint Z".
func (t Type) String() string { return shapeNames[t.shape()] + dimensionNames[t/withZ] }

// The axes, in the order of a vertex's coordinates.
const (
	X = iota
	Y
	Z
	M
)

var axesByDimensions = [...][]int{{X, Y}, {X, Y, Z}, {X, Y, M}, {X, Y, Z, M}}

func (t Type) axes() []int { return axesByDimensions[t/withZ] }

// The flags that EWKB puts in a type code.
const (
	flagZ    = 1 << 31
	flagM    = 1 << 30
	flagSRID = 1 << 29
)

// maxDepth is how many geometries may stand one inside another. It protects the stack.
const maxDepth = 64

const (
	wordBytes       = 4
	coordinateBytes = 8
)

var (
	errTruncated = errors.New("it ends too early")
	errTooDeep   = fmt.Errorf("it is nested more than %d deep", maxDepth)
)

// reader takes the parts of one value in turn. After an error it gives zeros, so that every loop over it ends.
type reader struct {
	rest      []byte
	bigEndian bool
	err       error

	extended bool  // some type code has had a flag of EWKB
	srid     int32 // of the latest header, or 0
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.rest = nil
}

// finish returns what was wrong with the value, if anything.
func (r *reader) finish() error {
	if len(r.rest) > 0 {
		r.fail(fmt.Errorf("%d bytes follow the geometry", len(r.rest)))
	}
	if r.err != nil {
		return fmt.Errorf("invalid WKB: %w", r.err)
	}
	return nil
}

func (r *reader) has(bytes uint64) bool {
	if bytes > uint64(len(r.rest)) {
		r.fail(errTruncated)
	}
	return r.err == nil
}

func (r *reader) word() uint32 {
	if !r.has(wordBytes) {
		return 0
	}
	b := r.rest
	r.rest = b[wordBytes:]
	if r.bigEndian {
		return binary.BigEndian.Uint32(b)
	}
	return binary.LittleEndian.Uint32(b)
}

func (r *reader) coordinate() float64 {
	if !r.has(coordinateBytes) {
		return 0
	}
	b := r.rest
	r.rest = b[coordinateBytes:]
	if r.bigEndian {
		return math.Float64frombits(binary.BigEndian.Uint64(b))
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(b))
}

// count reads the length of a list. Each item takes at least a word, so a false length cannot make a long loop.
func (r *reader) count() int {
	n := r.word()
	if !r.has(uint64(n) * wordBytes) {
		return 0
	}
	return int(n)
}

// header starts a geometry that stands inside depth others, the nearest of type parent. After an error it returns 0.
func (r *reader) header(parent Type, depth int) Type {
	if depth >= maxDepth {
		r.fail(errTooDeep)
	}
	if !r.has(1) {
		return 0
	}
	order := r.rest[0]
	r.rest = r.rest[1:]
	r.bigEndian = order == bigEndian
	if order > littleEndian {
		r.fail(fmt.Errorf("its byte order is %d", order))
	}
	t := r.typeCode()
	if r.err == nil && depth > 0 && !parent.canHold(t) {
		r.fail(fmt.Errorf("a %s holds a %s", parent, t))
	}
	if r.err != nil {
		return 0
	}
	return t
}

// typeCode reads a type in either form, and EWKB's SRID.
func (r *reader) typeCode() Type {
	code := r.word()
	t := Type(code &^ (flagZ | flagM | flagSRID))
	if t.shape() < point || t.shape() > collection || t > withZM+collection {
		r.fail(fmt.Errorf("its geometry type is %d, which is not one of the seven simple features", t))
		return 0
	}
	if code&flagZ != 0 && !t.hasZ() {
		t += withZ
	}
	if code&flagM != 0 && !t.HasM() {
		t += withM
	}
	r.extended = r.extended || code != uint32(t)
	r.srid = 0
	if code&flagSRID != 0 {
		r.srid = int32(r.word())
	}
	return t
}

// member returns the type of the parts of a MultiPoint, a MultiLineString or a MultiPolygon.
func (t Type) member() Type { return t - (multiPoint - point) }

func (t Type) canHold(member Type) bool { return t.shape() == collection || member == t.member() }
