package scan

import (
	"errors"
	"hash/crc32"

	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/thrift"
)

// pages reads a chunk's pages through a window, so memory does not grow with the chunk.
type pages struct {
	src          format.Source
	window       []byte
	start        int64          // of the window in the file
	lender       *coalescedRead // the owner of the window, if it is borrowed
	windowCharge charge

	// A read takes about ahead bytes, but none past the offset until unless a page needs them.
	// A page may, because old writers left the dictionary's header out of a chunk's size.
	ahead, until int64
}

// fetch returns at least n bytes at offset. They last until the next call.
func (p *pages) fetch(offset, n int64) ([]byte, error) {
	var held []byte
	if at := offset - p.start; at >= 0 && at <= int64(len(p.window)) {
		held = p.window[at:]
		if n <= int64(len(held)) {
			return held, nil
		}
	}
	if !p.src.Holds(offset, n) {
		return nil, format.Damaged("a page at offset %d runs past its end", offset)
	}
	end := min(p.until, p.src.Size)
	size := int(max(n, min(p.readAhead(n), end-offset)))
	if p.lender != nil || size+pool.Slack > cap(p.window) {
		if err := p.windowCharge.set(pooledSize(size)); err != nil {
			return nil, err
		}
		window := pool.Get[byte](size)
		held = window[:copy(window, held)]
		p.dropWindow()
		p.window = window
	}
	p.window = p.window[:size]
	p.start = offset
	kept := copy(p.window, held)
	if err := p.src.Fill(p.window[kept:], offset+int64(kept)); err != nil {
		p.window = p.window[:0]
		return nil, err
	}
	return p.window, nil
}

func (p *pages) dropWindow() {
	if p.lender != nil {
		p.lender.giveBack()
	} else {
		pool.Put(p.window)
	}
	p.window = nil
	p.lender = nil
}

// readAhead returns how many bytes to read when n are needed. The pages of a chunk are of about one size, so it ends
// just after a whole number of large ones. Whatever it takes of a further page has to be moved by the next read.
func (p *pages) readAhead(n int64) int64 {
	const largePage = 64 << 10
	if n < largePage {
		return p.ahead
	}
	pages := max(p.ahead/n, 1)
	return pages * (n + n/64 + usualHeader)
}

// usualHeader is enough bytes for most page headers.
const usualHeader = 256

// header reads the page header at offset. Its length is unknown until it has been decoded.
func (p *pages) header(offset int64) (format.PageHeader, error) {
	want := int64(1)
	for {
		data, err := p.fetch(offset, want)
		if err != nil {
			return format.PageHeader{}, err
		}
		h, err := format.DecodePageHeader(data)
		if err == nil {
			return h, nil
		}
		have := int64(len(data))
		rest := p.src.Size - offset
		if !errors.Is(err, thrift.ErrShort) || have >= min(rest, maxHeader) {
			return h, format.Damaged("the page header at offset %d cannot be read: %v", offset, err)
		}
		want = min(rest, max(usualHeader, 2*have))
	}
}

// maxHeader leaves room for the untruncated statistics that some writers put in a page header.
const maxHeader = 256 << 20

// body returns the stored bytes of the page whose header is at offset, once their checksum is verified.
func (p *pages) body(offset int64, h *format.PageHeader) ([]byte, error) {
	data, err := p.fetch(offset+int64(h.HeaderSize), int64(h.Size))
	if err != nil {
		return nil, err
	}
	data = data[:h.Size]
	if h.HasCRC && crc32.ChecksumIEEE(data) != h.CRC {
		return nil, format.Damaged("the page at offset %d does not match its CRC checksum", offset)
	}
	return data, nil
}
