package ipcio

import (
	"bytes"
	"encoding/binary"
	"io"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/flatbuf"
)

// Magic starts and ends an IPC file, as opposed to a stream.
const Magic = "ARROW1"

// NewFileReader reads an IPC file by its footer. Polars's files cannot be read as a stream, though the format
// says that they can.
func NewFileReader(in io.ReaderAt, size int64) (*Reader, error) {
	var tail [4 + len(Magic)]byte
	end := size - int64(len(tail))
	if _, err := in.ReadAt(tail[:], max(end, 0)); err != nil && err != io.EOF {
		return nil, errs.Default(errs.IO, err)
	}
	length := int64(binary.LittleEndian.Uint32(tail[:]))
	if string(tail[4:]) != Magic || length > min(end, maxMetadata) {
		return nil, errDamaged
	}
	footer := make([]byte, length)
	if _, err := in.ReadAt(footer, end-length); err != nil {
		return nil, errs.Default(errs.IO, err)
	}
	b := flatbuf.New(footer)
	root := b.Follow(0)
	parts := []io.Reader{bytes.NewReader(schemaMessage(footer, b.Scalar(root, 0, 2, 0), b.Child(root, 1)))}
	for _, field := range []int{2, 3} { // the dictionaries, then the records
		start, n := b.Vector(root, field, 24, 0)
		for at := start; at < start+24*n; at += 24 {
			offset, bytes := int64(b.Number(at, 8)), int64(b.Number(at+8, 4))+int64(b.Number(at+16, 8))
			if offset < 0 || bytes <= 0 || bytes > end-offset {
				b.Fail()
			}
			parts = append(parts, io.NewSectionReader(in, offset, bytes))
		}
	}
	if b.Failed() {
		return nil, errDamaged
	}
	return NewReader(io.MultiReader(parts...), size)
}

// schemaMessage frames the footer as a Message whose header is the footer's schema. Offsets in a flatbuffer
// are relative, so a new root can stand in front of it.
func schemaMessage(footer []byte, version, schemaAt int) []byte {
	const rootBytes, headerField = 32, 20
	root := struct {
		Length, Table      uint32
		VTable             [6]uint16 // its size, the table's, and the places of version, header type and header
		ToVTable, ToHeader uint32
		Version            uint16
		HeaderType         uint16
		_                  uint32
	}{
		Length: uint32(rootBytes + len(footer)), Table: 16, VTable: [6]uint16{10, 12, 8, 10, 4},
		ToVTable: 12, ToHeader: uint32(rootBytes - headerField + schemaAt), Version: uint16(version), HeaderType: 1,
	}
	framed, _ := binary.Append(nil, binary.LittleEndian, root) // a struct of fixed size cannot fail
	return append(framed, footer...)
}
