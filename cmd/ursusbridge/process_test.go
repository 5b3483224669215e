//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

// program returns the path of the CLI, under its own name.
func program(t *testing.T) string {
	self, err := os.Executable()
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "ursusbridge")
	require.NoError(t, os.Symlink(self, path))
	t.Setenv(asProgram, "1")
	return path
}

func waitFor(t *testing.T, pattern string) {
	require.Eventually(t, func() bool {
		found, _ := filepath.Glob(pattern)
		return found != nil
	}, time.Minute, 5*time.Millisecond, pattern)
}

// long runs for many seconds, but writes little and does end, should a test lose track of it.
const long = "SELECT range % 3 k, 1 v FROM range(3000000000)"

func TestSignalsLeaveTheOldData(t *testing.T) {
	path := program(t)
	for _, c := range []struct{ staged, dest, flags string }{
		{".*.tmp", "f.parquet", "--overwrite"}, {".*.tmp/*/*.tmp", "d", "--overwrite --partition-by k"},
	} {
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
			inEmptyDir(t)
			export := func(sql string) []string { return append([]string{"export", sql, c.dest}, strings.Fields(c.flags)...) }
			ok(t, export("SELECT 1 k, 2 v")...)
			job := exec.CommandContext(t.Context(), path, export(long)...)
			require.NoError(t, job.Start())
			waitFor(t, c.staged)
			fails(t, exitFailed, "another export", export("SELECT 3 k, 4 v")...)
			require.NoError(t, job.Process.Signal(signal))
			require.Error(t, job.Wait())
			require.Equal(t, "k,v\n1,2\n", ok(t, "query", "FROM '**/*.parquet'"))
			if signal == syscall.SIGKILL {
				ok(t, export("SELECT 1 k, 2 v")...)
			} else {
				require.Equal(t, exitInterrupted, job.ProcessState.ExitCode())
			}
			require.Equal(t, []string{c.dest}, listing(t))
		}
	}
}

func TestFileSizeLimitLeavesTheOldData(t *testing.T) {
	inEmptyDir(t)
	ok(t, "export", "SELECT 1 x", "f.parquet")
	out, err := exec.Command("sh", "-c", `ulimit -f 64; "$0" export "FROM range(500000)" f.parquet --overwrite`,
		program(t)).CombinedOutput()
	require.EqualError(t, err, "exit status 1")
	require.Contains(t, string(out), "file too large")
	require.Equal(t, "x\n1\n", ok(t, "query", "FROM 'f.parquet'"))
	require.Equal(t, []string{"f.parquet"}, listing(t))
}

func TestOnATerminal(t *testing.T) {
	inEmptyDir(t)
	path := program(t)
	// The terminal gets Ctrl-C once it has shown a progress line.
	onTerminal := func(args ...string) string {
		return string(testenv.Python(t, append([]string{"-c", `
import os, pty, sys
pid, fd = pty.fork()
if pid == 0:
    os.execv(sys.argv[1], sys.argv[1:])
seen = b""
try:
    while data := os.read(fd, 4096):
        if b"1 file)" in data and b"1 file)" not in seen:
            os.write(fd, b"\x03")
        seen += data
except OSError:
    pass
sys.stdout.buffer.write(seen)
print("exit", os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))`, path}, args...)...))
	}
	require.Contains(t, onTerminal("query", "SELECT 42 x"), "│      42 │")
	require.Contains(t, onTerminal("query", "--format", "csv", "SELECT '\x1b[2J' x"), `\x1b[2J`)
	require.Contains(t, onTerminal("query", "--format", "arrow", "SELECT 1"), "exit 2")
	require.Regexp(t, `(?s)████.*\d rows \(.*interrupted.*exit 130`, onTerminal("export", long, "f.parquet"))
	require.Empty(t, listing(t))
}

// The sh blocks of the manual run, page by page, in an empty directory.
func TestManual(t *testing.T) {
	bin := filepath.Dir(program(t))
	for _, page := range []string{"cli.md", "export.md", "formats.md"} {
		text, err := os.ReadFile(filepath.Join("..", "..", "docs", page))
		require.NoError(t, err)
		blocks, dir := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(text, -1), t.TempDir()
		require.NotEmpty(t, blocks)
		for _, block := range blocks {
			cmd := exec.Command("sh", "-ec", string(block[1]))
			cmd.Dir, cmd.Env = dir, append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"))
			out, err := cmd.CombinedOutput()
			require.NoError(t, err, "%s\n%s", block[1], out)
		}
	}
}
