package wkb

import (
	"encoding/binary"
	"fmt"
)

// AppendISO appends a value with ISO's type codes and no SRID, in the byte order that it has. It returns the SRID that
// it has left out, or 0. ISO WKB is appended as it is.
func AppendISO(dst, value []byte) (_ []byte, srid int, err error) {
	c := converter{reader: reader{rest: value}, out: dst}
	c.copyGeometry(0, 0)
	return c.out, int(c.droppedSRID), c.finish()
}

type converter struct {
	reader
	out         []byte
	droppedSRID int32
}

func (c *converter) copyGeometry(parent Type, depth int) {
	t := c.header(parent, depth)
	if c.err != nil {
		return
	}
	c.dropSRID()
	if c.bigEndian {
		c.out = append(c.out, bigEndian)
	} else {
		c.out = append(c.out, littleEndian)
	}
	c.appendWord(uint32(t))
	switch t.shape() {
	case point:
		c.copyVertices(t, 1)
	case lineString:
		c.copyVertices(t, c.copyCount())
	case polygon:
		for range c.copyCount() {
			c.copyVertices(t, c.copyCount())
		}
	default:
		for range c.copyCount() {
			c.copyGeometry(t, depth+1)
		}
	}
}

// dropSRID notes the SRID of the latest header. To PostGIS, any below 1 is an unknown one.
func (c *converter) dropSRID() {
	if c.srid <= 0 {
		return
	}
	if c.droppedSRID != 0 && c.droppedSRID != c.srid {
		c.fail(fmt.Errorf("its parts have the SRIDs %d and %d", c.droppedSRID, c.srid))
	}
	c.droppedSRID = c.srid
}

func (c *converter) appendWord(word uint32) {
	if c.bigEndian {
		c.out = binary.BigEndian.AppendUint32(c.out, word)
	} else {
		c.out = binary.LittleEndian.AppendUint32(c.out, word)
	}
}

func (c *converter) copyCount() int {
	n := c.count()
	c.appendWord(uint32(n))
	return n
}

func (c *converter) copyVertices(t Type, n int) {
	size := n * len(t.axes()) * coordinateBytes
	if c.has(uint64(size)) {
		c.out = append(c.out, c.rest[:size]...)
		c.rest = c.rest[size:]
	}
}
