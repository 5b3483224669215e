package function

import "slices"

// pile is a growing run of bytes. A long one is a list of chunks, so growing it neither copies nor leaves garbage.
type pile struct {
	full  *[][]byte // never written again, so piles may share them
	tail  []byte
	count int // of values, none of which spans two chunks
}

const (
	chunkBytes = 64 << 10
	// pileCost is what a byte of a pile counts for: itself, and its copy in the result.
	pileCost = 2
)

// room returns the tail to append to. It doubles one that is nearly full, where append would grow it by a quarter.
func (p *pile) room() []byte {
	if b := p.tail; len(b) > 1<<10 && cap(b)-len(b) < 32 {
		return slices.Grow(b, len(b))
	}
	return p.tail
}

// add takes the tail with n more values on it, and accounts for its growth.
func (p *pile) add(heap *int64, n int, tail []byte) {
	*heap += pileCost * int64(cap(tail)-cap(p.tail))
	if p.tail, p.count = tail, p.count+n; len(tail) >= chunkBytes {
		p.seal(heap)
	}
}

// seal moves the tail's bytes to the chunks.
func (p *pile) seal(heap *int64) {
	if p.full == nil {
		p.full = new([][]byte)
	}
	if len(p.tail) > 0 {
		*heap += pileCost * int64(len(p.tail))
		*p.full, p.tail = append(*p.full, slices.Clone(p.tail)), p.tail[:0]
	}
}

func mergePiles(a *accumulator[pile], into, from *pile) {
	if from.full != nil {
		into.seal(&a.heap)
		for _, chunk := range *from.full {
			*into.full, a.heap = append(*into.full, chunk), a.heap+pileCost*int64(len(chunk))
		}
	}
	into.add(&a.heap, from.count, append(into.tail, from.tail...))
}

func (p *pile) each(f func(chunk []byte)) {
	if p.full != nil {
		for _, chunk := range *p.full {
			f(chunk)
		}
	}
	f(p.tail)
}

// joined returns all the bytes in one slice, which is good until the pile grows.
func (p *pile) joined(env *Env) []byte {
	if p.full == nil {
		return p.tail
	}
	size := 0
	p.each(func(chunk []byte) { size += len(chunk) })
	all := make([]byte, 0, size)
	p.each(func(chunk []byte) {
		env.poll()
		all = append(all, chunk...)
	})
	return all
}
