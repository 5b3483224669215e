package catalog

import "github.com/ursusbridge/ursusbridge/internal/formats/source"

// saveCost multiplies the size of a segment, to give the memory that saving it takes with its pages.
const saveCost = 3

// concurrentSaves returns how many segments a writer may save at once. Two let one be encoded while another is synced,
// if the memory limit has room for them.
func (c *Catalog) concurrentSaves() int {
	if c.disk != nil && c.disk.MemoryLimit() < 2*saveCost*c.full.bytes {
		return 1
	}
	return 2
}

// Under a small limit, the segments of a table in memory are a part of it, since writing and editing hold several at
// once. They still have so many bytes in all, and in each column, because a spilled column leaves a record in memory.
const (
	segmentsPerLimit = 16
	minSegmentBytes  = 8 << 20
	minColumnBytes   = 64 << 10
)

// fullFor returns the size at which a new segment of a table is full.
func (c *Catalog) fullFor(table *Entry) segmentSize {
	full := c.full
	if c.tables != nil {
		least := max(minSegmentBytes, minColumnBytes*int64(len(table.Fields)))
		full.bytes = min(full.bytes, max(c.tables.budget.Limit()/segmentsPerLimit, least))
	}
	return full
}

// PartBytes estimates the memory of the largest segment that a scan has to decode, which it does whole.
func (t Table) PartBytes(req *source.Request) int64 {
	columns := storedColumns(req)
	var largest int64
	for _, s := range t.Segments {
		if s.Bytes() > largest && s.Cache(columns) != nil {
			largest = s.Bytes()
		}
	}
	fields := len(t.Entry.Fields)
	return largest * int64(min(len(req.Columns), fields)) / int64(max(fields, 1))
}
