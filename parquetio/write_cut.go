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
)

// rowCutter decides at which rows pages and row groups end. All columns end their pages together.
// It looks only at the rows' count and plain size, and so not at batches, layouts or threads.
type rowCutter struct {
	fixedBytes int64 // in each row
	varying    []int // the columns whose rows differ in size

	page, group           rowExtent
	pageLimit, groupLimit rowExtent
	step                  int // the rows to measure at once
}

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
	n := int64(leaves)
	c := rowCutter{
		groupLimit: rowExtent{cmp.Or(opts.RowGroupRows, defaultRowGroupRows), cmp.Or(opts.RowGroupBytes, defaultRowGroupBytes)},
		// Half a megabyte for each leaf. Wide tables get less, so that the pages in progress stay few megabytes.
		pageLimit: rowExtent{maxPageRows, min(max(n, 2)<<19, max(8<<20, n<<13), 64<<20)},
		step:      64,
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
	room := min(c.pageLimit.bytes-c.page.bytes, c.groupLimit.bytes-c.group.bytes)
	// Steps double until one passes the limit, and then halve down to the row that does.
	step, passed := c.step, false
	for hi = lo; hi < end && size < room; {
		n := min(step, end-hi)
		if more := c.measure(columns, hi, hi+n); size+more < room || n == 1 {
			hi, size = hi+n, size+more
			if !passed && n == step {
				step = min(2*step, maxPageRows)
			}
		} else {
			step, passed = n/2, true
		}
	}
	for _, e := range []*rowExtent{&c.page, &c.group} {
		e.rows += int64(hi - lo)
		e.bytes += size
	}
	if c.step = step; passed {
		c.step = int(c.page.rows/8 + 1)
	}
	return hi, size
}

func (c *rowCutter) measure(columns []arrow.ArrayData, lo, hi int) int64 {
	size := c.fixedBytes * int64(hi-lo)
	for _, i := range c.varying {
		size += min(shred.Size(columns[i], lo, hi), shred.Huge)
	}
	return size
}

// cut ends the page and the row group if they are full, or if forced.
func (c *rowCutter) cut(force bool) rowCut {
	cut := rowCut{rows: c.group.rows, group: c.group.rows > 0 && (force || c.group.reaches(c.groupLimit))}
	if cut.page = cut.group || c.page.reaches(c.pageLimit); cut.page {
		cut.pages = min(float64(c.groupLimit.rows)/float64(c.page.rows), float64(c.groupLimit.bytes)/float64(c.page.bytes))
		c.page = rowExtent{}
	}
	if cut.group {
		c.group = rowExtent{}
	}
	return cut
}
