package disk

import (
	"slices"
	"sync"
)

// The process keeps the trees of the datasets that it last added to, so that the next job there reads only what has
// changed. They are not stored with a dataset, where each job would have to write them anew, and to believe whoever
// wrote them last.
const (
	maxRecentTrees = 16
	maxRecentNodes = 100_000 // in all of them, at about 250 bytes each
)

var recentTrees treeCache

// treeCache is safe for concurrent use.
type treeCache struct {
	mu    sync.Mutex
	trees []*tree // the oldest first
}

// take hands over the tree of a resolved directory, which is empty if none was kept.
func (c *treeCache) take(dir string) *tree {
	c.mu.Lock()
	defer c.mu.Unlock()
	at := slices.IndexFunc(c.trees, func(t *tree) bool { return t.dir == dir })
	if at < 0 {
		return newTree(dir)
	}
	found := c.trees[at]
	c.trees = slices.Delete(c.trees, at, at+1)
	return found
}

// keep takes a tree that its job has finished with, if a later job could gain from it.
func (c *treeCache) keep(t *tree) {
	if !t.stamped || t.nodes == 0 || t.nodes > maxRecentNodes {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.trees = append(c.trees, t)
	nodes := 0
	for _, kept := range c.trees {
		nodes += kept.nodes
	}
	for len(c.trees) > maxRecentTrees || nodes > maxRecentNodes {
		nodes -= c.trees[0].nodes
		c.trees = slices.Delete(c.trees, 0, 1)
	}
}
