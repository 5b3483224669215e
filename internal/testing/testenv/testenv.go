// Package testenv finds what tests need from outside Go: the corpus, Python and other programs.
package testenv

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Need returns an environment variable. Without it the test skips, or fails under .ci/run.
func Need(t testing.TB, name string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		if os.Getenv("URSUSBRIDGE_NO_SKIP") != "" {
			t.Fatalf("%s is not set, and no test may skip", name)
		}
		t.Skipf("%s is not set", name)
	}
	return value
}

// Corpus returns the path of a file in the corpus of public test data.
func Corpus(t testing.TB, name string) string {
	t.Helper()
	return filepath.Join(Need(t, "URSUSBRIDGE_CORPUS"), name)
}

// Python runs the test environment's interpreter, which has pyarrow, DuckDB and Polars, and returns its output.
func Python(t testing.TB, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), Need(t, "URSUSBRIDGE_PYTHON"), args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("python: %v\n%s%s", err, out, &stderr)
	}
	return out
}

// Must returns value, and panics on an error. It is for the steps that only set a test up.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
