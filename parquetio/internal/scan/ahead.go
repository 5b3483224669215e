package scan

import (
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
)

const (
	// A page is worth handing to another thread from minAheadPage bytes on, once decompressed.
	minAheadPage = 32 << 10
	// A leaf holds up to maxAheadPages pages ahead, of up to maxAheadBytes together.
	maxAheadPages = 8
	maxAheadBytes = 16 << 20
)

// pagesAhead lets idle threads decompress the next pages of a leaf that holds much of its row group, which one thread
// would otherwise finish alone. The leaf's own goroutine still reads the file and decodes the values.
type pagesAhead struct {
	threads Threads
	queue   []*aheadPage    // in the file's order
	bytes   int             // of the queue, once decompressed
	waiting chan *aheadPage // those of the queue that nobody has started on
	helpers sync.WaitGroup
	current *aheadPage // the page that the leaf is decoding

	charge  charge // for the queue, and the stored bytes of the current page
	maxKept int64  // no page is queued while the group's leaves keep more than this
}

func newPagesAhead(threads Threads, memory *meter, maxKept int64) *pagesAhead {
	return &pagesAhead{
		threads: threads,
		waiting: make(chan *aheadPage, maxAheadPages),
		charge:  charge{meter: memory},
		maxKept: maxKept,
	}
}

// aheadPage is a data page whose checksum is verified. Its buffers are from package pool.
type aheadPage struct {
	at       int64
	header   format.PageHeader
	stored   []byte
	expanded []byte
	err      error
	done     chan struct{} // closed once expanded and err are set
}

// queued returns the page at an offset if it is the next in the queue, and else nil. a may be nil.
func (a *pagesAhead) queued(at int64) *aheadPage {
	if a == nil || len(a.queue) == 0 || a.queue[0].at != at {
		return nil
	}
	return a.queue[0]
}

// takeAhead returns the data page at an offset decompressed, or nil if it is better loaded the usual way.
// The page's stored bytes last until the next call.
func (c *leaf) takeAhead(at int64, h *format.PageHeader) *aheadPage {
	a := c.ahead
	if a == nil {
		return nil
	}
	if a.current != nil {
		_ = a.charge.grow(-len(a.current.stored)) // shrinking cannot fail
		pool.Free(&a.current.stored)
	}
	if a.threads.idle() && c.worthAhead(h) {
		c.queuePages(at, h)
	}
	page := a.queued(at)
	if page == nil {
		return nil
	}
	for range len(a.waiting) - 1 {
		if !a.threads.tryAcquire() {
			break
		}
		a.helpers.Go(c.help)
	}
	c.await(page)
	a.queue = a.queue[1:]
	a.bytes -= page.header.UncompressedSize
	_ = a.charge.grow(-page.header.UncompressedSize) // the leaf counts it from here on
	a.current = page
	return page
}

// worthAhead reports whether decompressing a page takes much longer than the copy that queues it.
func (c *leaf) worthAhead(h *format.PageHeader) bool {
	onlyLiterals := c.chunk.Codec == format.Snappy && h.Size > h.UncompressedSize/8*7
	compression, _, _ := c.storedValues(h)
	return compression != format.Uncompressed && h.UncompressedSize >= minAheadPage && !onlyLiterals
}

// queuePages tops up the queue, which starts with the page at an offset. It stops at anything unusual, errors
// included, and the leaf meets that in its turn.
func (c *leaf) queuePages(at int64, first *format.PageHeader) {
	a := c.ahead
	h := *first
	for len(a.queue) < maxAheadPages {
		var err error
		if len(a.queue) > 0 {
			last := a.queue[len(a.queue)-1]
			at = last.at + int64(last.header.HeaderSize+last.header.Size)
			if at >= c.until {
				return
			}
			h, err = c.header(at)
		}
		if err != nil || !isDataPage(&h) || a.bytes+max(h.Size, h.UncompressedSize) > maxAheadBytes {
			return
		}
		if c.memory.kept() > a.maxKept || c.memory.isHuge(h.UncompressedSize) {
			return
		}
		stored, err := c.body(at, &h)
		if err != nil || a.charge.grow(len(stored)+h.UncompressedSize) != nil {
			return
		}
		page := &aheadPage{at: at, header: h, stored: pool.Get[byte](len(stored)), done: make(chan struct{})}
		copy(page.stored, stored)
		a.queue = append(a.queue, page)
		a.bytes += h.UncompressedSize
		a.waiting <- page
	}
}

// help decompresses pages for as long as some are waiting, and then gives back its thread.
func (c *leaf) help() {
	defer c.ahead.threads.release()
	for c.expandWaiting() {
	}
}

// await decompresses the waiting pages, that one included, until a page is done.
func (c *leaf) await(page *aheadPage) {
	for {
		select {
		case <-page.done:
			return
		default:
		}
		if !c.expandWaiting() {
			<-page.done
		}
	}
}

// expandWaiting decompresses the first waiting page, and reports whether there was one.
func (c *leaf) expandWaiting() (found bool) {
	select {
	case page := <-c.ahead.waiting:
		found = true
		defer close(page.done)
		defer errs.Recover(&page.err)
		page.err = c.expand(&page.expanded, &page.header, page.stored)
	default:
	}
	return found
}

// close drops the waiting pages, and returns once the helpers have left. a may be nil.
func (a *pagesAhead) close() {
	if a == nil {
		return
	}
	for len(a.waiting) > 0 {
		select {
		case <-a.waiting:
		default: // a helper took it first
		}
	}
	a.helpers.Wait()
	a.queue = nil
	a.current = nil
	a.charge.release()
}
