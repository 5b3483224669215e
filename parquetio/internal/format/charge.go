package format

import (
	"unsafe"

	"github.com/ursusbridge/ursusbridge/parquetio/internal/thrift"
)

// A few bytes of a footer can stand for a large struct, so its lists are charged as they are decoded.
// A list that grows by appending takes up to twice the size of its items.
const (
	chunkBytes    = int(unsafe.Sizeof(Chunk{}))
	elementBytes  = 2 * int(unsafe.Sizeof(Element{}))
	rowGroupBytes = 4 * int(unsafe.Sizeof(RowGroup{})) // with what the File keeps for it
	keyValueBytes = 256                                // with its place in the Arrow schema
	// A stored schema is copied, decoded from base64, and parsed.
	metadataCopies = 3
)

// footerDecoder decodes a footer, and asks for its memory first.
type footerDecoder struct {
	*thrift.Decoder
	source  Source
	owed    int
	refusal error
}

// charge counts n more bytes. If they are refused it ends the decoding, and returns false.
func (d *footerDecoder) charge(n int) bool {
	const step = 64 << 10
	d.owed += n
	if d.owed >= step {
		d.settle()
	}
	return d.refusal == nil
}

func (d *footerDecoder) settle() {
	if d.refusal == nil {
		d.refusal = d.source.Charge(int64(d.owed))
	}
	d.owed = 0
	d.Require(d.refusal == nil)
}
