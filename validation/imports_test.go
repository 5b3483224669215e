// Package validation holds the tests that span the product: its two exits, its files and its imports.
package validation

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/ursusbridge/ursusbridge/"

// layers lists the groups of packages from the bottom up, as docs/architecture.md explains them.
// A package imports its own group and the layers below it. Groups in one layer do not know each other.
var layers = [][]string{
	{"internal/base"},
	{"seams"},
	{"internal/scalar", "internal/column", "internal/storage", "parquetio"},
	{"internal/export", "internal/compute"},
	{"internal/lake"},
	{"bridge", "internal/formats", "internal/remote"},
	{"internal/attach"},
	{"internal/engine"},
	{"driver"},
	{"cmd"},
}

// locate returns the group that a package lies in, or "" if there is none, and that group's layer.
func locate(pkg string) (group string, layer int) {
	for layer, groups := range layers {
		for _, group := range groups {
			if strings.HasPrefix(pkg+"/", group+"/") {
				return group, layer
			}
		}
	}
	return "", 0
}

// goList returns the lines that `go list` prints.
func goList(t *testing.T, args ...string) []string {
	t.Helper()
	out, err := exec.Command("go", append([]string{"list"}, args...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func TestImportsGoOneWay(t *testing.T) {
	const packageAndImports = `{{.ImportPath}} {{join .Imports " "}}`
	for _, line := range goList(t, "-deps", "-f", packageAndImports, "../cmd/...", "../driver/...", "../bridge") {
		words := strings.Fields(line)
		pkg, ours := strings.CutPrefix(words[0], module)
		if strings.Contains(pkg, "pqarrow") || strings.Contains(pkg, "google.golang.org/grpc") {
			t.Errorf("the product links %s", pkg)
		}
		if !ours {
			continue
		}
		group, layer := locate(pkg)
		if group == "" {
			t.Errorf("%s has no layer", pkg)
		}
		for _, imported := range words[1:] {
			imported, ours := strings.CutPrefix(imported, module)
			if !ours {
				continue
			}
			importedGroup, importedLayer := locate(imported)
			if importedGroup != group && importedLayer >= layer {
				t.Errorf("%s imports %s, which is not below it", pkg, imported)
			}
		}
	}
}

func TestTheBridgeLinksNoEngine(t *testing.T) {
	deps := goList(t, "-deps", "../bridge")
	for _, pkg := range []string{
		module + "internal/compute",
		module + "internal/engine",
		"github.com/sqlc-dev/darkwing",
		"github.com/jackc/pgx",
		"github.com/apache/arrow-adbc/go/adbc",
	} {
		if slices.ContainsFunc(deps, func(dep string) bool { return strings.HasPrefix(dep, pkg) }) {
			t.Errorf("bridge links %s", pkg)
		}
	}
}

func TestNoGoProgramHasToCompileZstd(t *testing.T) {
	deps := goList(t, "-deps", "../driver/...", "../bridge", "../parquetio")
	if slices.Contains(deps, "github.com/DataDog/zstd") {
		t.Error("a package that programs import links libzstd")
	}
}

func TestNoLibraryTunesTheCollector(t *testing.T) {
	deps := goList(t, "-deps", "../driver/...", "../bridge", "../parquetio")
	if slices.Contains(deps, module+"internal/base/mem/collector") {
		t.Error("a package that programs import links internal/base/mem/collector")
	}
}
