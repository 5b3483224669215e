package parquetio

import "slices"

// tallyLag is how many of the latest pages are estimated, even if they happen to be encoded already.
const tallyLag = 4

// sizeTally estimates the size of the file from a set of encoded pages that does not depend on timing.
type sizeTally struct {
	known       int64 // bytes in the file, and in counted pages
	plain, kept int64 // all counted pages, before and after encoding
	recent      []talliedPage
	open        int64 // plain bytes in the unfinished page
	group       int64 // encoded bytes counted in the unfinished row group
}

type talliedPage struct {
	job   *writeJob
	plain int64
}

func (t *sizeTally) endPage(job *writeJob) {
	t.recent, t.open = append(t.recent, talliedPage{job, t.open}), 0
	for len(t.recent) > tallyLag && t.recent[0].job.left.Load() == 0 {
		t.countOldest()
	}
}

func (t *sizeTally) countOldest() {
	page := t.recent[0]
	page.job.done.Wait()
	size := page.job.encoded.Load()
	t.known, t.plain, t.kept, t.group = t.known+size, t.plain+page.plain, t.kept+size, t.group+size
	if page.job.group {
		t.group = 0
	}
	t.recent = slices.Delete(t.recent, 0, 1)
}

// settle notes that all pages are written, and that the file has this size.
func (t *sizeTally) settle(size int64) {
	for len(t.recent) > 0 {
		t.countOldest()
	}
	t.known = size
}

func (t *sizeTally) uncounted() int64 {
	plain := t.open
	for _, page := range t.recent {
		plain += page.plain
	}
	return plain
}

func (p *writePipeline) size() int64 {
	t := &p.tally
	for len(t.recent) > tallyLag || len(t.recent) > 0 && t.plain == 0 {
		t.countOldest()
	}
	ratio := 0.5
	if t.plain > 0 {
		ratio = float64(t.kept) / float64(t.plain)
	}
	return t.known + int64(ratio*float64(t.uncounted()))
}

func (p *writePipeline) buffered() int64 {
	p.size()
	return p.tally.group + p.tally.uncounted()
}
