package parquetio

import "slices"

const (
	// estimatedPages is how many of the latest pages are estimated, even if they happen to be encoded already.
	estimatedPages = 4
	// firstRatio is the assumed ratio of encoded to plain bytes, until a page has been counted.
	firstRatio = 0.5
)

// sizeEstimate estimates the size of the file. Older pages are counted at their encoded size, and the latest
// are estimated from their plain size. Which pages are which does not depend on timing, so neither does the result.
type sizeEstimate struct {
	known          int64        // bytes in the file, and in counted pages
	plain, encoded int64        // all counted pages, before and after encoding
	recent         []recentPage // not counted yet, oldest first
	open           int64        // plain bytes in the unfinished page
	group          int64        // encoded bytes counted in the unfinished row group
}

// recentPage is a page of every leaf.
type recentPage struct {
	job   *writeJob
	plain int64
}

func (e *sizeEstimate) endPage(job *writeJob) {
	e.recent = append(e.recent, recentPage{job: job, plain: e.open})
	e.open = 0
	for len(e.recent) > estimatedPages && e.recent[0].job.left.Load() == 0 {
		e.countOldest()
	}
}

// countOldest waits for the oldest recent page to be encoded, and counts it.
func (e *sizeEstimate) countOldest() {
	page := e.recent[0]
	page.job.done.Wait()
	size := page.job.encoded.Load()
	e.known += size
	e.plain += page.plain
	e.encoded += size
	e.group += size
	if page.job.group {
		e.group = 0
	}
	e.recent = slices.Delete(e.recent, 0, 1)
}

// settle notes that all pages are written, and that the file has this size.
func (e *sizeEstimate) settle(size int64) {
	for len(e.recent) > 0 {
		e.countOldest()
	}
	e.known = size
}

// catchUp counts all but the latest pages, and at least one so that there is a ratio to go by.
func (e *sizeEstimate) catchUp() {
	for len(e.recent) > estimatedPages || len(e.recent) > 0 && e.plain == 0 {
		e.countOldest()
	}
}

// uncounted returns the plain size of the recent pages and the unfinished one.
func (e *sizeEstimate) uncounted() int64 {
	plain := e.open
	for _, page := range e.recent {
		plain += page.plain
	}
	return plain
}

// fileBytes is the result of [Writer.Size].
func (e *sizeEstimate) fileBytes() int64 {
	e.catchUp()
	ratio := firstRatio
	if e.plain > 0 {
		ratio = float64(e.encoded) / float64(e.plain)
	}
	return e.known + int64(ratio*float64(e.uncounted()))
}

// bufferedBytes is the result of [Writer.Buffered].
func (e *sizeEstimate) bufferedBytes() int64 {
	e.catchUp()
	return e.group + e.uncounted()
}
