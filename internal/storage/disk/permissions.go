package disk

import (
	"cmp"
	"path"

	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// rights are the permissions that a survey found at a node. Where several files or directories count, they hold the
// intersection of theirs. All are nil for a new dataset, whose files get the system's default.
type rights struct {
	own        *localfs.Permissions
	files      *localfs.Permissions // directly inside
	filesBelow *localfs.Permissions // at any depth
	dirsBelow  *localfs.Permissions
}

// intersectChildren sums up the rights of what readers see in a directory.
func (n *node) intersectChildren() {
	found := rights{own: n.own}
	for _, child := range n.children {
		switch {
		case child.hidden:
		case child.kind.IsDir():
			found.dirsBelow = found.dirsBelow.Intersect(child.own).Intersect(child.dirsBelow)
			found.filesBelow = found.filesBelow.Intersect(child.filesBelow)
		default:
			found.files = found.files.Intersect(child.own)
		}
	}
	found.filesBelow = found.filesBelow.Intersect(found.files)
	n.rights = found
}

// rightsIn returns those of a directory, with "." for the top.
func (t *tree) rightsIn(dir string) rights {
	if n := t.find(dir); n != nil && n.kind.IsDir() {
		return n.rights
	}
	return rights{}
}

// nearest returns dir or the closest directory above it that holds any file, at any depth.
func (t *tree) nearest(dir string) rights {
	for t.rightsIn(dir).filesBelow == nil && dir != "." {
		dir = path.Dir(dir)
	}
	return t.rightsIn(dir)
}

// forDir returns the permissions of a partition's directory: those that it had, or else those of its neighbours.
func (t *tree) forDir(dir string) *localfs.Permissions {
	if own := t.rightsIn(dir).own; own != nil {
		return own
	}
	above := t.nearest(dir)
	if above.filesBelow == nil {
		return above.dirsBelow
	}
	return cmp.Or(above.dirsBelow, above.own)
}

// forFile returns the permissions of a new file in dir: those of the files there, or else those of its neighbours.
func (t *tree) forFile(dir string) *localfs.Permissions {
	here := t.rightsIn(dir)
	switch {
	case here.files != nil:
		return here.files
	case here.filesBelow != nil: // the rows move up, out of directories that may have been all that guarded them
		return here.filesBelow.Intersect(here.dirsBelow)
	}
	return t.nearest(dir).filesBelow
}

// forStagedFile returns the permissions of a file that may hold the rows of any partition.
func (t *tree) forStagedFile() *localfs.Permissions { return t.top.filesBelow }

// forWorkDir returns the permissions of a directory that holds staged files.
func (t *tree) forWorkDir() *localfs.Permissions { return t.top.own.Intersect(t.top.dirsBelow).Ours() }
