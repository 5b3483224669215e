package ipcio

import (
	"encoding/binary"
	"io"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/flatbuf"
)

// fileMagic starts and ends an IPC file, as opposed to a stream.
const fileMagic = "ARROW1"

// The layout of the Block struct in File.fbs, which places one message in the file.
const (
	blockOffset         = 0
	blockMetadataLength = 8
	blockBodyLength     = 16
	blockSize           = 24
)

// block is the place of one message in a file.
type block struct{ start, end int }

// readFooter finds the schema and the messages of a file. Polars's files cannot be read as a stream, though the format
// says that they can.
func (m *messages) readFooter(size int) error {
	footer, err := m.footerBytes(size)
	if err != nil {
		return err
	}
	b := flatbuf.New(footer)
	root := b.Root()
	schemaAt := b.Child(root, flatbuf.FooterSchema)
	version := b.Int16(root, flatbuf.FooterVersion, 0)

	unclaimed := size // blocks that shared their bytes would let a small file stand for any amount of data
	for _, field := range []flatbuf.Field{flatbuf.FooterDictionaries, flatbuf.FooterRecordBatches} {
		start, n := b.Vector(root, field, blockSize)
		for i := range n {
			entry := start + i*blockSize
			offset := b.Number(entry+blockOffset, longSize)
			metadata := b.Number(entry+blockMetadataLength, lengthSize)
			body := b.Number(entry+blockBodyLength, longSize)
			if offset < 0 || metadata <= 0 || body < 0 || body > min(size-min(offset, size), unclaimed)-metadata {
				return damaged("the footer lists a batch that is outside the file, or overlaps another")
			}
			unclaimed -= metadata + body
			m.blocks = append(m.blocks, block{start: offset, end: offset + metadata + body})
		}
	}
	if b.Failed() || schemaAt == 0 {
		return errDamaged
	}
	m.schema, err = m.parse(schemaMessage(footer, version, schemaAt))
	return err
}

func (m *messages) footerBytes(size int) ([]byte, error) {
	var tail [lengthSize + len(fileMagic)]byte
	end := size - len(tail)
	if _, err := m.stored.ReadAt(tail[:], int64(max(end, 0))); err != nil && err != io.EOF {
		return nil, errs.Default(errs.IO, err)
	}
	length := int(binary.LittleEndian.Uint32(tail[:]))
	if string(tail[lengthSize:]) != fileMagic || length > min(end, maxMetadata) {
		return nil, errDamaged
	}
	m.seek(end-length, end)
	footer, err := m.readBytes(length)
	return footer, errs.Default(errs.IO, err)
}

// schemaMessage turns the footer into a Message whose header is the footer's schema. Offsets in a flatbuffer
// are relative, so a new root can stand in front of it.
func schemaMessage(footer []byte, version, schemaAt int) []byte {
	// These are positions in the new flatbuffer.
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
		Root               uint32
		VTable             vtable
		ToVTable, ToHeader uint32
		Version            uint16
		HeaderType         uint16
		_                  uint32
	}{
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
