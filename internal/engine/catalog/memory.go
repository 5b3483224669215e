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

// PartBytes estimates the memory of the largest segment that a scan has to decode, which it does whole.
func (t Table) PartBytes(req *source.Request) int64 {
	var largest int64
	for _, s := range t.Segments {
		if _, inMemory := s.(*resident); !inMemory && !isBorrowed(s) {
			largest = max(largest, s.Bytes())
		}
	}
	fields := len(t.Entry.Fields)
	return largest * int64(min(len(req.Columns), fields)) / int64(max(fields, 1))
}
