package ipcio

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
)

// buffer is one buffer of a batch, which is read from its start to its end.
type buffer struct {
	offset, storedSize int   // in the body
	codec              int   // or noCodec
	values, bits       int   // it must hold this many values of so many bits
	numbers            []int // the sizes of the numbers in one value, whose bytes a big-endian file has in reverse
	isBigEndian        bool

	// The bytes, as the body has them, are in one of these places.
	inMemory []byte
	inFile   *io.SectionReader

	size, taken int       // of its content
	whole       []byte    // the content, if it is all in memory
	stream      io.Reader // gives the rest of the content otherwise
	lastByte    byte      // that was taken
	decoder     io.Closer // of the stream, until it is closed
	held        int       // what opening it added to the batch's bytes
}

// measure finds the size of the content. A compressed buffer states that in its first bytes, which are then dropped.
func (b *buffer) measure(u *usage) error {
	b.size = b.storedSize
	if b.storedSize == 0 {
		b.codec = noCodec
	}
	if b.codec != noCodec {
		if err := b.readStatedSize(u); err != nil {
			return err
		}
	}
	return b.checkSize(b.size)
}

func (b *buffer) readStatedSize(u *usage) error {
	if b.storedSize < longSize {
		return damaged("a compressed buffer has only %d bytes", b.storedSize)
	}
	head := make([]byte, longSize)
	if err := u.fill(b.stored(), head); err != nil {
		return err
	}
	b.storedSize -= longSize
	if b.inFile != nil {
		b.inFile = io.NewSectionReader(b.inFile, longSize, int64(b.storedSize))
	} else {
		b.inMemory = b.inMemory[longSize:]
	}
	b.size = int(int64(binary.LittleEndian.Uint64(head)))
	if b.size == notCompressed {
		b.codec = noCodec
		b.size = b.storedSize
	}
	if b.size < 0 || b.size > mostContent(b.storedSize) {
		return b.falseSize()
	}
	return nil
}

func (b *buffer) checkSize(size int) error {
	if b.bits < 0 || b.bits > 0 && 8*size/b.bits < b.values {
		return damaged("a buffer of %d bytes is too short for %d values of %d bits", size, b.values, b.bits)
	}
	return nil
}

// stored returns a reader of the bytes as the body has them.
func (b *buffer) stored() io.Reader {
	if b.inFile != nil {
		return io.NewSectionReader(b.inFile, 0, b.inFile.Size())
	}
	return bytes.NewReader(b.inMemory)
}

// take returns the next n bytes of the content.
func (b *buffer) take(u *usage, n int) (data []byte, err error) {
	if n < 0 || n > b.size-b.taken {
		return nil, damaged("a buffer of %d bytes is too short for its array", b.size)
	}
	if n == 0 {
		return nil, nil
	}
	if b.taken == 0 {
		if err := b.open(u, n); err != nil {
			return nil, err
		}
	}
	if b.whole != nil {
		data = slices.Clip(b.whole[b.taken:][:n])
	} else {
		data, err = b.readContent(u, &u.pieceBytes, n)
		if err != nil {
			return nil, err
		}
	}
	b.taken += n
	b.lastByte = data[n-1]
	if b.isBigEndian {
		reverseNumbers(data, b.numbers)
	}
	return data, nil
}

// takeAll returns the whole content, as often as it is called.
func (b *buffer) takeAll(u *usage) (_ []byte, err error) {
	if b.whole != nil || b.size == 0 {
		return b.whole, nil
	}
	err = b.open(u, b.size)
	if err == nil && b.whole == nil {
		b.whole, err = b.readContent(u, &u.batchBytes, b.size)
		b.held += b.size
	}
	return b.whole, err
}

// open gets the content ready, of which the first n bytes are about to be taken.
func (b *buffer) open(u *usage, n int) (err error) {
	// A decoder that stays open takes about this much, so a smaller buffer is better decompressed whole.
	const decoderBytes = 1 << 20
	before := u.batchBytes
	switch {
	case b.codec == noCodec && b.inFile == nil:
		b.whole = b.inMemory
	case b.codec == noCodec:
		b.stream = b.stored()
	case b.size <= n+decoderBytes:
		b.whole, err = b.decompress(u)
	default:
		err = b.startDecoder(u)
	}
	b.held += u.batchBytes - before
	return err
}

// skipTo passes over the content up to an offset that has not been taken.
func (b *buffer) skipTo(u *usage, offset int) error {
	for b.taken < offset {
		before := u.pieceBytes
		if _, err := b.take(u, min(offset-b.taken, credibleSize)); err != nil {
			return err
		}
		u.pieceBytes = before
	}
	return nil
}

// finishDecoder reads what is left of a streamed buffer, so that its size and its checksum are tested.
func (b *buffer) finishDecoder(u *usage) error {
	if b.decoder == nil {
		return nil
	}
	defer b.closeDecoder()
	return b.skipTo(u, b.size)
}

func (b *buffer) closeDecoder() {
	if b.decoder != nil {
		b.decoder.Close()
		b.decoder = nil
		b.stream = nil
	}
}

// rewind gives back the memory of the content, which can then be taken again from its start.
func (b *buffer) rewind(u *usage) error {
	err := b.finishDecoder(u)
	u.batchBytes -= b.held
	b.held = 0
	b.taken = 0
	b.whole = nil
	b.stream = nil
	return err
}

func reverseNumbers(data []byte, sizes []int) {
	for len(data) > 0 && len(sizes) > 0 {
		for _, size := range sizes {
			size = min(size, len(data))
			slices.Reverse(data[:size])
			data = data[size:]
		}
	}
}
