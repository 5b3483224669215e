//go:build unix

// Package pgtest starts a real PostgreSQL server for Go tests, as python/tests/postgres_server.py does for pytest.
package pgtest

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

// Password is that of the superuser, who is called me.
const Password = "tr0ub4dor"

// Start runs the server in URSUSBRIDGE_POSTGRES on loopback until the test ends, and returns its URI. That takes a
// second or two, so subtests should share one.
func Start(t testing.TB) string {
	bin := testenv.Need(t, "URSUSBRIDGE_POSTGRES")
	dir, err := os.MkdirTemp("", "postgres") // t.TempDir's parent is closed to other users
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	var attr syscall.SysProcAttr
	if os.Geteuid() == 0 { // PostgreSQL does not run as root
		nobody, err := user.Lookup("nobody")
		require.NoError(t, err)
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		attr.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		require.NoError(t, os.Chown(dir, uid, gid))
	}
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(bin, name), args...)
		cmd.Dir, cmd.SysProcAttr = dir, &attr
		return cmd
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "password"), []byte(Password), 0o644))
	out, err := command("initdb", "-D", "data", "-U", "me", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8",
		"--no-locale", "--no-sync").CombinedOutput()
	require.NoError(t, err, "%s", out)
	port := fmt.Sprint(testenv.FreePorts(t, 1)[0])
	server := command("postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-F")
	require.NoError(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Signal(syscall.SIGQUIT)
		_ = server.Wait()
	})
	require.Eventually(t, func() bool {
		return command("pg_isready", "-h", "127.0.0.1", "-p", port).Run() == nil
	}, time.Minute, 50*time.Millisecond)
	return "postgresql://me:" + Password + "@127.0.0.1:" + port + "/postgres"
}
