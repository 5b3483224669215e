package tree

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/flatbuf"
	"github.com/ursusbridge/ursusbridge/seams"
)

// PolarsInteger says which of Polars's 128-bit integers a leaf holds. Polars stores them as sixteen little-endian bytes
// with no logical type, so only its stored Arrow schema tells them from binary.
type PolarsInteger uint8

// The integers. Both are read as ursus's Int128.
const (
	NotPolars PolarsInteger = iota
	PolarsInt128
	PolarsUInt128
)

func (n *Node) restorePolarsInteger(h hint) {
	stored, ok := n.Type().(*arrow.FixedSizeBinaryType)
	if !ok || h.kind != flatbuf.TypeInt || h.param != flatbuf.PolarsIntBits || stored.BitWidth() != h.param {
		return
	}
	n.Polars = PolarsUInt128
	if h.signed {
		n.Polars = PolarsInt128
	}
	marked := seams.MarkInt128(n.Field())
	n.Storage = marked.Type
	n.Metadata = marked.Metadata
}
