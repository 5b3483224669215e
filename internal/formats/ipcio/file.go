package ipcio

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/flatbuf"
)

// Magic starts and ends an IPC file, as opposed to a stream.
const Magic = "ARROW1"

// The layout of the Block struct in File.fbs, which places one message in the file.
const (
	blockOffset         = 0
	blockMetadataLength = 8
	blockBodyLength     = 16
	blockSize           = 24
)

// NewFileReader reads an IPC file by its footer. Polars's files cannot be read as a stream, though the format
// says that they can.
func NewFileReader(in io.ReaderAt, size int64) (*Reader, error) {
	footer, err := readFooter(in, size)
	if err != nil {
		return nil, err
	}
	b := flatbuf.New(footer)
	root := b.Root()
	schemaAt := b.Child(root, flatbuf.FooterSchema)
	version := b.Int16(root, flatbuf.FooterVersion, 0)
	parts := []io.Reader{bytes.NewReader(schemaMessage(footer, version, schemaAt))}

	unclaimed := size // blocks that shared their bytes would let a small file stand for any amount of data
	for _, field := range []flatbuf.Field{flatbuf.FooterDictionaries, flatbuf.FooterRecordBatches} {
		start, n := b.Vector(root, field, blockSize)
		for i := range n {
			block := start + i*blockSize
			offset := int64(b.Number(block+blockOffset, longSize))
			metadata := int64(b.Number(block+blockMetadataLength, lengthSize))
			body := int64(b.Number(block+blockBodyLength, longSize))
			if offset < 0 || metadata <= 0 || body < 0 || body > min(size-offset, unclaimed)-metadata {
				return nil, damaged("the footer lists a batch that is outside the file, or overlaps another")
			}
			unclaimed -= metadata + body
			parts = append(parts, io.NewSectionReader(in, offset, metadata+body))
		}
	}
	if b.Failed() || schemaAt == 0 {
		return nil, errDamaged
	}
	return newReader(bufio.NewReader(io.MultiReader(parts...)), size, markForbidden)
}

func readFooter(in io.ReaderAt, size int64) ([]byte, error) {
	var tail [lengthSize + len(Magic)]byte
	end := size - int64(len(tail))
	if _, err := in.ReadAt(tail[:], max(end, 0)); err != nil && err != io.EOF {
		return nil, errs.Default(errs.IO, err)
	}
	length := int64(binary.LittleEndian.Uint32(tail[:]))
	if string(tail[lengthSize:]) != Magic || length > min(end, maxMetadata) {
		return nil, errDamaged
	}
	footer := make([]byte, length)
	if _, err := in.ReadAt(footer, end-length); err != nil {
		return nil, errs.Default(errs.IO, err)
	}
	return footer, nil
}

// schemaMessage frames the footer as a Message whose header is the footer's schema. Offsets in a flatbuffer
// are relative, so a new root can stand in front of it.
func schemaMessage(footer []byte, version, schemaAt int) []byte {
	// These are positions in the new flatbuffer, which starts after Length.
	const (
		vtableAt = 4
		tableAt  = 16
		headerAt = 20
		footerAt = 32
	)
	type vtable struct {
		Size, TableSize             uint16
		Version, HeaderType, Header uint16 // the place of each field in the table
		_                           uint16
	}
	root := struct {
		Length, Root       uint32
		VTable             vtable
		ToVTable, ToHeader uint32
		Version            uint16
		HeaderType         uint16
		_                  uint32
	}{
		Length:     uint32(footerAt + len(footer)),
		Root:       tableAt,
		VTable:     vtable{Size: 10, TableSize: 12, Header: 4, Version: 8, HeaderType: 10},
		ToVTable:   tableAt - vtableAt,
		ToHeader:   uint32(footerAt + schemaAt - headerAt),
		Version:    uint16(version),
		HeaderType: flatbuf.HeaderSchema,
	}
	framed, _ := binary.Append(nil, binary.LittleEndian, root) // a struct of fixed size cannot fail
	return append(framed, footer...)
}
