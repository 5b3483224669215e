package scan

import (
	"cmp"
	"encoding/binary"
	"math/bits"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/codec"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/rle"
)

// loadDictionary decodes the first page of the chunk, wherever the leaf stands.
func (c *leaf) loadDictionary() error {
	at := c.chunk.Pages.Offset
	if c.locations != nil { // the first data pages may be skipped, so do not read ahead into them
		defer func(until int64) { c.until = until }(c.until)
		c.until = c.locations[0].Offset
	}
	h, err := c.header(at)
	if err != nil {
		return err
	}
	if h.Type != format.DictionaryPage {
		return format.Damaged("a page uses a dictionary that is not there")
	}
	if h.Encoding != format.Plain && h.Encoding != format.PlainDictionary {
		return errs.New(errs.Unsupported, "a dictionary in the encoding %v is not supported", h.Encoding)
	}
	data, err := c.body(at, &h)
	if err != nil {
		return err
	}
	if c.chunk.Codec == format.Uncompressed {
		h.UncompressedSize = len(data)
	}
	var values []byte
	plainInt64 := c.Element.Type == format.Int64
	expanding := charge{meter: c.memory}
	if err := c.chargePage(&expanding, c.chunk.Codec, data, h.UncompressedSize); err != nil {
		return err
	}
	err = codec.DecompressUntil(c.ctx, c.chunk.Codec, &values, data, h.UncompressedSize, plainInt64)
	expanding.release() // the builder counts what it keeps
	if err != nil {
		return err
	}
	c.dropLargeWindow()
	c.hasDictionary = true
	return c.values.setDictionary(values, h.Values)
}

// prepareDictionary loads or drops the dictionary, as a data page of that encoding needs.
func (c *leaf) prepareDictionary(e format.Encoding) error {
	switch {
	case e.Indexed() && !c.hasDictionary:
		return c.loadDictionary()
	case !e.Indexed() && c.hasDictionary:
		return c.leaveHugeDictionary()
	}
	return nil
}

// maxCopiedLevels is small beside a huge page, so that the copy need not be counted.
const maxCopiedLevels = 1 << 20

// load decompresses a data page, and starts the decoders of its levels and its values.
func (c *leaf) load(at int64, h *format.PageHeader) error {
	c.values.endPage()
	c.forgetLevelRuns()
	if err := c.prepareDictionary(h.Encoding); err != nil {
		return err
	}
	c.memory.collectFor(h.UncompressedSize)
	keeps := c.values.keeps(h.Encoding)
	stored, data, err := c.fetchPage(at, h, keeps)
	if err != nil {
		return err
	}
	compression, levelBytes, _ := c.storedValues(h)
	isHuge := c.memory.isHuge(h.UncompressedSize)
	leavesWindow := keeps || isHuge && compression != format.Uncompressed
	if h.Type == format.DataPageV2 {
		levels := stored[:levelBytes]
		// The levels lie in the window. Those of a huge page are worth a copy, so that the window can go.
		leavesWindow = leavesWindow && isHuge && levelBytes <= maxCopiedLevels
		if leavesWindow {
			levels = append(pool.Get[byte](levelBytes)[:0], levels...)
		}
		c.repRuns.Reset(levels[:h.RepSize], bits.Len(uint(c.Rep)))
		c.defRuns.Reset(levels[h.RepSize:], bits.Len(uint(c.Def)))
	}
	if h.Type == format.DataPage {
		data, err = splitLevels(&c.repRuns, data, h.RepEncoding, c.Rep, h.Values)
		if err != nil {
			return err
		}
		data, err = splitLevels(&c.defRuns, data, h.DefEncoding, c.Def, h.Values)
		if err != nil {
			return err
		}
	}
	var buffer []byte
	if keeps {
		buffer = c.buffer
		c.buffer = nil
		c.bufferCharge.release() // the builder counts what it keeps
	}
	if leavesWindow {
		c.dropLargeWindow()
	}
	c.left = h.Values
	return c.values.setPage(h.Encoding, data, buffer)
}

