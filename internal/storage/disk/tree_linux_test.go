package disk

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// tick is longer than a step of any kernel's clock for files.
const tick = 11 * time.Millisecond

// counting counts the directories and the permissions that are read.
type counting struct {
	localfs.FS
	reads int
}

func (c *counting) ReadDir(name string) ([]fs.DirEntry, error) {
	c.reads++
	return c.FS.ReadDir(name)
}

func (c *counting) Permissions(name string) (*localfs.Permissions, error) {
	c.reads++
	return c.FS.Permissions(name)
}

// surveyed brings a tree up to date as a job would, which first makes its lock.
func surveyed(t *testing.T, fsys localfs.FS, known *tree) *tree {
	d := &directory{fs: fsys, dir: known.dir, tree: known}
	lock, err := localfs.OS.Lock(d.path("_ursus.lock"))
	require.NoError(t, err)
	defer lock.Close()
	require.NoError(t, d.update(t.Context(), survey, storage.Everywhere))
	return known
}

func (n *node) describe() (lines []string) {
	lines = append(lines, fmt.Sprint(n.name, n.kind, n.size, n.seal, n.own, n.files, n.filesBelow, n.dirsBelow))
	for _, child := range n.children {
		lines = append(lines, child.describe()...)
	}
	return lines
}

func TestAKeptTreeEqualsOneThatIsReadAnew(t *testing.T) {
	dir, outside := t.TempDir(), filepath.Join(t.TempDir(), "target")
	require.NoError(t, os.WriteFile(outside, nil, 0o644))
	random := rand.New(rand.NewPCG(1, 2))
	place := func() string {
		name := dir
		for range 1 + random.IntN(3) {
			name = filepath.Join(name, []string{"k=1", "k=2", "f", "_h"}[random.IntN(4)])
		}
		return name
	}
	mode := func() fs.FileMode { return 0o700 | fs.FileMode(random.IntN(0o100)) }
	changes := []func() error{
		func() error { return os.MkdirAll(filepath.Dir(place()), mode()) },
		func() error { return os.WriteFile(place(), make([]byte, random.IntN(2)), mode()) },
		func() error { return os.WriteFile(place(), nil, mode()) },
		func() error { return os.Chmod(place(), mode()) },
		func() error { return os.Chmod(outside, mode()) },
		func() error { return os.Rename(place(), place()) },
		func() error { return os.Symlink(outside, place()) },
		func() error { return os.Remove(place()) },
	}
	kept := newTree(dir)
	for step := range 1000 {
		_ = changes[random.IntN(len(changes))]() // many find something in their way
		if step%100 == 0 {
			time.Sleep(tick)
		}
		if step%7 == 0 {
			d := &directory{fs: localfs.OS, dir: dir, tree: kept}
			require.NoError(t, d.update(t.Context(), namesOnly, func(dir string) bool { return dir != "k=2" }))
			continue
		}
		want := surveyed(t, localfs.OS, newTree(dir)).top.describe()
		require.Equal(t, want, surveyed(t, localfs.OS, kept).top.describe(), "step %d", step)
	}
}

func TestOnlyWhatHasChangedIsReadAgain(t *testing.T) {
	dir := t.TempDir()
	for i := range 20 {
		partition := filepath.Join(dir, fmt.Sprint("k=", i))
		require.NoError(t, os.Mkdir(partition, 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(partition, "f"), nil, 0o644))
	}
	time.Sleep(tick)
	kept := surveyed(t, localfs.OS, newTree(dir))
	if !kept.stamped {
		t.Skip("the file system of the temporary directory gives no stamps")
	}
	require.NoError(t, os.Chmod(filepath.Join(dir, "k=7", "f"), 0o600))
	fsys := &counting{FS: localfs.OS}
	surveyed(t, fsys, kept)
	require.Equal(t, 3, fsys.reads, "the top's names and permissions, and the file's permissions")
}

func TestAStampOfTheCurrentTickIsNotTrusted(t *testing.T) {
	top := stamp{device: 1, inode: 1, changed: 100}
	for s, isTrusted := range map[stamp]bool{
		{1, 2, 99}: true, {1, 2, 100}: false, {1, 2, 101}: false, {2, 2, 99}: false,
	} {
		require.Equal(t, isTrusted, s.trustedUnder(top).vouchesFor(s.trustedUnder(top)), "%v", s)
	}
}

func TestKeptTreesAreBounded(t *testing.T) {
	var cache treeCache
	for i := range 2 * maxRecentTrees {
		cache.keep(&tree{dir: fmt.Sprint(i), nodes: 1, stamped: true})
	}
	require.Len(t, cache.trees, maxRecentTrees)
	cache.keep(&tree{dir: "large", nodes: maxRecentNodes, stamped: true})
	cache.keep(&tree{dir: "too large", nodes: maxRecentNodes + 1, stamped: true})
	require.Equal(t, maxRecentNodes, cache.take("large").nodes)
	require.Empty(t, cache.trees)
}
