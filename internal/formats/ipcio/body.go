package ipcio

import (
	"cmp"
	"io"
	"slices"
)

// fetch gets buffers of the last message ready to be read, and returns their size once they are decompressed.
func (r *Reader) fetch(buffers []*buffer) (size int, err error) {
	m := r.messages
	if m.stored != nil && storedSize(buffers) > r.targetBytes {
		for _, b := range buffers {
			b.inFile = io.NewSectionReader(m.stored, int64(m.bodyStart+b.offset), int64(b.storedSize))
		}
	} else if err := r.readStored(buffers); err != nil {
		return 0, err
	}
	for _, b := range buffers {
		if err := b.measure(r.usage); err != nil {
			return 0, err
		}
		b.isBigEndian = r.schema.isBigEndian
		size += b.size
	}
	return size, nil
}

func storedSize(buffers []*buffer) (size int) {
	for _, b := range buffers {
		size += b.storedSize
	}
	return size
}

// readStored reads buffers into memory as the body has them. It passes over the bytes between them, unless those are
// so few that one read is better than several.
func (r *Reader) readStored(buffers []*buffer) error {
	const padding = 64
	m := r.messages
	longestGap := padding
	if m.bodyEnd-m.bodyStart <= r.targetBytes {
		longestGap = r.targetBytes
	}
	left := slices.DeleteFunc(slices.Clone(buffers), func(b *buffer) bool { return b.storedSize == 0 })
	slices.SortFunc(left, func(a, b *buffer) int { return cmp.Compare(a.offset, b.offset) })
	for len(left) > 0 {
		start := left[0].offset
		end := start
		together := 0
		for ; together < len(left) && left[together].offset <= end+longestGap; together++ {
			end = max(end, left[together].offset+left[together].storedSize)
		}
		if err := m.skipTo(m.bodyStart + start); err != nil {
			return err
		}
		stored, err := m.readBytes(end - start)
		if err != nil {
			return err
		}
		for _, b := range left[:together] {
			b.inMemory = slices.Clip(stored[b.offset-start:][:b.storedSize])
		}
		left = left[together:]
	}
	return nil
}
