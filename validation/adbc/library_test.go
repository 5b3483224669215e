//go:build cgo && !race

package adbc_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-adbc/go/adbc/drivermgr"

	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

func TestCLibrary(t *testing.T) {
	library, _ := filepath.Abs("../../build/libadbc_driver_ursus.so") // which `make test` builds first
	if _, err := os.Stat(library); err != nil {
		library = testenv.Need(t, "ADBC_DRIVER_URSUS_LIBRARY")
	}
	run(t, quirks{driver: drivermgr.Driver{}, base: map[string]string{"driver": library}, wrapped: true})
}
