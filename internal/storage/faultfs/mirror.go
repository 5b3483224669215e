package faultfs

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
)

// node mirrors a file or, when it has names, a directory.
type node struct {
	names, syncedNames map[string]*node
	data, syncedData   []byte
}

func load(path string) *node {
	entries, err := os.ReadDir(path)
	if err != nil {
		data, _ := os.ReadFile(path)
		return &node{data: data, syncedData: data}
	}
	n := &node{names: map[string]*node{}}
	for _, entry := range entries {
		n.names[entry.Name()] = load(filepath.Join(path, entry.Name()))
	}
	n.syncedNames = maps.Clone(n.names)
	return n
}

func (n *node) store(path string, keepNames bool) {
	if n.names == nil {
		must(os.WriteFile(path, n.syncedData, 0o666))
		return
	}
	must(os.Mkdir(path, 0o777))
	names := n.syncedNames
	if keepNames {
		names = n.names
	}
	for name, child := range names {
		child.store(filepath.Join(path, name), keepNames)
	}
}

// find returns the mirror of a directory. What was made behind the file system's back gets one that is not kept.
func (f *FS) find(dir string) *node {
	below, _ := filepath.Rel(f.dir, dir)
	n := f.root
	for name := range strings.SplitSeq(below, string(filepath.Separator)) {
		if name != "." {
			n = n.names[name]
		}
		if n == nil || n.names == nil {
			return &node{names: map[string]*node{}}
		}
	}
	return n
}

// set points a name at n, or at nothing, and returns what was there.
func (f *FS) set(path string, n *node) *node {
	names := f.find(filepath.Dir(path)).names
	name := filepath.Base(path)
	old := names[name]
	names[name] = n
	if n == nil {
		delete(names, name)
	}
	return old
}
