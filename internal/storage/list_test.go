//go:build unix

package storage_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/faultfs"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
	"github.com/ursusbridge/ursusbridge/internal/storage/s3"
	"github.com/ursusbridge/ursusbridge/internal/storage/s3test"
	"github.com/ursusbridge/ursusbridge/internal/storage/stores"
)

func put(t *testing.T, a stores.Config, path, data string) {
	t.Helper()
	if strings.HasPrefix(path, s3.Scheme) {
		bucket, key := s3test.Locate(t, a, path)
		_, err := bucket.Put(t.Context(), key, []byte(data), s3.Always)
		require.NoError(t, err)
		return
	}
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
	require.NoError(t, os.WriteFile(path, []byte(data), 0o666))
}

func list(t *testing.T, a stores.Config, base, pattern string) string {
	t.Helper()
	entries, err := a.Access().List(t.Context(), base+pattern)
	require.NoError(t, err, pattern)
	var names []string
	for _, e := range entries {
		names = append(names, strings.TrimPrefix(e.Path, base))
	}
	return strings.Join(names, " ")
}

func onDiskAndS3(t *testing.T, test func(t *testing.T, a stores.Config, base string)) {
	t.Run("disk", func(t *testing.T) { test(t, stores.Config{}, t.TempDir()+"/") })
	t.Run("s3", func(t *testing.T) { test(t, s3test.Fake(t, nil), "s3://lake/top/") })
}

func TestList(t *testing.T) {
	onDiskAndS3(t, func(t *testing.T, a stores.Config, base string) {
		const names = "a.pq b.pq c.csv .h.pq _u.pq x[1].pq x1.pq " +
			"d/e.pq d/_t/f.pq d/.g/h.pq d/_k=1/i.pq d/j/k/l.pq dd/m.pq"
		for _, name := range strings.Fields(names) {
			put(t, a, base+name, "data")
		}
		for pattern, want := range map[string]string{
			"a.pq":        "a.pq",
			"_u.pq":       "_u.pq",
			"x[1].pq":     "x[1].pq",
			"x[0-9].pq":   "x1.pq",
			"?.pq":        "a.pq b.pq",
			"{a,c}.*":     "a.pq c.csv",
			"_*":          "_u.pq",
			"d":           "d/_k=1/i.pq d/e.pq d/j/k/l.pq",
			"d/":          "d/_k=1/i.pq d/e.pq d/j/k/l.pq",
			"d/_t":        "d/_t/f.pq",
			"*/*.pq":      "d/e.pq dd/m.pq",
			"d?/":         "dd/m.pq",
			"**/?.pq":     "a.pq b.pq d/_k=1/i.pq d/e.pq d/j/k/l.pq dd/m.pq",
			"**/**/k/**":  "d/j/k/l.pq",
			"d/**/_t/*.*": "d/_t/f.pq",
		} {
			require.Equal(t, want, list(t, a, base, pattern), pattern)
		}
		for pattern, kind := range map[string]errs.Kind{
			"none": errs.NotFound, "*.txt": errs.NotFound, "no/*": errs.NotFound, "[a": errs.Invalid,
		} {
			_, err := a.Access().List(t.Context(), base+pattern)
			require.Equal(t, kind, errs.KindOf(err), "%s: %v", pattern, err)
		}
		before, _ := a.Access().List(t.Context(), base+"a.pq")
		put(t, a, base+"a.pq", "other")
		after, _ := a.Access().List(t.Context(), base+"a.p?")
		require.NotEqual(t, before[0].Version, after[0].Version)
		require.EqualValues(t, 5, after[0].Size)
	})
}

func TestListObeysTheJournalFromAboveAndBelow(t *testing.T) {
	onDiskAndS3(t, func(t *testing.T, a stores.Config, base string) {
		put(t, a, base+"set/k=1/old.pq", "data")
		put(t, a, base+"set/k=1/new.pq", "data")
		put(t, a, base+"set/"+storage.JournalName, string(storage.Journal{Hidden: []string{"k=1/new.pq"}}.Bytes()))
		for _, pattern := range []string{"set", "set/k=1", "set/k=1/*.pq", "set/k=*/*", "**/*.pq", "*/*/*"} {
			require.Equal(t, "set/k=1/old.pq", list(t, a, base, pattern), pattern)
		}
	})
}

