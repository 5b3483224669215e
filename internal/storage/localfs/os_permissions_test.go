package localfs

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/require"
)

func TestIntersect(t *testing.T) {
	const none = unassigned
	of := func(mode os.FileMode, owner, group int, acl string) *Permissions {
		return &Permissions{mode: mode, owner: owner, group: group, acl: acl}
	}
	for name, c := range map[string]struct{ p, q, want *Permissions }{
		"one side":           {nil, of(0o640, 1, 2, ""), of(0o640, 1, 2, "")},
		"modes":              {of(0o660, 1, 2, ""), of(0o644, 1, 2, ""), of(0o640, 1, 2, "")},
		"owners":             {of(0o640, 1, 2, ""), of(0o640, 3, 2, ""), of(0o640, none, 2, "")},
		"groups":             {of(0o640, 1, 2, ""), of(0o640, 1, 3, ""), of(0o600, 1, none, "")},
		"groups, but public": {of(0o664, 1, 2, ""), of(0o664, 1, 3, ""), of(0o644, 1, none, "")},
		"a group shut out":   {of(0o604, 1, 2, ""), of(0o644, 1, 3, ""), of(0o600, 1, none, "")},
		"ACLs":               {of(0o644, 1, 2, "a"), of(0o644, 1, 2, ""), of(0o600, 1, 2, "")},
	} {
		require.Equal(t, c.want, c.p.Intersect(c.q), name)
		require.Equal(t, c.want, c.q.Intersect(c.p), name)
	}
}

func TestLockWhereThereAreNoLocks(t *testing.T) {
	tryLock := func(*flock.Flock) (bool, error) { return false, syscall.ENOLCK }

	name := filepath.Join(t.TempDir(), "lock")
	_, err := osFS{}.lockWith(name, tryLock)
	require.ErrorIs(t, err, syscall.ENOLCK)
	require.ErrorContains(t, err, name)
	require.NoFileExists(t, name)

	require.NoError(t, os.WriteFile(name, nil, 0o600))
	_, err = osFS{}.lockWith(name, tryLock)
	require.ErrorIs(t, err, syscall.ENOLCK)
	require.FileExists(t, name, "another machine may hold a file that was there")
}
