// Command libadbc_driver_ursus is the ADBC driver as a C library. Build it with -buildmode=c-shared.
package main

import (
	"os"

	_ "github.com/ursusbridge/ursusbridge/driver/capi"
)

// ballast raises the smallest heap at which the collector runs, which is otherwise 4 MB: a few batches.
// Its pages are never touched, so it takes no memory itself, and a large heap does not notice it.
var ballast []byte //nolint:unused // held, never read

func init() {
	// This library owns its Go runtime, so it may tune it, unless the user has.
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		ballast = make([]byte, 32<<20)
	}
}

func main() {}
