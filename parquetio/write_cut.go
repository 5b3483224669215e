package parquetio

import (
	"cmp"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/parquetio/internal/layout"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/shred"
)

const (
	defaultRowGroupRows  = 1 << 20
	defaultRowGroupBytes = 64 << 20

	// maxPageRows keeps a page of numbers in a core's cache, and a point lookup small.
	maxPageRows = 1 << 15
	// maxRowBytes leaves room, in a page's 32-bit sizes, for the rows before it.
	maxRowBytes = math.MaxInt32 - 64<<20

	// firstStepRows is how many rows are measured at once, until their size is known.
	firstStepRows = 64
	// stepsPerPage sets the first step after a page has filled up, as a fraction of that page's rows.
	stepsPerPage = 8
)

// pageBytes returns the plain size, of all leaves together, at which pages end.
// Wide tables get less for each leaf, which bounds the memory of the pages in progress.
func pageBytes(leaves int64) int64 {
	const (
		usualPerLeaf = 512 << 10
		leastPerLeaf = 64 << 10
		usualTotal   = 8 << 20
		largestTotal = 64 << 20
	)
	narrowTable := max(leaves, 2) * usualPerLeaf
	wideTable := max(usualTotal, leaves*leastPerLeaf)
	return min(narrowTable, wideTable, largestTotal)
}

// rowCutter decides at which rows pages and row groups end. All columns end their pages together.
// It looks only at the rows' count and plain size, and so not at batches, layouts or threads.
type rowCutter struct {
	fixedBytes int64 // in each row
	varying    []int // the columns whose rows differ in size

	page, group           rowExtent
	pageLimit, groupLimit rowExtent
	step                  int // the rows to measure at once
}

// rowExtent is a number of rows, and their size before encoding.
type rowExtent struct{ rows, bytes int64 }

func (e rowExtent) reaches(limit rowExtent) bool {
	return e.rows >= limit.rows || e.bytes >= limit.bytes
}

// rowCut says what ends after the rows so far.
type rowCut struct {
	page, group bool
	rows        int64   // in the row group
	pages       float64 // that the row group is likely to have
}

func newRowCutter(types []arrow.DataType, leaves int, opts WriterOptions) rowCutter {
	c := rowCutter{
		groupLimit: rowExtent{
			rows:  cmp.Or(opts.RowGroupRows, defaultRowGroupRows),
			bytes: cmp.Or(opts.RowGroupBytes, defaultRowGroupBytes),
		},
		pageLimit: rowExtent{rows: maxPageRows, bytes: pageBytes(int64(leaves))},
		step:      firstStepRows,
	}
	for i, t := range types {
		if width := layout.Width(layout.Unwrap(t)); width > 0 {
			c.fixedBytes += int64(width)
		} else {
			c.varying = append(c.varying, i)
		}
	}
	return c
}

// advance takes rows from lo on, up to end or to the row that fills a page. It returns their end and size.
func (c *rowCutter) advance(columns []arrow.ArrayData, lo, end int) (hi int, size int64) {
	end = lo + int(min(int64(end-lo), c.pageLimit.rows-c.page.rows, c.groupLimit.rows-c.group.rows))
	bytesLeft := min(c.pageLimit.bytes-c.page.bytes, c.groupLimit.bytes-c.group.bytes)
	// Steps double until one passes the limit, and then halve down to the row that does.
	step := c.step
	passed := false
	for hi = lo; hi < end && size < bytesLeft; {
		n := min(step, end-hi)
		more := c.measure(columns, hi, hi+n)
		if size+more < bytesLeft || n == 1 {
			hi += n
			size += more
			if !passed && n == step {
				step = min(2*step, maxPageRows)
			}
		} else {
			step = n / 2
			passed = true
		}
	}
	for _, e := range []*rowExtent{&c.page, &c.group} {
		e.rows += int64(hi - lo)
		e.bytes += size
	}
	c.step = step
	if passed {
		c.step = int(c.page.rows/stepsPerPage + 1)
	}
	return hi, size
}

// measure returns the plain size of rows lo to hi.
func (c *rowCutter) measure(columns []arrow.ArrayData, lo, hi int) int64 {
	size := c.fixedBytes * int64(hi-lo)
	for _, i := range c.varying {
		// Offsets that are still to be validated can give any size.
		size += min(max(shred.Size(columns[i], lo, hi), 0), shred.Huge)
	}
	return size
}

// cut ends the page and the row group if they are full, or if forced.
func (c *rowCutter) cut(force bool) rowCut {
	cut := rowCut{rows: c.group.rows}
	cut.group = c.group.rows > 0 && (force || c.group.reaches(c.groupLimit))
	cut.page = cut.group || c.page.reaches(c.pageLimit)
	if cut.page {
		pagesByRows := float64(c.groupLimit.rows) / float64(c.page.rows)
		pagesByBytes := float64(c.groupLimit.bytes) / float64(c.page.bytes)
		cut.pages = min(pagesByRows, pagesByBytes)
		c.page = rowExtent{}
	}
	if cut.group {
		c.group = rowExtent{}
	}
	return cut
}
