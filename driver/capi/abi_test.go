//go:build cgo

package capi

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func output(t *testing.T, name string, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), name, args...).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return strings.TrimSpace(string(out))
}

// TestLayout prints the size and offset of every field that Apache's header declares, once with each header.
func TestLayout(t *testing.T) {
	module := output(t, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/apache/arrow-adbc/go/adbc")
	theirs := filepath.Join(module, "drivermgr", "arrow-adbc", "adbc.h")
	header, err := os.ReadFile(theirs)
	require.NoError(t, err)
	text := regexp.MustCompile(`//.*`).ReplaceAllString(string(header), "")

	var body strings.Builder
	fieldName := regexp.MustCompile(`\(\*(\w+)\)|(\w+)(?:\[\d+\])?;`)
	structs := regexp.MustCompile(`(?s)\nstruct (?:ADBC_EXPORT )?(\w+) \{(.*?)\n\};`).FindAllStringSubmatch(text, -1)
	require.Len(t, structs, 10)
	for _, s := range structs {
		fmt.Fprintf(&body, "printf(\"%[1]s %%zu\\n\", sizeof(struct %[1]s));\n", s[1])
		for _, field := range fieldName.FindAllStringSubmatch(s[2], -1) {
			fmt.Fprintf(&body, "FIELD(%s, %s)\n", s[1], field[1]+field[2])
		}
	}
	dir := t.TempDir()
	source, program := filepath.Join(dir, "layout.c"), filepath.Join(dir, "layout")
	require.NoError(t, os.WriteFile(source, []byte(`#include <stdio.h>
#define FIELD(s, f) printf(#s "." #f " %zu %zu\n", offsetof(struct s, f), sizeof(((struct s*)0)->f));
int main(void) {`+body.String()+"}\n"), 0o644))
	layout := func(flags ...string) string {
		output(t, "cc", append(flags, source, "-o", program)...)
		return output(t, program)
	}
	want := layout("-include", theirs)
	require.Contains(t, want, "AdbcDriver.StatementSetOptionInt")
	require.Equal(t, want,
		layout("-include", "abi.h", "-DAdbcDatabase=AdbcObject", "-DAdbcConnection=AdbcObject", "-DAdbcStatement=AdbcObject"))
}
