package function

import "slices"

// valueBuffer is a growing run of bytes. A long one is a list of chunks, so growing it neither copies nor leaves
// garbage.
type valueBuffer struct {
	full  *[][]byte // never written again, so buffers may share them
	tail  []byte
	count int // of values, none of which spans two chunks
}

const (
	// chunkBytes is the size at which the tail becomes a chunk.
	chunkBytes = 64 << 10
	// bufferCost is what a byte of a valueBuffer counts for: itself, and its copy in the result.
	bufferCost = 2
)

// appendable returns the tail to append to. It doubles one that is nearly full, where append would grow it by a
// quarter.
func (p *valueBuffer) appendable() []byte {
	const doublingFrom, nearlyFull = 1 << 10, 32
	if b := p.tail; len(b) > doublingFrom && cap(b)-len(b) < nearlyFull {
		return slices.Grow(b, len(b))
	}
	return p.tail
}

// add takes the tail with n more values on it, and accounts for its growth.
func (p *valueBuffer) add(heap *int64, n int, tail []byte) {
	*heap += bufferCost * int64(cap(tail)-cap(p.tail))
	p.tail = tail
	p.count += n
	if len(tail) >= chunkBytes {
		p.seal(heap)
	}
}

// seal moves the tail's bytes to the chunks.
func (p *valueBuffer) seal(heap *int64) {
	if p.full == nil {
		p.full = new([][]byte)
	}
	if len(p.tail) > longBuffer { // This is one long value, which is counted already and not worth a copy.
		*p.full = append(*p.full, p.tail)
		p.tail = nil
	}
	if len(p.tail) > 0 {
		*heap += bufferCost * int64(len(p.tail))
		*p.full = append(*p.full, slices.Clone(p.tail))
		p.tail = p.tail[:0]
	}
}

func mergeBuffers(a *accumulator[valueBuffer], into, from *valueBuffer) {
	if from.full != nil {
		into.seal(&a.heap)
		for _, chunk := range *from.full {
			*into.full = append(*into.full, chunk)
			a.heap += bufferCost * int64(len(chunk))
		}
	}
	into.add(&a.heap, from.count, append(into.tail, from.tail...))
}

// each calls f on each chunk in order, and then on the tail.
func (p *valueBuffer) each(f func(chunk []byte)) {
	if p.full != nil {
		for _, chunk := range *p.full {
			f(chunk)
		}
	}
	f(p.tail)
}

// joined returns all the bytes in one new slice.
func (p *valueBuffer) joined(env *Env) []byte {
	size := 0
	p.each(func(chunk []byte) { size += len(chunk) })
	all := make([]byte, 0, size)
	p.each(func(chunk []byte) {
		env.poll()
		all = append(all, chunk...)
	})
	return all
}