// fetchPage returns a data page as it is stored, and its values with any levels that were compressed with them.
// Those lie in c.buffer if they were compressed, or if the builder keeps them and so they must leave the window.
func (c *leaf) fetchPage(at int64, h *format.PageHeader, keeps bool) (stored, data []byte, err error) {
	if page := c.takeAhead(at, h); page != nil {
		pool.Put(c.buffer)
		c.buffer = page.expanded
		return page.stored, c.buffer, cmp.Or(page.err, c.bufferCharge.set(cap(c.buffer)))
	}
	stored, err = c.body(at, h)
	if err != nil {
		return nil, nil, err
	}
	compression, start, size := c.storedValues(h)
	if compression == format.Uncompressed && !keeps {
		return stored, stored[start:], nil
	}
	if compression == format.Uncompressed && c.canGiveUpWindow(size) {
		return stored, stored[start:], c.giveUpWindow(size)
	}
	if keeps || cap(c.buffer) < size || cap(c.buffer) > 2*max(size, pool.Largest) {
		pool.Free(&c.buffer) // it may be far larger than this page, and must be gone before a larger one is made
	}
	if err := c.chargePage(&c.bufferCharge, compression, stored[start:], size); err != nil {
		return nil, nil, err
	}
	err = c.expand(&c.buffer, h, stored)
	return stored, c.buffer, cmp.Or(err, c.bufferCharge.set(cap(c.buffer)))
}

// chargePage counts what it takes to decompress a page to that size.
func (c *leaf) chargePage(to *charge, compression format.Codec, stored []byte, size int) error {
	c.memory.loaded.Add(int64(size))
	if c.memory.isHuge(size) {
		c.memory.metHugePage.Store(true)
	}
	return to.set(pooledSize(size) + codec.WorkingMemory(compression, stored, size))
}

// dropLargeWindow follows a page that has left the window, which would else hold a huge page a second time.
func (c *leaf) dropLargeWindow() {
	if size := cap(c.window); size > pool.Largest {
		c.dropWindow()
		c.windowCharge.release()
		c.memory.collectFor(size)
	}
}

// storedValues returns how a data page is compressed, from which byte on, and to what size that expands.
// The levels of a version 2 page are never compressed.
func (c *leaf) storedValues(h *format.PageHeader) (compression format.Codec, start, size int) {
	if h.Type == format.DataPageV2 {
		start = h.RepSize + h.DefSize
	}
	if h.Raw || start == h.Size || c.chunk.Codec == format.Uncompressed {
		return format.Uncompressed, start, h.Size - start
	}
	return c.chunk.Codec, start, h.UncompressedSize - start
}

// expand decompresses or copies a data page's values into a buffer of package pool. Any goroutine may call it.
func (c *leaf) expand(dst *[]byte, h *format.PageHeader, stored []byte) error {
	compression, start, size := c.storedValues(h)
	plainInt64 := h.Encoding == format.Plain && c.Element.Type == format.Int64
	return codec.DecompressUntil(c.ctx, compression, dst, stored[start:], size, plainInt64)
}

// splitLevels starts d on the levels at the front of a V1 page, and returns the rest.
func splitLevels(d *rle.Decoder, data []byte, e format.Encoding, highest, n int) ([]byte, error) {
	width := bits.Len(uint(highest))
	switch {
	case highest == 0:
		return data, nil
	case e == format.RLE:
		runs, rest, ok := splitSized(data)
		if !ok {
			return nil, errLevels
		}
		d.Reset(runs, width)
		return rest, nil
	case e == format.BitPacked && n*width <= 8*len(data):
		size := (n*width + 7) / 8
		d.ResetPacked(rle.FromBitPacked(data[:size], n, width), width)
		return data[size:], nil
	}
	return nil, errLevels
}

// lengthBytes is the size of the length before a run of levels, or before a PLAIN byte array.
const lengthBytes = 4

// splitSized reads a length from the front of data. It returns that many of the following bytes, and the rest.
func splitSized(data []byte) (sized, rest []byte, ok bool) {
	if len(data) < lengthBytes {
		return nil, nil, false
	}
	size := int64(binary.LittleEndian.Uint32(data))
	data = data[lengthBytes:]
	if size > int64(len(data)) {
		return nil, nil, false
	}
	return data[:size], data[size:], true
}
