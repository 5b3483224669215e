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
	{"internal/spell"},
	{"internal/export", "internal/compute", "internal/structs"},
	{"internal/lake"},
	{"bridge", "internal/formats"},
	{"internal/attach"},
	{"internal/remote"},
	{"internal/engine", "internal/mirror", "bridge/iceberg"},
	{"driver"},
	{"cmd"},
}

// locate returns the group that a package lies in, or "" if there is none, and that group's layer.
// It looks from the top, since bridge/iceberg is not part of bridge.
func locate(pkg string) (group string, layer int) {
	for layer, groups := range slices.Backward(layers) {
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

func TestIcebergTakesOneMoreImport(t *testing.T) {
	isIceberg := func(dep string) bool { return strings.Contains(dep, "iceberg") }
	if deps := goList(t, "-deps", "../driver/...", "../bridge"); slices.ContainsFunc(deps, isIceberg) {
		t.Error("bridge or driver links Iceberg")
	}
	for _, program := range []string{"../cmd/ursusbridge", "../cmd/libadbc_driver_ursus"} {
		deps := goList(t, "-deps", program)
		if !slices.Contains(deps, module+"bridge/iceberg") {
			t.Errorf("%s lacks Iceberg", program)
		}
		if slices.Contains(deps, "github.com/apache/iceberg-go/table") {
			t.Errorf("%s links iceberg-go/table, which makes it ten times slower to start", program)
		}
	}
}

func TestADBCDriversTakeOneMoreImport(t *testing.T) {
	if slices.Contains(goList(t, "-deps", "../driver"), "github.com/apache/arrow-adbc/go/adbc/drivermgr") {
		t.Error("driver links the driver manager, which needs a C++ compiler")
	}
}

func TestNoGoProgramHasToCompileZstd(t *testing.T) {
	deps := goList(t, "-deps", "../driver/...", "../bridge", "../parquetio")
	if slices.Contains(deps, "github.com/DataDog/zstd") {
		t.Error("a package that programs import links libzstd")
	}
}
