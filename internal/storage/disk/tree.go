package disk

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// tree is all that jobs have read of a dataset's directory: its names, sizes and permissions. One job owns it at a
// time. A pass over it asks for the stamp of every directory and file, and reads again those whose stamps have changed.
type tree struct {
	dir      string // resolved
	top      node
	nodes    int                    // as contents last counted them
	stamped  bool                   // whether the last pass had stamps
	distinct []*localfs.Permissions // the first few that were found, which equal ones share
}

func newTree(dir string) *tree {
	return &tree{dir: dir, top: node{name: ".", base: ".", kind: fs.ModeDir}}
}

// node is a file, a link or a directory.
type node struct {
	name, base string      // slash-separated below the top, and the last part of that
	kind       fs.FileMode // the type bits
	hidden     bool        // readers pass over it, or over a directory above it
	children   []*node     // sorted by base

	// A survey sets the rest, unless the node is hidden. It takes the stamp first, and reads after that.
	stamp      stamp
	isSurveyed bool
	size       int64
	seal       uint64
	rights
}

func (n *node) newChild(entry fs.DirEntry) *node {
	name := path.Join(n.name, entry.Name())
	return &node{
		name:   name,
		base:   name[len(name)-len(entry.Name()):],
		kind:   entry.Type(),
		hidden: n.hidden || storage.Hidden(entry.Name(), entry.IsDir()),
	}
}

// find returns the node of a slash-separated name, or nil.
func (t *tree) find(name string) *node {
	n := &t.top
	if name == n.name {
		return n
	}
	byBase := func(child *node, base string) int { return strings.Compare(child.base, base) }
	for base := range strings.SplitSeq(name, "/") {
		at, found := slices.BinarySearchFunc(n.children, base, byBase)
		if !found {
			return nil
		}
		n = n.children[at]
	}
	return n
}

// depth is how much a pass brings up to date.
type depth uint8

const (
	namesOnly depth = iota
	survey          // sizes and permissions too
)

// pass is one walk over a tree.
type pass struct {
	*directory
	depth  depth
	scope  storage.Scope
	stamps stamper
}

// update brings the job's tree up to date.
func (d *directory) update(ctx context.Context, depth depth, scope storage.Scope) error {
	p := pass{directory: d, depth: depth, scope: scope, stamps: openStamper(d.dir)}
	defer p.stamps.close()
	err := p.visitDir(ctx, &d.tree.top)
	d.tree.stamped = err == nil && p.stamps.works()
	return err
}

func (p *pass) visitDir(ctx context.Context, dir *node) error {
	now := p.stamps.of(dir.name)
	if !now.vouchesFor(dir.stamp) {
		if err := p.readDir(dir, now); err != nil {
			return err
		}
	}
	for _, child := range dir.children {
		var err error
		switch {
		case child.kind.IsDir() && p.scope(child.name):
			err = p.visitDir(ctx, child)
		case !child.kind.IsDir() && !child.hidden && p.depth == survey:
			err = p.surveyFile(child)
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	if p.depth == survey {
		dir.intersectChildren()
	}
	return nil
}

// readDir reads a directory that may have changed. One that is gone counts as empty.
func (p *pass) readDir(dir *node, now stamp) error {
	dir.stamp = stamp{}
	entries, err := p.fs.ReadDir(p.path(dir.name))
	if localfs.IgnoreMissing(err) != nil {
		return err
	}
	if dir == &p.tree.top {
		entries = slices.DeleteFunc(entries, isWorkingFile)
	}
	dir.setChildren(entries)
	if p.depth == namesOnly {
		return nil
	}
	if !dir.hidden {
		dir.own, err = p.permissionsOf(dir)
	}
	if err == nil {
		dir.stamp = now
	}
	return localfs.IgnoreMissing(err)
}

// isWorkingFile recognises what the job keeps in the dataset's top, or clears from it.
func isWorkingFile(entry fs.DirEntry) bool {
	switch entry.Name() {
	case storage.LockName, storage.StageName, storage.JournalName, storage.JournalName + localfs.TempSuffix:
		return true
	}
	return false
}

// setChildren takes entries that are sorted by name, and keeps the nodes that it has for them.
func (n *node) setChildren(entries []fs.DirEntry) {
	old := n.children
	n.children = make([]*node, len(entries))
	for i, entry := range entries {
		for len(old) > 0 && old[0].base < entry.Name() {
			old = old[1:]
		}
		if len(old) > 0 && old[0].base == entry.Name() && old[0].kind == entry.Type() {
			n.children[i] = old[0]
			old = old[1:]
		} else {
			n.children[i] = n.newChild(entry)
		}
	}
}

func (p *pass) surveyFile(file *node) error {
	now := p.stamps.of(file.name)
	if now.vouchesFor(file.stamp) {
		return nil
	}
	*file = node{name: file.name, base: file.base, kind: file.kind}
	info, err := p.fs.Lstat(p.path(file.name))
	if err != nil {
		return localfs.IgnoreMissing(err)
	}
	file.own, err = p.permissionsOf(file)
	if err != nil {
		return localfs.IgnoreMissing(err)
	}
	file.size = info.Size()
	file.seal = storage.Seal(info.Size(), info.ModTime())
	file.stamp = now
	file.isSurveyed = true
	return nil
}

// permissionsOf reads those of a node. Nearly all are equal, and sharing them saves memory and comparisons.
func (p *pass) permissionsOf(n *node) (*localfs.Permissions, error) {
	const maxDistinct = 8
	found, err := p.fs.Permissions(p.path(n.name))
	if err != nil {
		return nil, err
	}
	if at := slices.IndexFunc(p.tree.distinct, found.Equal); at >= 0 {
		return p.tree.distinct[at], nil
	}
	if len(p.tree.distinct) < maxDistinct {
		p.tree.distinct = append(p.tree.distinct, found)
	}
	return found, nil
}

// contents returns the files of the last pass.
func (t *tree) contents() storage.Contents {
	c := storage.Contents{Files: make([]storage.Listed, 0, max(t.nodes, len(t.top.children)))}
	t.nodes = t.top.addTo(&c)
	return c
}

// addTo returns how many nodes lie below n.
func (n *node) addTo(c *storage.Contents) int {
	below := len(n.children)
	for _, child := range n.children {
		if child.kind.IsDir() {
			// Even an empty directory can make its parent a table.
			isOfTable := func(format storage.TableFormat) bool { return format.Dir == child.base }
			c.NeedsWalk = c.NeedsWalk || slices.ContainsFunc(storage.TableFormats, isOfTable)
			below += child.addTo(c)
			continue
		}
		c.NeedsWalk = c.NeedsWalk || !child.hidden && !child.isSurveyed
		listed := storage.Listed{Name: child.name, Regular: child.kind.IsRegular(), Size: child.size, Seal: child.seal}
		c.Files = append(c.Files, listed)
	}
	return below
}
