package column

import (
	"slices"
	"strings"
	"sync"
)

// growingList is the storage of Categories that each start with the one before, as a table's do while rows are
// appended. Sharing it makes an append cost what it adds, and not the whole list.
type growingList struct {
	mu      sync.RWMutex
	codes   map[string]int32
	offsets []int32
	chars   []byte
}

func newGrowingList() *growingList {
	return &growingList{codes: map[string]int32{}, offsets: []int32{0}}
}

// code returns the position of a text among the first n, or -1.
func (g *growingList) code(text string, n int) int32 {
	g.mu.RLock()
	defer g.mu.RUnlock()
	if code, ok := g.codes[text]; ok && int(code) < n {
		return code
	}
	return -1
}

// extend returns the first n texts followed by others, which are distinct and new.
// It returns nil if g is nil, or if other texts follow those n already. The same ones may, since an ingest works out
// its table's categories both before and after it reads its rows.
func (g *growingList) extend(n int, texts []string) *Categories {
	if g == nil {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for i, text := range texts {
		if n+i < len(g.codes) {
			if code, ok := g.codes[text]; !ok || int(code) != n+i {
				return nil
			}
			continue
		}
		g.codes[strings.Clone(text)] = int32(len(g.codes))
		g.chars = append(g.chars, text...)
		g.offsets = append(g.offsets, int32(len(g.chars)))
	}
	end := n + len(texts)
	values := NewStrings(Of(String), slices.Clip(g.offsets[:end+1]), slices.Clip(g.chars[:g.offsets[end]]), nil)
	values.Held = true
	c := &Categories{values: func() *Vector { return values }, grown: g}
	c.data = sync.OnceValue(c.toArrow)
	return c
}
