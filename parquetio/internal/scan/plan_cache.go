package scan

import (
	"slices"
	"sync/atomic"

	"github.com/ursusbridge/ursusbridge/parquetio/internal/tree"
)

// Planner makes the plans for one tree. It remembers the last, since a scan asks for it again with each row group
// and each file. It is safe for concurrent use.
type Planner struct {
	Tree *tree.Tree
	last atomic.Pointer[rememberedPlan]
}

type rememberedPlan struct {
	paths  [][]string
	layout Layout
	plan   *Plan
}

// Plan is NewPlan for the planner's tree.
func (p *Planner) Plan(paths [][]string, layout Layout, filter *Filter) (*Plan, error) {
	if filter != nil || len(paths) == 0 { // a filter has state, and a nil list equals an empty one below
		return NewPlan(p.Tree, paths, layout, filter)
	}
	last := p.last.Load()
	if last != nil && last.layout == layout && slices.EqualFunc(last.paths, paths, slices.Equal) {
		return last.plan, nil
	}
	plan, err := NewPlan(p.Tree, paths, layout, nil)
	if err != nil {
		return nil, err
	}
	own := make([][]string, len(paths))
	for i, path := range paths {
		own[i] = slices.Clone(path)
	}
	p.last.Store(&rememberedPlan{own, layout, plan})
	return plan, nil
}
