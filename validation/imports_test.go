// Package validation holds the tests that span the product: its two exits, its files and its imports.
package validation

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/testenv"
)

const module = "github.com/ursusbridge/ursusbridge/"

// readLayers returns the rows of the table of packages in docs/architecture.md.
func readLayers() (layers [][]string) {
	for line := range strings.Lines(string(testenv.Must(os.ReadFile("../docs/architecture.md")))) {
		if names, ok := strings.CutPrefix(line, "| `"); ok {
			names, _, _ = strings.Cut(names, "` |")
			layers = append(layers, strings.Split(names, "`, `"))
		}
	}
	return layers
}

// locate returns the longest name in layers that a package is or lies under, and its layer.
func locate(layers [][]string, pkg string) (name string, layer int) {
	for i, names := range layers {
		for _, n := range names {
			if strings.HasPrefix(pkg+"/", n+"/") && len(n) > len(name) {
				name, layer = n, i
			}
		}
	}
	return name, layer
}

func goList(t *testing.T, args ...string) []string {
	t.Helper()
	out, err := exec.Command("go", append([]string{"list"}, args...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func TestImportsGoOneWay(t *testing.T) {
	layers := readLayers()
	for _, line := range goList(t, "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "../cmd/...", "../driver/...", "../bridge") {
		words := strings.Fields(line)
		pkg, ours := strings.CutPrefix(words[0], module)
		if strings.Contains(pkg, "pqarrow") || strings.Contains(pkg, "google.golang.org/grpc") {
			t.Errorf("the product links %s", pkg)
		}
		if !ours {
			continue
		}
		name, layer := locate(layers, pkg)
		if name == "" {
			t.Errorf("%s has no layer", pkg)
		}
		for _, imported := range words[1:] {
			if imported, ours := strings.CutPrefix(imported, module); ours {
				if other, below := locate(layers, imported); other != name && below >= layer {
					t.Errorf("%s imports %s, which is not below it", pkg, imported)
				}
			}
		}
	}
}

func TestTheBridgeLinksNoEngine(t *testing.T) {
	deps := goList(t, "-deps", "../bridge")
	for _, pkg := range []string{module + "internal/kernel", module + "internal/function", "github.com/sqlc-dev/darkwing", "github.com/apache/arrow-adbc/go/adbc"} {
		if slices.ContainsFunc(deps, func(dep string) bool { return strings.HasPrefix(dep, pkg) }) {
			t.Errorf("bridge links %s", pkg)
		}
	}
}

func TestNoLibraryTunesTheCollector(t *testing.T) {
	if slices.Contains(goList(t, "-deps", "../driver/...", "../bridge", "../parquetio"), module+"internal/mem/collector") {
		t.Error("a package that programs import links internal/mem/collector")
	}
}
