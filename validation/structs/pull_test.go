package structs_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

// A pulled iterator kills the process when another C thread advances it.
func TestTheCLibraryPullsNoIterator(t *testing.T) {
	const ourFiles = `{{if and .Module .Module.Main}}{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}` +
		`{{range .CgoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}{{end}}`
	list := exec.Command("go", "list", "-deps", "-f", ourFiles, "../../cmd/libadbc_driver_ursus")
	paths := string(testenv.Must(list.Output()))
	require.Contains(t, paths, "internal/structs/records.go")
	pulls := regexp.MustCompile(`(iter\.Pull2?|ReaderFromIter)[(\[]`)
	for path := range strings.FieldsFuncSeq(paths, func(r rune) bool { return r == '\n' }) {
		require.False(t, pulls.Match(testenv.Must(os.ReadFile(path))), path)
	}
}
