package exec

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// Profile collects the figures of EXPLAIN ANALYZE. The zero value is ready.
type Profile struct {
	mu    sync.Mutex
	nodes map[plan.Node]*stats
}

// stats are one node's figures. Every method does nothing on nil.
type stats struct {
	nanos, spilled atomic.Int64
	decoded        atomic.Int64 // the rows that a scan's source gave to its late filters
	indexes        atomic.Int64 // those that a scan's source searched

	mu               sync.Mutex
	rows, held, peak int64
	strings          []*stringStats
}

type stringStats struct {
	col          *expr.Col
	layouts      []string
	live, pinned int64
}

var layoutNames = [...]string{
	column.Flat:  "offsets",
	column.Const: "constant",
	column.Dict:  "dictionary",
	column.Views: "views",
}

// Annotate describes what a node did: its rows, the time of its own work summed over the workers, its
// memory, and for each string column that it gave, the layouts and the live and pinned bytes summed over
// the batches. Call it once the stream has ended.
func (p *Profile) Annotate(node plan.Node) string {
	s := p.nodes[node]
	if s == nil {
		return "not run"
	}
	text := fmt.Sprintf("rows=%d time=%s", s.rows, time.Duration(s.nanos.Load()).Round(time.Microsecond))
	if n := s.decoded.Load(); n > 0 {
		text += fmt.Sprintf(" decoded=%d", n)
	}
	if n := s.indexes.Load(); n > 0 {
		text += fmt.Sprintf(" indexes=%d", n)
	}
	if s.peak > 0 {
		text += " memory=" + shortBytes(s.peak)
	}
	if n := s.spilled.Load(); n > 0 {
		text += " spilled=" + shortBytes(n)
	}
	for _, c := range s.strings {
		if len(c.layouts) > 0 {
			text += fmt.Sprintf("; %s: %s live=%s pinned=%s", c.col.Name,
				strings.Join(slices.Sorted(slices.Values(c.layouts)), "+"), shortBytes(c.live), shortBytes(c.pinned))
		}
	}
	return text
}

func shortBytes(n int64) string { return strings.ReplaceAll(humanize.Bytes(uint64(n)), " ", "") }

func (p *Profile) of(node plan.Node) *stats {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.nodes == nil {
		p.nodes = map[plan.Node]*stats{}
	}
	if p.nodes[node] == nil {
		p.nodes[node] = &stats{}
	}
	return p.nodes[node]
}

func (s *stats) now() (t time.Time) {
	if s != nil {
		t = time.Now()
	}
	return t
}

func (s *stats) since(start time.Time) {
	if s != nil {
		s.nanos.Add(int64(time.Since(start)))
	}
}

func (s *stats) spill(bytes int) {
	if s != nil {
		s.spilled.Add(int64(bytes))
	}
}

func (s *stats) decode(rows int) {
	if s != nil {
		s.decoded.Add(int64(rows))
	}
}

func (s *stats) search(indexes int) {
	if s != nil {
		s.indexes.Add(int64(indexes))
	}
}

func (s *stats) holding(more int64) {
	if s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.held += more
		s.peak = max(s.peak, s.held)
	}
}

// timed counts all the time in the parts of in as the node's own.
func (s *stats) timed(in operator) operator {
	if s == nil {
		return in
	}
	return piped(in, func(in puller) puller {
		return func() (*column.Batch, error) {
			defer s.since(time.Now())
			return in()
		}
	})
}

// watch counts what an operator gives.
func (s *stats) watch(in operator, cols []*expr.Col) operator {
	if s == nil {
		return in
	}
	if s.strings == nil { // a recursive step is opened once a round
		s.strings = each(cols, func(c *expr.Col) *stringStats { return &stringStats{col: c} })
	}
	return (&task{}).mapped(in, func() mapper {
		return func(b *column.Batch) (*column.Batch, error) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.rows += int64(b.Len)
			for i, v := range b.Cols {
				if v.Type.IsBytes() {
					s.strings[i].add(v)
				}
			}
			return b, nil
		}
	})
}

func (c *stringStats) add(v *column.Vector) {
	if name := layoutNames[v.Layout]; !slices.Contains(c.layouts, name) {
		c.layouts = append(c.layouts, name)
	}
	live, pinned := v.StringBytes()
	c.live += live
	c.pinned += pinned
}