func TestListSurvivesLinkCyclesAndPipes(t *testing.T) {
	dir := t.TempDir() + "/"
	put(t, stores.Config{}, dir+"d/a.pq", "data")
	require.NoError(t, os.Symlink("..", dir+"d/up"))
	require.NoError(t, syscall.Mkfifo(dir+"pipe.pq", 0o600))
	require.Equal(t, "d/a.pq", list(t, stores.Config{}, dir, "**/*.pq"))
	_, err := stores.Config{}.Access().Open(t.Context(), dir+"pipe.pq")
	require.ErrorContains(t, err, "not a regular file")
}

func TestRootConfines(t *testing.T) {
	dir := t.TempDir() + "/"
	a := stores.Config{Root: dir + "root"}
	for _, name := range []string{"root/in/a.pq", "root2/b.pq", "out/c.pq"} {
		put(t, a, dir+name, "data")
	}
	require.NoError(t, os.Mkdir(dir+"root/links", 0o777))
	for link, target := range map[string]string{
		"dir": dir + "out", "file.pq": "../../out/c.pq", "dangling": dir + "out/new", "good": dir + "root/in",
	} {
		require.NoError(t, os.Symlink(target, dir+"root/links/"+link))
	}
	for _, path := range []string{
		dir + "out/c.pq", dir + "out/missing", dir + "root2/b.pq", "../out/c.pq", "in/../../out/c.pq", "none/../../out/c.pq",
		"links/dir/c.pq", "links/file.pq", "links/dangling", "links/dir/../root2/b.pq",
	} {
		_, err := a.Access().Open(t.Context(), path)
		require.ErrorIs(t, err, fs.ErrPermission, path)
		_, err = a.Access().List(t.Context(), path)
		require.ErrorIs(t, err, fs.ErrPermission, path)
		_, err = a.Access().Canonical(path)
		require.ErrorIs(t, err, fs.ErrPermission, path)
	}
	for _, pattern := range []string{
		"../*/*.pq", dir + "*/c.pq", "links/*.pq", "links/*/c.pq", "links", dir + "*/../root/in/a.pq",
	} {
		_, err := a.Access().List(t.Context(), pattern)
		require.Error(t, err, pattern)
		require.NotErrorIs(t, err, fs.ErrNotExist, pattern)
	}
	for _, path := range []string{"in/a.pq", dir + "root/in/a.pq", "links/good/a.pq", "in/../in/a.pq"} {
		require.Equal(t, path, list(t, a, "", path))
		f, err := a.Access().Open(t.Context(), path)
		require.NoError(t, err, path)
		require.EqualValues(t, 4, f.Size())
		f.Close()
	}
	require.Equal(t, "in/a.pq", list(t, a, "", "i*/*.pq"))

	remote := s3test.Fake(t, nil)
	put(t, remote, "s3://lake/a.pq", "data")
	remote.Root = a.Root
	_, err := remote.Access().Open(t.Context(), "s3://lake/a.pq")
	require.ErrorContains(t, err, "turned off")
}

func TestLock(t *testing.T) {
	name := filepath.Join(t.TempDir(), "lock")
	lock, err := localfs.OS.Lock(name)
	require.NoError(t, err)
	_, err = localfs.OS.Lock(name)
	require.ErrorIs(t, err, localfs.ErrLocked)
	require.NoError(t, lock.Close())
	require.NoFileExists(t, name)
}

func TestWriteAtomicLeavesOldOrNew(t *testing.T) {
	for _, fault := range faultfs.Faults {
		for n, hit := 0, true; hit; n++ {
			for _, keepNames := range []bool{false, true} {
				name := filepath.Join(t.TempDir(), "file")
				put(t, stores.Config{}, name, "old")
				fsys := faultfs.New(filepath.Dir(name))
				fsys.FailAt(n, fault)
				err := localfs.WriteAtomic(fsys, name, []byte("new"))
				hit = fsys.Hit() != ""
				require.Equal(t, hit, err != nil)
				fsys.PowerCut(keepNames)
				want := "old"
				if err == nil || keepNames && errors.Is(err, localfs.ErrUnsynced) {
					want = "new"
				}
				got, _ := os.ReadFile(name)
				require.Equal(t, want, string(got), "%v at %s", fault, fsys.Hit())
			}
		}
	}
}
